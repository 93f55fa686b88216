// SPDX-License-Identifier: GPL-2.0
/*
 * With PEBS counter snapshots, a sample holds the counts of its group at the
 * sampled instruction, whichever members lead and sample. See
 * Documentation/userspace-api/perf/pebs-snapshot.rst.
 */
#include "pebs_snapshot_fixture.h"

/* Run for 2,000 periods, which must take few interrupts. */
static struct sample run_batched(struct __test_metadata *_metadata, struct group *g)
{
	long before = pmi_count();
	struct sample total = group_run(g, 2000 * PERIOD);

	ASSERT_LE(0, before);
	EXPECT_GE(g->pmu->emulated ? 4 : 40, pmi_count() - before);
	return total;
}

/* Work in slices, and after each let a child that counts @rival work on this CPU. */
static struct sample run_with_switches(struct __test_metadata *_metadata, struct group *g,
				       int slices, __u64 rival)
{
	int ping[2], pong[2];
	struct sample total;
	char byte = 0;
	pid_t child;

	ASSERT_EQ(0, pipe(ping));
	ASSERT_EQ(0, pipe(pong));
	child = fork();
	ASSERT_LE(0, child);
	if (!child) {
		struct perf_event_attr attr = counting(g, rival);
		bool good = perf_open(&attr, 0, -1, -1, 0) >= 0;

		close(ping[1]);
		while (read(ping[0], &byte, 1) == 1) {
			work(PERIOD);
			good &= write(pong[1], &byte, 1) == 1;
		}
		_exit(!good);
	}

	group_start(g);
	while (slices--) {
		work(PERIOD * 5 / 2);
		ASSERT_EQ(1, write(ping[1], &byte, 1));
		ASSERT_EQ(1, read(pong[0], &byte, 1));
	}
	total = group_finish(g);
	close(ping[1]);
	reap(child);
	return total;
}

TEST_F(snapshot, precise_leader)
{
	struct group *g = &self->g;
	struct sample total;
	int inside = 0;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	total = run_batched(_metadata, g);
	check_usual(g, &total);

	for (int i = 0; i < g->samples; i++)
		inside += in_work(g->sample[i].ip);
	EXPECT_LE(g->samples - 1, inside);
}

TEST_F(snapshot, precise_sibling)
{
	struct group *g = &self->g;
	int leader = group_add(g, counting(g, INSTRUCTIONS));
	int sampler = group_add(g, precise(g, INSTRUCTIONS, PERIOD));
	struct sample total = run_batched(_metadata, g);

	check_monotonic(g, &total);
	check_ratio(g, sampler, leader, 1);
	check_period(g, sampler, PERIOD, total.count[sampler]);
}

TEST_F(snapshot, task_switches)
{
	struct group *g = &self->g;
	struct sample total;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	total = run_with_switches(_metadata, g, 50, INSTRUCTIONS);
	check_usual(g, &total);
}

/* The handler's own instructions are counted, and records are written inside it. */
TEST_F(snapshot, kernel_included)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = precise(g, INSTRUCTIONS, PERIOD);
	struct sample total;

	attr.exclude_kernel = 0;
	add_usual(g, attr);
	total = run_with_switches(_metadata, g, 50, INSTRUCTIONS);
	check_usual(g, &total);
}

/* A counter that gains several at a time passes zero, and the reload discards the excess. */
TEST_F(snapshot, excess_before_reload)
{
	struct group *g = &self->g;
	int sampler = group_add(g, precise(g, CYCLES, PERIOD));
	int twin = group_add(g, counting(g, CYCLES));
	struct sample total = group_run(g, 200 * PERIOD);

	check_monotonic(g, &total);
	if (!self->pmu.emulated)
		SKIP(return, "nothing says how many cycles the hardware misses in a reload");
	check_ratio(g, sampler, twin, 1);
	EXPECT_COUNT(g, total.count[twin], total.count[sampler]);
	if (!self->pmu.late)
		EXPECT_EQ(PERIOD + 1, g->sample[0].count[sampler]);
}

