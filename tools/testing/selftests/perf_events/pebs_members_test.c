// SPDX-License-Identifier: GPL-2.0
/* The members of a group that takes snapshots come, go and change while records are pending. */
#include "pebs_snapshot_fixture.h"

TEST_F(snapshot, sibling_closed)
{
	struct group *g = &self->g;
	struct sample total;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	group_start(g);
	work(20 * PERIOD + PERIOD / 2);
	close(g->fd[CLOCK]);
	run_successor(&self->other, CYCLES, self->pmu.cycles_per_insn);
	total = group_finish(g);

	check_usual(g, &total);
	EXPECT_TRUE(g->sample[18].present & 1 << CLOCK);
	EXPECT_FALSE(total.present & 1 << CLOCK);
}

TEST_F(snapshot, leader_closed)
{
	struct group *g = &self->g;
	struct sample total;
	int sampler;

	group_add(g, counting(g, INSTRUCTIONS));
	sampler = group_add(g, precise(g, INSTRUCTIONS, PERIOD));
	/* The ring would keep the leader open, so let the sampler have one. */
	group_ioctl(g, sampler, PERF_EVENT_IOC_SET_OUTPUT, -1);
	ring_unmap(g->ring);
	g->ring = ring_map(g->fd[sampler], RING_PAGES);
	ASSERT_NE(NULL, g->ring);

	group_start(g);
	work(20 * PERIOD + PERIOD / 2);
	close(g->fd[0]);
	work(20 * PERIOD);
	g->fd[0] = g->fd[sampler];
	total = group_finish(g);

	EXPECT_EQ(40, g->samples);
	check_monotonic(g, &total);
	check_period(g, sampler, PERIOD, total.count[sampler]);
	check_ratio(g, sampler, 0, 1);
	EXPECT_TRUE(g->sample[19].present & 1);
}

TEST_F(snapshot, sibling_disabled)
{
	struct group *g = &self->g;
	struct sample frozen, total;
	int before;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	group_start(g);
	work(20 * PERIOD + PERIOD / 2);
	group_ioctl(g, CLOCK, PERF_EVENT_IOC_DISABLE, 0);
	frozen = group_read(g);
	run_successor(&self->other, CYCLES, self->pmu.cycles_per_insn);
	EXPECT_EQ(frozen.count[CLOCK], group_read(g).count[CLOCK]);

	group_ioctl(g, CLOCK, PERF_EVENT_IOC_ENABLE, 0);
	before = group_collect(g);
	work(20 * PERIOD);
	total = group_finish(g);

	check_monotonic(g, &total);
	check_period(g, SAMPLER, PERIOD, total.count[SAMPLER]);
	check_ratio(g, SAMPLER, TWIN, 1);
	EXPECT_EQ(frozen.count[CLOCK], g->sample[30].count[CLOCK]);
	check_ratio_from(g, before + 1, SAMPLER, CLOCK, self->pmu.cycles_per_insn);
}

/* A CPU's group stays scheduled while a task's event claims the counter of its sibling. */
TEST_F(snapshot, sibling_moved)
{
	struct perf_event_mmap_page *page;
	struct group *g = &self->g;
	struct sample total;
	int mover, index;

	g->pid = -1;
	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	mover = group_add(g, counting(g, REF_CYCLES));
	page = ring_map(g->fd[mover], 0);
	ASSERT_NE(NULL, page);

	group_start(g);
	work(20 * PERIOD + PERIOD / 2);
	index = page->index;
	run_successor(&self->other, REF_CYCLES_ONLY, self->pmu.ref_cycles_per_insn);
	EXPECT_NE(index, page->index);
	work(20 * PERIOD);
	total = group_finish(g);

	check_usual(g, &total);
	check_ratio(g, SAMPLER, mover, self->pmu.ref_cycles_per_insn);
}

TEST_F(snapshot, sibling_opened)
{
	struct group *g = &self->g;
	struct sample total;
	int late, before;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	group_start(g);
	work(20 * PERIOD + PERIOD / 2);
	late = group_add(g, counting(g, INSTRUCTIONS));
	before = group_collect(g);
	work(20 * PERIOD);
	total = group_finish(g);

	check_usual(g, &total);
	EXPECT_EQ(0, g->sample[before - 1].count[late]);
	check_ratio_from(g, before + 1, SAMPLER, late, 1);
}

