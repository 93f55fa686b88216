// SPDX-License-Identifier: GPL-2.0
/*
 * PEBS counter snapshotting: see Documentation/perf/pebs-snapshot.rst.
 *
 * Run as root. Only the tests of throttling take more PMIs than a tick allows.
 */
#define _GNU_SOURCE
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "pebs_group.h"

/* The members of the usual group */
enum { SAMPLER, TWIN, CLOCK };

static bool turned_off(void)
{
	char line[4096] = "";
	int fd = open("/proc/cmdline", O_RDONLY);
	bool off = read(fd, line, sizeof(line) - 1) > 0 && strstr(line, "pebs_snapshot=off");

	close(fd);
	return off;
}

static long capability(const struct core_pmu *pmu)
{
	return read_number(PMU_FOLDER "%s/caps/pebs_snapshot", pmu->name);
}

/* The emulated PMU says for itself what the kernel should make of it. */
static bool should_snapshot(const struct core_pmu *pmu)
{
	return pmu->emulated ? pmu->format == 6 && !turned_off() : capability(pmu) == 1;
}

FIXTURE(snapshot) {
	struct core_pmu pmu;
	struct group g, other;
	long old_rate;
};

FIXTURE_VARIANT(snapshot) { bool small; };
FIXTURE_VARIANT_ADD(snapshot, big) { .small = false };
FIXTURE_VARIANT_ADD(snapshot, small) { .small = true };

FIXTURE_SETUP(snapshot)
{
	if (!pmu_enter(&self->pmu, variant->small) || !should_snapshot(&self->pmu))
		SKIP(return, "no such PMU that takes snapshots");
	if (geteuid())
		SKIP(return, "needs root");
	group_init(&self->g, _metadata, &self->pmu);
	group_init(&self->other, _metadata, &self->pmu);
}

FIXTURE_TEARDOWN(snapshot)
{
	if (self->old_rate > 0)
		EXPECT_LT(0, set_max_sample_rate(self->old_rate));
}

/* A sampler of instructions, with siblings that count instructions and cycles */
static void add_usual(struct group *g, struct perf_event_attr sampler)
{
	struct perf_event_attr attr = counting(g, INSTRUCTIONS);

	attr.exclude_kernel = sampler.exclude_kernel;
	attr.inherit = sampler.inherit;
	group_add(g, sampler);
	group_add(g, attr);
	attr.config = CYCLES;
	group_add(g, attr);
}

static void check_siblings(struct group *g, const struct sample *total)
{
	check_monotonic(g, total);
	check_ratio(g, SAMPLER, TWIN, 1);
	check_ratio(g, SAMPLER, CLOCK, g->pmu->cycles_per_insn);
	EXPECT_COUNT(g, total->count[TWIN], total->count[SAMPLER]);
}

static void check_usual(struct group *g, const struct sample *total)
{
	check_siblings(g, total);
	check_period(g, SAMPLER, PERIOD, total->count[SAMPLER]);
}

/* Run for 2,000 periods, which must take few interrupts. */
static struct sample run_batched(struct group *g)
{
	long before = pmi_count();
	struct sample total = group_run(g, 2000 * PERIOD);
	struct __test_metadata *_metadata = g->metadata;

	ASSERT_LE(0, before);
	EXPECT_GE(g->pmu->emulated ? 4 : 40, pmi_count() - before);
	return total;
}

static void reap(struct __test_metadata *_metadata, pid_t child)
{
	int status;

	ASSERT_EQ(child, waitpid(child, &status, 0));
	ASSERT_EQ(0, status);
}

/* Work in slices, and after each let a child that counts @rival work on this CPU. */
static struct sample run_with_switches(struct group *g, int slices, __u64 rival)
{
	int ping[2], pong[2];
	struct sample total;
	struct __test_metadata *_metadata = g->metadata;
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
	reap(_metadata, child);
	return total;
}

TEST_F(snapshot, precise_leader)
{
	struct group *g = &self->g;
	struct sample total;
	int inside = 0;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	total = run_batched(g);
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
	struct sample total = run_batched(g);

	check_monotonic(g, &total);
	check_ratio(g, sampler, leader, 1);
	check_period(g, sampler, PERIOD, total.count[sampler]);
}