TEST_F(snapshot, sampling_sibling)
{
	const long long_period = 10 * PERIOD + 3;
	struct group *g = &self->g;
	struct sample total;
	int sibling;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	sibling = group_add(g, sampling(g, INSTRUCTIONS, long_period));
	total = group_run(g, 30 * long_period + long_period / 2);

	check_usual(g, &total);
	check_ratio(g, SAMPLER, sibling, 1);
	EXPECT_LE(29, samples_from(g, sibling));
	EXPECT_GE(30, samples_from(g, sibling));
}

static void run_two_samplers(struct __test_metadata *_metadata, struct group *g,
			     long second_period)
{
	struct sample total;
	int second;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	second = group_add(g, precise(g, INSTRUCTIONS, second_period));
	total = group_run(g, 1000 * PERIOD);

	check_usual(g, &total);
	check_ratio(g, SAMPLER, second, 1);
	check_period(g, second, second_period, total.count[second]);
	EXPECT_COUNT(g, total.count[TWIN], total.count[second]);
}

TEST_F(snapshot, two_precise_events)
{
	run_two_samplers(_metadata, &self->g, 7001);
}

/* They overflow on the same instruction, and may share its record. */
TEST_F(snapshot, simultaneous_overflows)
{
	run_two_samplers(_metadata, &self->g, PERIOD);
}

TEST_F(snapshot, frequency)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = precise(g, INSTRUCTIONS, 1000);
	struct sample total;
	int whole = 0;

	attr.freq = 1;
	add_usual(g, attr);
	group_start(g);
	while (group_collect(g) < 40)
		work(10 * PERIOD);
	total = group_finish(g);

	check_monotonic(g, &total);
	/* If the first periods are short, the sampler may be throttled alone. */
	if (!g->unthrottles)
		check_siblings(g, &total);

	/* The tick may cut a period short. The others end at their overflow. */
	for (int i = 1; i < g->samples; i++)
		whole += same_count(g, g->sample[i].period,
				    g->sample[i].count[SAMPLER] - g->sample[i - 1].count[SAMPLER]);
	EXPECT_LT(g->samples / 2, whole);
}

/* Each page fault is followed by samples, which must show it and no later one. */
static void check_fresh_faults(struct __test_metadata *_metadata, struct group *g, int sampler,
			       int faults)
{
	const int rounds = 20;
	struct sample total;
	int steps = 0;

	ASSERT_EQ(0, fault_pages(1));
	work(1);
	group_start(g);
	for (int i = 0; i < rounds; i++) {
		ASSERT_EQ(0, fault_pages(1));
		work(3 * PERIOD);
	}
	total = group_finish(g);

	check_monotonic(g, &total);
	check_period(g, sampler, PERIOD, total.count[sampler]);
	for (int i = 1; i < g->samples; i++)
		steps += g->sample[i].count[faults] == g->sample[i - 1].count[faults] + 1;
	EXPECT_EQ(rounds - 1, steps);
}

TEST_F(snapshot, software_sibling)
{
	struct group *g = &self->g;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	check_fresh_faults(_metadata, g, SAMPLER,
			   group_add(g, software(g, PERF_COUNT_SW_PAGE_FAULTS)));
	check_ratio(g, SAMPLER, TWIN, 1);
}

TEST_F(snapshot, software_leader)
{
	struct group *g = &self->g;
	int clock = group_add(g, software(g, PERF_COUNT_SW_CPU_CLOCK));
	int sampler = group_add(g, precise(g, INSTRUCTIONS, PERIOD));
	int twin = group_add(g, counting(g, INSTRUCTIONS));

	check_fresh_faults(_metadata, g, sampler,
			   group_add(g, software(g, PERF_COUNT_SW_PAGE_FAULTS)));
	check_ratio(g, sampler, twin, 1);
	check_ratio(g, sampler, clock, 0);
}