/* In some round, the stop falls between the overflow and a record that trails it. */
TEST_F(snapshot, stopped_at_the_overflow)
{
	struct group *g = &self->g;
	__u64 length;

	add_usual(g, precise(g, INSTRUCTIONS, 10 * PERIOD));
	length = group_run(g, PERIOD).count[SAMPLER];
	group_close(g);

	for (int round = 0; round < 32; round++) {
		struct perf_event_attr attr = precise(g, INSTRUCTIONS, length - 8 + round / 2);

		attr.wakeup_events = round % 2;
		add_usual(g, attr);
		group_run(g, PERIOD);
		group_run(g, PERIOD / 2);
		EXPECT_EQ(1, g->samples) TH_LOG("round %d", round);
		group_close(g);
	}
}

/* A group that counts already begins to take snapshots, and later ceases to. */
TEST_F(snapshot, sampler_opened_and_closed)
{
	struct group *g = &self->g;
	int leader = group_add(g, counting(g, INSTRUCTIONS));
	int twin = group_add(g, counting(g, INSTRUCTIONS));
	struct sample total;
	int sampler;

	group_start(g);
	work(5 * PERIOD);
	sampler = group_add(g, precise(g, INSTRUCTIONS, PERIOD));
	work(20 * PERIOD + PERIOD / 2);
	close(g->fd[sampler]);
	work(5 * PERIOD);
	total = group_finish(g);

	EXPECT_EQ(20, g->samples);
	check_monotonic(g, &total);
	check_period(g, sampler, PERIOD, g->sample[g->samples - 1].count[sampler]);
	check_ratio_from(g, 1, sampler, leader, 1);
	EXPECT_LE(30 * PERIOD, total.count[leader]);
	EXPECT_COUNT(g, total.count[leader], total.count[twin]);
}

TEST_F(snapshot, inherit)
{
	struct group *g = &self->g, one;
	struct perf_event_attr attr = precise(g, INSTRUCTIONS, PERIOD);
	struct sample total;
	pid_t child[3];

	attr.inherit = 1;
	add_usual(g, attr);
	group_start(g);
	for (int i = 0; i < ARRAY_SIZE(child); i++) {
		child[i] = fork();
		ASSERT_LE(0, child[i]);
		if (child[i])
			continue;
		for (int slice = 0; slice < 10; slice++) {
			work(5 * PERIOD);
			sched_yield();
		}
		work(PERIOD * 5 / 2);
		_exit(0);
	}
	for (int i = 0; i < ARRAY_SIZE(child); i++)
		reap(child[i]);
	total = group_finish(g);
	EXPECT_LE(ARRAY_SIZE(child) * 52 * PERIOD, total.count[SAMPLER]);
	EXPECT_COUNT(g, total.count[TWIN], total.count[SAMPLER]);

	/* Each child's samples hold its own counts. */
	one = *g;
	one.sample = self->other.sample;
	for (int i = 0; i < ARRAY_SIZE(child); i++) {
		one.samples = 0;
		for (int n = 0; n < g->samples; n++)
			if (g->sample[n].tid == child[i])
				one.sample[one.samples++] = g->sample[n];
		ASSERT_LE(self->pmu.emulated && !self->pmu.late ? 52 : 48, one.samples);
		check_usual(&one, &one.sample[one.samples - 1]);
	}
}

TEST_F(snapshot, multiplexing)
{
	struct group *g = &self->g, *rival = &self->other;
	struct perf_event_attr attr = counting(rival, INSTRUCTIONS);
	struct sample total, rival_total;
	__u64 last = 0;

	/* Only the rival is read meanwhile, so that it is rotation that drains. */
	attr.exclusive = 1;
	group_add(rival, attr);
	group_add(rival, counting(rival, INSTRUCTIONS));
	add_usual(g, precise(g, INSTRUCTIONS, 100 * PERIOD));
	group_start(g);
	group_start(rival);
	for (int turns = 0, was_on = 0; turns < 6 || group_collect(g) < 10; ) {
		__u64 now;

		work(10 * PERIOD);
		now = group_read(rival).count[0];
		turns += was_on && now == last;
		was_on = now != last;
		last = now;
	}
	total = group_finish(g);
	rival_total = group_finish(rival);

	check_siblings(g, &total);
	check_period(g, SAMPLER, 100 * PERIOD, total.count[SAMPLER]);
	EXPECT_COUNT(g, rival_total.count[0], rival_total.count[1]);
}