TEST_F(snapshot, task_switches)
{
	struct group *g = &self->g;
	struct sample total;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	total = run_with_switches(g, 50, INSTRUCTIONS);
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
	total = run_with_switches(g, 50, INSTRUCTIONS);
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
	check_ratio(g, sampler, twin, 1);
	EXPECT_COUNT(g, total.count[twin], total.count[sampler]);
	if (self->pmu.emulated && !self->pmu.late)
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

/* With skid, some of the sibling's PMIs arrive inside the drain that read(2) does. */
TEST_F(snapshot, sibling_overflows_during_read)
{
	const long long_period = 3 * PERIOD + 2;
	struct group *g = &self->g;
	struct perf_event_attr attr = precise(g, INSTRUCTIONS, PERIOD);
	struct sample total = {};
	int sibling;

	attr.exclude_kernel = 0;
	add_usual(g, attr);
	attr.precise_ip = 0;
	attr.sample_period = long_period;
	sibling = group_add(g, attr);

	group_start(g);
	do {
		struct sample last = total;

		total = group_read(g);
		for (int n = 0; n < g->size; n++)
			ASSERT_GT(TOO_MANY, total.count[n] - last.count[n]);
	} while (total.count[TWIN] < 200 * long_period);
	total = group_finish(g);

	check_usual(g, &total);
	check_ratio(g, SAMPLER, sibling, 1);
	/* A PMI that a task switch overtakes has no sample, snapshots or not. */
	EXPECT_LE(total.count[sibling] / long_period - 3, samples_from(g, sibling));
}

/* The successor gets the counters that the group has left, and must count only its own. */
static void run_successor(struct group *next, __u64 config, unsigned int ratio)
{
	int first = group_add(next, counting(next, config));
	int second = group_add(next, counting(next, INSTRUCTIONS));
	struct sample total = group_run(next, 20 * PERIOD);
	struct __test_metadata *_metadata = next->metadata;

	EXPECT_LE(20 * PERIOD, total.count[second]);
	EXPECT_GT(21 * PERIOD, total.count[second]);
	EXPECT_GT(TOO_MANY, total.count[first]);
	if (ratio)
		EXPECT_COUNT(next, total.count[second] * ratio, total.count[first]);
}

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

TEST_F(snapshot, read_is_current)
{
	struct group *g = &self->g;
	struct sample last = {}, now;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	group_start(g);
	/* The first read comes before any record, and the last after several. */
	for (long insns = PERIOD / 4; insns < 8 * PERIOD; insns += PERIOD / 3, last = now) {
		work(insns);
		now = group_read(g);
		ASSERT_LE(last.count[SAMPLER] + insns, now.count[SAMPLER]);
		ASSERT_GT(last.count[SAMPLER] + insns + PERIOD / 2, now.count[SAMPLER]);
		EXPECT_COUNT(g, now.count[SAMPLER], now.count[TWIN]);
	}
	now = group_finish(g);
	check_usual(g, &now);
}

TEST_F(snapshot, read_of_one_sibling)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = counting(g, INSTRUCTIONS);
	struct sample total;
	int alone;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	attr.read_format = READ_TIMES;
	alone = group_add(g, attr);
	group_start(g);
	for (int i = 1; i <= 10; i++) {
		work(PERIOD * 5 / 2);
		ASSERT_LE(i * (PERIOD * 5 / 2), read_count(g->fd[alone]));
	}
	total = group_finish(g);
	check_usual(g, &total);
	check_ratio(g, SAMPLER, alone, 1);
}

/* Drains move a sibling's count and its last counter value together. */
TEST_F(snapshot, rdpmc_of_a_sibling)
{
	struct perf_event_mmap_page *page;
	struct group *g = &self->g;
	struct sample total;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	page = ring_map(g->fd[TWIN], 0);
	ASSERT_NE(NULL, page);
	group_start(g);
	for (int i = 0; i < 10; i++) {
		__u64 before = group_read(g).count[TWIN], now;

		work(PERIOD * 5 / 2);
		now = user_count(page);
		ASSERT_LE(before + PERIOD * 5 / 2, now);
		ASSERT_LT(now, group_read(g).count[TWIN]);
	}
	total = group_finish(g);
	check_usual(g, &total);
}