/* Big cores have slots and metrics, and small ones a fixed counter for each of three metrics. */
TEST_F(snapshot, topdown)
{
	static const __u64 small_events[] = { 0x019c, 0x0073, 0x02c2 };
	struct group *g = &self->g;
	struct sample total;
	int sampler;

	if (variant->small) {
		for (int i = 0; i < ARRAY_SIZE(small_events); i++)
			group_add(g, counting(g, small_events[i]));
	} else {
		group_add(g, counting(g, SLOTS));
		for (int i = 0; i < 4; i++)
			group_add(g, counting(g, METRIC(i)));
	}
	sampler = group_add(g, precise(g, INSTRUCTIONS, PERIOD));
	total = run_with_switches(_metadata, g, 40, variant->small ? small_events[0] : SLOTS);

	check_monotonic(g, &total);
	check_period(g, sampler, PERIOD, total.count[sampler]);
	if (variant->small) {
		/* The emulated front end loses one slot an instruction. */
		if (self->pmu.emulated)
			check_ratio(g, sampler, 0, 1);
		check_ratio(g, sampler, 2, 0);
		return;
	}

	check_ratio(g, sampler, 0, self->pmu.slots_per_insn);
	if (self->pmu.emulated)
		EXPECT_EQ(total.count[sampler] * self->pmu.slots_per_insn, total.count[0]);
	for (int i = 0; i <= g->samples; i++) {
		__u64 *count = i < g->samples ? g->sample[i].count : total.count;
		__u64 sum = count[1] + count[2] + count[3] + count[4];

		/* Each metric is rounded down at each sample and each task switch. */
		ASSERT_GE(count[0] / (self->pmu.emulated ? 1000 : 50),
			  llabs((long long)(count[0] - sum)))
			TH_LOG("sample %d: %llu slots, %llu in metrics", i, count[0], sum);
	}
}

/* Without metrics, slots is a counter like any other. Small cores count it on a general one. */
TEST_F(snapshot, slots_leader)
{
	struct group *g = &self->g;
	int slots = group_add(g, counting(g, variant->small ? SLOTS_GENERAL : SLOTS));
	int sampler = group_add(g, precise(g, INSTRUCTIONS, PERIOD));
	struct sample total = run_batched(_metadata, g);

	check_monotonic(g, &total);
	check_period(g, sampler, PERIOD, total.count[sampler]);
	check_ratio(g, sampler, slots, self->pmu.slots_per_insn);
}

/* Its records have the counters group too, and it makes them longer: it wants registers. */
TEST_F(snapshot, unrelated_precise_event)
{
	struct group *g = &self->g, *other = &self->other;
	struct perf_event_attr attr = precise(other, BRANCHES, 1009);
	struct sample total, branches;
	int inside = 0;

	attr.precise_ip = 1;
	attr.sample_type &= ~PERF_SAMPLE_READ;
	group_add(other, attr);
	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));

	group_start(g);
	work(20 * PERIOD);
	branches = group_run(other, 500 * PERIOD);
	work(20 * PERIOD);
	total = group_finish(g);

	check_usual(g, &total);
	/* With no snapshot of its own, it loses the events by which a record is late. */
	EXPECT_LE(490 * PERIOD / WORK_ROUND, branches.count[0]);
	EXPECT_GT(501 * PERIOD / WORK_ROUND, branches.count[0]);
	if (self->pmu.emulated && !self->pmu.late) {
		EXPECT_LE(500 * PERIOD / WORK_ROUND, branches.count[0]);
		EXPECT_EQ(branches.count[0] / 1009, other->samples);
	}
	for (int i = 0; i < other->samples; i++)
		inside += in_work(other->sample[i].ip);
	EXPECT_LE(600, inside);
}

/* If the PMI takes long enough, records are lost, and the sampler's count with them. */
TEST_F(snapshot, buffer_overrun)
{
	struct group *g = &self->g;
	struct sample total;

	add_usual(g, precise(g, INSTRUCTIONS, 7));
	total = group_run(g, 20000);

	check_monotonic(g, &total);
	EXPECT_GE(total.count[TWIN] + self->pmu.slack, total.count[SAMPLER]);
	EXPECT_LE(20000, total.count[TWIN]);
	if (!self->pmu.emulated)
		return;
	EXPECT_LE(total.count[TWIN] - 4 * self->pmu.skid, total.count[SAMPLER]);
	/* Sampling went on to the end, and the siblings lost nothing. */
	EXPECT_GT(100 + self->pmu.skid, total.count[TWIN] - g->sample[g->samples - 1].count[TWIN]);
	check_ratio(g, TWIN, CLOCK, self->pmu.cycles_per_insn);
	EXPECT_EQ(7 + self->pmu.late, g->sample[0].count[TWIN]);
}

TEST_HARNESS_MAIN