TEST_F(snapshot, period_changed)
{
	__u64 period = 3 * PERIOD, base;
	struct group *g = &self->g;
	struct sample total;
	int before;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	group_start(g);
	work(20 * PERIOD + PERIOD / 2);
	group_ioctl(g, SAMPLER, PERF_EVENT_IOC_PERIOD, (long)&period);
	work(20 * period + period / 2);
	total = group_finish(g);

	check_siblings(g, &total);
	for (before = 0; before < g->samples && g->sample[before].period == PERIOD; )
		before++;
	ASSERT_EQ(20, before);
	ASSERT_EQ(40, g->samples);

	/* Look at the old samples alone, and then at the new ones. */
	g->samples = before;
	check_period(g, SAMPLER, PERIOD, g->sample[before - 1].count[SAMPLER]);
	base = g->sample[before].count[SAMPLER];
	g->sample += before + 1;
	g->samples = 40 - before - 1;
	for (int i = 0; i < g->samples; i++)
		g->sample[i].count[SAMPLER] -= base;
	check_period(g, SAMPLER, period, total.count[SAMPLER] - base);
}

/* Pending records are from before the reset, and must not be counted after it. */
TEST_F(snapshot, reset)
{
	struct group *g = &self->g;
	struct sample total;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	group_start(g);
	work(20 * PERIOD + PERIOD / 2);
	group_ioctl(g, SAMPLER, PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP);
	work(10 * PERIOD);
	total = group_finish(g);

	ASSERT_EQ(30, g->samples);
	EXPECT_LE(10 * PERIOD, total.count[SAMPLER]);
	EXPECT_GT(10 * PERIOD + PERIOD / 4, total.count[SAMPLER]);
	EXPECT_COUNT(g, total.count[TWIN], total.count[SAMPLER]);

	g->samples = 20;
	check_usual(g, &g->sample[19]);
	g->sample += 20;
	g->samples = 10;
	check_siblings(g, &total);
}

TEST_F(snapshot, exit_with_records_pending)
{
	struct group *g = &self->g;
	struct sample total;
	char byte = 0;
	pid_t child;
	int go[2];

	ASSERT_EQ(0, pipe(go));
	child = fork();
	ASSERT_LE(0, child);
	if (!child) {
		close(go[1]);
		if (read(go[0], &byte, 1) == 1)
			work(50 * PERIOD + PERIOD / 2);
		_exit(0);
	}
	g->pid = child;
	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	group_start(g);
	ASSERT_EQ(1, write(go[1], &byte, 1));
	reap(g->pid);
	total = group_finish(g);

	EXPECT_EQ(50, g->samples);
	check_usual(g, &total);
	EXPECT_EQ(g->pid, g->sample[g->samples - 1].tid);
}

/* In some round, another event has the PMU disabled between an overflow and its record. */
TEST_F(snapshot, pmu_disabled_for_another_event)
{
	struct group *g = &self->g;
	const int period = 32, periods = 8, span = period + g->pmu->late;
	struct perf_event_attr attr = counting(g, INSTRUCTIONS);
	int other = perf_open(&attr, 0, g->pmu->cpu, -1, 0);

	ASSERT_LE(0, other);
	for (int round = 1; round <= span; round++) {
		group_add(g, precise(g, BRANCHES, period));
		group_add(g, attr);
		ASSERT_EQ(0, ioctl(other, PERF_EVENT_IOC_ENABLE, 0));
		group_start(g);
		work(round * WORK_ROUND);
		ASSERT_EQ(0, ioctl(other, PERF_EVENT_IOC_DISABLE, 0));
		work(periods * span * WORK_ROUND);
		group_finish(g);
		EXPECT_LE(periods / 2, g->samples) TH_LOG("round %d", round);
		group_close(g);
	}
}

TEST_HARNESS_MAIN