static void run_two_samplers(struct group *g, long second_period)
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
	run_two_samplers(&self->g, 7001);
}

/* They overflow on the same instruction, and may share its record. */
TEST_F(snapshot, simultaneous_overflows)
{
	run_two_samplers(&self->g, PERIOD);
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

TEST_F(snapshot, wakeup_events)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = precise(g, INSTRUCTIONS, PERIOD);
	struct sample total;

	attr.wakeup_events = 1;
	add_usual(g, attr);
	total = group_run(g, 100 * PERIOD);

	check_siblings(g, &total);
	EXPECT_EQ(total.count[SAMPLER] / PERIOD, g->samples);
	EXPECT_COUNT(g, PERIOD + self->pmu.late, g->sample[0].count[SAMPLER]);
	EXPECT_COUNT(g, 50 * PERIOD + self->pmu.late, g->sample[49].count[SAMPLER]);
}

/* Each page fault is followed by samples, which must show it and no later one. */
static void check_fresh_faults(struct group *g, int sampler, int faults)
{
	const int rounds = 20;
	struct sample total;
	struct __test_metadata *_metadata = g->metadata;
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
	check_fresh_faults(g, SAMPLER, group_add(g, software(g, PERF_COUNT_SW_PAGE_FAULTS)));
	check_ratio(g, SAMPLER, TWIN, 1);
}

TEST_F(snapshot, software_leader)
{
	struct group *g = &self->g;
	int clock = group_add(g, software(g, PERF_COUNT_SW_CPU_CLOCK));
	int sampler = group_add(g, precise(g, INSTRUCTIONS, PERIOD));
	int twin = group_add(g, counting(g, INSTRUCTIONS));

	check_fresh_faults(g, sampler, group_add(g, software(g, PERF_COUNT_SW_PAGE_FAULTS)));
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
	total = run_with_switches(g, 40, variant->small ? small_events[0] : SLOTS);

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
	struct sample total = run_batched(g);

	check_monotonic(g, &total);
	check_period(g, sampler, PERIOD, total.count[sampler]);
	check_ratio(g, sampler, slots, self->pmu.slots_per_insn);
}

/* Run until the leader has been throttled, and has sampled again. */
static struct sample run_throttled(struct group *g, struct group *all, long *old_rate)
{
	struct sample total, most;
	struct __test_metadata *_metadata = g->metadata;

	throttle_at_once(g, old_rate);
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
	EXPECT_LE(total.count[SAMPLER], total.count[TWIN] + (g->pmu->emulated ? 0 : PERIOD));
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
	run_throttled(g, &self->other, &self->old_rate);
	EXPECT_COUNT(g, 5 * PERIOD + self->pmu.late, g->sample[4].count[SAMPLER]);
}

/* The sibling's overflow drains the records, and that drain throttles the leader. */
TEST_F(snapshot, throttled_by_drain)
{
	struct group *g = &self->g;
	struct sample total;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	group_add(g, sampling(g, INSTRUCTIONS, 3 * PERIOD + 1000));
	total = run_throttled(g, &self->other, &self->old_rate);
	check_period(g, SAMPLER, PERIOD, total.count[SAMPLER]);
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
	throttle_at_once(g, &self->old_rate);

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
	EXPECT_LE(total.count[sampler] * self->pmu.slots_per_insn, total.count[0]);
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
	run_throttled(g, &self->other, &self->old_rate);
	EXPECT_COUNT(g, PERIOD + self->pmu.late, g->sample[0].count[SAMPLER]);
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
		reap(_metadata, child[i]);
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
	int go[2];

	ASSERT_EQ(0, pipe(go));
	g->pid = fork();
	ASSERT_LE(0, g->pid);
	if (!g->pid) {
		close(go[1]);
		if (read(go[0], &byte, 1) == 1)
			work(50 * PERIOD + PERIOD / 2);
		_exit(0);
	}
	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	group_start(g);
	ASSERT_EQ(1, write(go[1], &byte, 1));
	reap(_metadata, g->pid);
	total = group_finish(g);

	EXPECT_EQ(50, g->samples);
	check_usual(g, &total);
	EXPECT_EQ(g->pid, g->sample[g->samples - 1].tid);
}

