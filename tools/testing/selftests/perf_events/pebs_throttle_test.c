// SPDX-License-Identifier: GPL-2.0
/*
 * A group that takes snapshots keeps its counts through a throttle, whether that
 * stops the sampler alone or the whole group. These tests lower the sample rate.
 */
#include "pebs_snapshot_fixture.h"

/* Run until the leader has been throttled, and has sampled again. */
static struct sample run_throttled(struct __test_metadata *_metadata, struct group *g,
				   struct group *all)
{
	struct sample total, most;

	ASSERT_EQ(0, throttle_at_once());
	group_add(all, counting(all, INSTRUCTIONS));
	group_start(all);
	group_start(g);
	while (!g->unthrottles || samples_from(g, SAMPLER) < 20) {
		work(20 * PERIOD);
		group_collect(g);
	}
	total = group_finish(g);
	most = group_finish(all);

	check_monotonic(g, &total);
	EXPECT_GT(most.count[0], total.count[SAMPLER]);
	EXPECT_LE(total.count[SAMPLER], total.count[TWIN] + g->pmu->slack);
	EXPECT_GE(most.count[0], total.count[TWIN]);

	/* Nothing may be left behind on the counters, such as a bit in PEBS_ENABLE. */
	group_close(all);
	run_successor(all, INSTRUCTIONS, 1);
	return total;
}

TEST_F(snapshot, throttled)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = precise(g, INSTRUCTIONS, PERIOD);

	attr.wakeup_events = 1;
	add_usual(g, attr);
	run_throttled(_metadata, g, &self->other);
	EXPECT_COUNT(g, 5 * PERIOD + self->pmu.late, g->sample[4].count[SAMPLER]);
}

/* The sibling's overflow drains the records, and that drain throttles the leader. */
TEST_F(snapshot, throttled_by_drain)
{
	struct group *g = &self->g;
	struct sample total;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	group_add(g, sampling(g, INSTRUCTIONS, 3 * PERIOD + 1000));
	total = run_throttled(_metadata, g, &self->other);
	check_period(g, SAMPLER, PERIOD, total.count[SAMPLER]);
}

/* If records trail far, one of the leader's PMIs throttles the group while a sibling's is due. */
TEST_F(snapshot, throttled_with_a_record_due)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = precise(g, INSTRUCTIONS, PERIOD);

	attr.wakeup_events = 1;
	ASSERT_EQ(0, throttle_at_once());
	for (int pmi = 1; pmi <= 4; pmi++) {
		long period = pmi * PERIOD + g->pmu->skid + g->pmu->late / 2;

		group_add(g, attr);
		group_add(g, precise(g, INSTRUCTIONS, period));
		group_start(g);
		while (group_collect(g) < pmi + 3)
			work(PERIOD);
		EXPECT_LT(0, samples_from(g, 1)) TH_LOG("PMI %d", pmi);
		group_close(g);
	}
}

/* Where throttling stops a whole group, it stops slots and metrics one by one. */
TEST_F(snapshot, throttled_with_topdown)
{
	struct group *g = &self->g;
	int metrics = variant->small ? 0 : 4, sampler;
	struct sample total;
	__u64 sum = 0;

	group_add(g, counting(g, variant->small ? SLOTS_GENERAL : SLOTS));
	for (int i = 0; i < metrics; i++)
		group_add(g, counting(g, METRIC(i)));
	sampler = group_add(g, precise(g, INSTRUCTIONS, PERIOD));
	/* Like metrics, this brings a PMI for each record. */
	if (!metrics)
		group_add(g, software(g, PERF_COUNT_SW_PAGE_FAULTS));
	ASSERT_EQ(0, throttle_at_once());

	group_start(g);
	while (!g->unthrottles || g->samples < 10) {
		work(200 * PERIOD);
		group_read(g);
		usleep(1);
		group_collect(g);
	}
	total = group_finish(g);

	check_monotonic(g, &total);
	check_period(g, sampler, PERIOD, total.count[sampler]);
	/* On hardware, two instructions at most are fused into one slot. */
	EXPECT_LE(self->pmu.emulated ? total.count[sampler] * self->pmu.slots_per_insn :
				       total.count[sampler] / 2, total.count[0]);
	for (int i = 1; i <= metrics; i++)
		sum += total.count[i];
	if (metrics)
		EXPECT_GE(total.count[0] / 50, llabs((long long)(total.count[0] - sum)));
}

/* Both overflow at once, and the first may stop the second. */
TEST_F(snapshot, throttled_together)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = precise(g, INSTRUCTIONS, PERIOD);

	attr.wakeup_events = 1;
	add_usual(g, attr);
	group_add(g, precise(g, INSTRUCTIONS, PERIOD));
	run_throttled(_metadata, g, &self->other);
	EXPECT_COUNT(g, PERIOD + self->pmu.late, g->sample[0].count[SAMPLER]);
}

int main(int argc, char **argv)
{
	supervise(settings_restore);
	return test_harness_run(argc, argv);
}