/* If the PMI takes long enough, records are lost, and the sampler's count with them. */
TEST_F(snapshot, buffer_overrun)
{
	struct group *g = &self->g;
	struct sample total;

	add_usual(g, precise(g, INSTRUCTIONS, 7));
	total = group_run(g, 20000);

	check_monotonic(g, &total);
	if (!self->pmu.emulated)
		return;
	EXPECT_GE(total.count[TWIN], total.count[SAMPLER]);
	EXPECT_LE(total.count[TWIN] - 4 * self->pmu.skid, total.count[SAMPLER]);
	/* Sampling went on to the end, and the siblings lost nothing. */
	EXPECT_GT(100 + self->pmu.skid, total.count[TWIN] - g->sample[g->samples - 1].count[TWIN]);
	check_ratio(g, TWIN, CLOCK, self->pmu.cycles_per_insn);
	EXPECT_EQ(7 + self->pmu.late, g->sample[0].count[TWIN]);
}

static int signals;

static void count_signal(int number)
{
	__atomic_add_fetch(&signals, 1, __ATOMIC_RELAXED);
}

/* A program that wants a signal for each overflow gets no batches. */
TEST_F(snapshot, signal_for_each_sample)
{
	struct group *g = &self->g;
	struct sample total;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	ASSERT_NE(SIG_ERR, signal(SIGIO, count_signal));
	ASSERT_EQ(0, fcntl(g->fd[SAMPLER], F_SETOWN, getpid()));
	ASSERT_EQ(0, fcntl(g->fd[SAMPLER], F_SETFL, O_ASYNC));
	total = group_run(g, 50 * PERIOD + PERIOD / 4);

	check_usual(g, &total);
	EXPECT_EQ(g->samples, __atomic_load_n(&signals, __ATOMIC_RELAXED));
}

TEST_F(snapshot, refresh_limits_samples)
{
	struct group *g = &self->g;
	struct sample total;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	group_ioctl(g, SAMPLER, PERF_EVENT_IOC_REFRESH, 5);
	work(50 * PERIOD);
	total = group_finish(g);

	EXPECT_EQ(5, g->samples);
	check_monotonic(g, &total);
	check_period(g, SAMPLER, PERIOD, total.count[SAMPLER]);
}

/* The batch ends there and then, and the next overflow is the first that counts. */
TEST_F(snapshot, refresh_while_running)
{
	struct group *g = &self->g;
	struct sample total;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	group_start(g);
	work(20 * PERIOD + PERIOD / 2);
	group_ioctl(g, SAMPLER, PERF_EVENT_IOC_REFRESH, 5);
	work(50 * PERIOD);
	total = group_finish(g);

	EXPECT_EQ(25, g->samples);
	check_monotonic(g, &total);
	check_period(g, SAMPLER, PERIOD, total.count[SAMPLER]);
}

TEST_F(snapshot, signals_asked_for_while_running)
{
	struct group *g = &self->g;
	struct sample total;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	ASSERT_NE(SIG_ERR, signal(SIGIO, count_signal));
	ASSERT_EQ(0, fcntl(g->fd[SAMPLER], F_SETOWN, getpid()));
	group_start(g);
	work(20 * PERIOD + PERIOD / 2);
	ASSERT_EQ(0, fcntl(g->fd[SAMPLER], F_SETFL, O_ASYNC));
	work(30 * PERIOD);
	total = group_finish(g);

	check_usual(g, &total);
	EXPECT_EQ(g->samples - 20, __atomic_load_n(&signals, __ATOMIC_RELAXED));
}

static bool kernel_has_warned(void)
{
	return read_number("/proc/sys/kernel/tainted") & 512;
}

/* With enough skid, one PMI finds several records, which share its SIGTRAP. */
TEST_F(snapshot, sigtrap_for_several_records)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = precise(g, INSTRUCTIONS, 301);
	bool warned = kernel_has_warned();

	attr.sigtrap = 1;
	attr.remove_on_exec = 1;
	ASSERT_NE(SIG_ERR, signal(SIGTRAP, count_signal));
	group_add(g, attr);
	group_run(g, PERIOD);

	EXPECT_LT(0, __atomic_load_n(&signals, __ATOMIC_RELAXED));
	EXPECT_EQ(warned, kernel_has_warned());
}

/* The event has left the context of a task that runs on. */
TEST_F(snapshot, signals_asked_for_after_exec)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = precise(g, INSTRUCTIONS, PERIOD);
	bool warned = kernel_has_warned();
	int ends[2];
	char byte = 0;

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	g->pid = fork();
	ASSERT_LE(0, g->pid);
	if (!g->pid) {
		if (read(ends[1], &byte, 1) == 1 && dup2(ends[1], 1) == 1)
			execlp("sh", "sh", "-c", "echo; while kill -0 $PPID; do :; done", NULL);
		_exit(1);
	}
	close(ends[1]);
	attr.remove_on_exec = 1;
	group_add(g, attr);
	ASSERT_EQ(0, pin_to_cpu(g->pid, !g->pmu->cpu));
	ASSERT_EQ(1, write(ends[0], &byte, 1));
	ASSERT_EQ(1, read(ends[0], &byte, 1));

	EXPECT_EQ(0, fcntl(g->fd[SAMPLER], F_SETFL, O_ASYNC));
	EXPECT_EQ(warned, kernel_has_warned());
	kill(g->pid, SIGKILL);
	ASSERT_EQ(g->pid, waitpid(g->pid, NULL, 0));
}

/* A record has no times, so a sample that has them is written at once. */
TEST_F(snapshot, times_are_fresh)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = precise(g, INSTRUCTIONS, PERIOD);
	long before = pmi_count();

	attr.read_format = READ_TIMES;
	group_add(g, attr);
	group_start(g);
	work(50 * PERIOD + PERIOD / 2);
	EXPECT_LE(49, ring_count(g->ring, PERF_RECORD_SAMPLE));
	EXPECT_LE(49, pmi_count() - before);
}

/* What holds on every PMU with PEBS */
FIXTURE(any_format) {
	struct core_pmu pmu;
	struct group g;
};

FIXTURE_VARIANT(any_format) { bool small; };
FIXTURE_VARIANT_ADD(any_format, big) { .small = false };
FIXTURE_VARIANT_ADD(any_format, small) { .small = true };

FIXTURE_SETUP(any_format)
{
	if (!pmu_enter(&self->pmu, variant->small))
		SKIP(return, "no such PMU with PEBS");
	group_init(&self->g, _metadata, &self->pmu);
}

FIXTURE_TEARDOWN(any_format)
{
}

TEST_F(any_format, capability)
{
	EXPECT_EQ(should_snapshot(&self->pmu), capability(&self->pmu));
}

TEST_F(any_format, read_in_the_handler_without_snapshots)
{
	struct group *g = &self->g;
	long before = pmi_count();
	struct sample total;
	int late = 0;

	if (should_snapshot(&self->pmu))
		SKIP(return, "this PMU takes snapshots");

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	total = group_run(g, 100 * PERIOD + PERIOD / 2);

	EXPECT_LE(99, g->samples);
	EXPECT_LE(g->samples, pmi_count() - before);
	check_monotonic(g, &total);
	if (!self->pmu.emulated)
		return;

	/* Not every one: a timer interrupt within the skid stops the user-mode twin early. */
	for (int i = 0; i < g->samples; i++)
		late += g->sample[i].count[TWIN] > (i + 1) * PERIOD + self->pmu.skid;
	EXPECT_LT(g->samples / 2, late);
}

TEST_HARNESS_MAIN
