// SPDX-License-Identifier: GPL-2.0
/*
 * Events of an Intel core PMU that are stopped and started again, or that share
 * it with others, keep their counts and their samples. Any PEBS format will do.
 *
 * Run as root. One test takes a CPU offline for a moment. Another suspends the
 * machine, if that is emulated or the environment has PERF_TEST_SUSPEND.
 */
#include "../kselftest_harness.h"
#include "lib/bpf_reader.h"
#include "lib/pebs_check.h"
#include "lib/suspend.h"

FIXTURE(restart) {
	struct core_pmu pmu;
	struct group g, other;
};

FIXTURE_SETUP(restart)
{
	if (!pmu_enter(&self->pmu, false))
		SKIP(return, "no PMU with PEBS");
	if (!may_change_settings())
		SKIP(return, "needs root");
	group_init(&self->g, &self->pmu);
	group_init(&self->other, &self->pmu);
}

FIXTURE_TEARDOWN_PARENT(restart)
{
	EXPECT_EQ(0, cpus_restore());
}

/* A precise event that takes no snapshots */
static struct perf_event_attr plain_precise(struct group *g, __u64 period)
{
	struct perf_event_attr attr = precise(g, INSTRUCTIONS, period);

	attr.sample_type &= ~PERF_SAMPLE_READ;
	return attr;
}

/* Work until @member has @more samples than now, or for a second. */
static bool samples_again(struct group *g, int member, int more)
{
	__u64 end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + 1000 * MSEC;
	int goal;

	group_collect(g);
	goal = samples_from(g, member) + more;
	while (samples_from(g, member) < goal && clock_ns(CLOCK_THREAD_CPUTIME_ID) < end) {
		work(10 * PERIOD);
		group_collect(g);
	}
	return samples_from(g, member) >= goal;
}

/* A task's event claims the counter of a CPU's event, which is nearly always throttled. */
TEST_F(restart, moved_while_throttled)
{
	struct group *g = &self->g, *other = &self->other;
	struct sample total;

	ASSERT_EQ(0, throttle_at_once());
	g->pid = -1;
	group_add(other, counting(other, REF_CYCLES_ONLY));
	for (int i = 0; i < 5; i++) {
		/* Leave the first general counter far from overflow. */
		group_add(g, counting(g, BRANCHES));
		group_run(g, PERIOD);
		group_close(g);

		group_add(g, sampling(g, REF_CYCLES, PERIOD));
		group_start(g);
		ASSERT_TRUE(samples_again(g, 0, 1));
		group_start(other);
		ASSERT_GT(TOO_MANY, group_read(g).count[0]);
		ASSERT_TRUE(samples_again(g, 0, 3));
		group_finish(other);
		total = group_finish(g);
		check_monotonic(g, &total);
		group_close(g);
	}
}

/* Where throttling stops a whole group, the leader's overflow stops its sibling. */
static void run_throttled_pair(struct __test_metadata *_metadata, struct group *g,
			       struct perf_event_attr leader, struct perf_event_attr sibling)
{
	struct sample total;

	group_add(g, leader);
	group_add(g, sibling);
	for (int i = 0; i < 3; i++) {
		group_start(g);
		ASSERT_TRUE(samples_again(g, 0, 4));
		total = group_finish(g);
		EXPECT_GT(TOO_MANY, total.count[0]);
		EXPECT_GT(TOO_MANY, total.count[1]);
	}
	EXPECT_LT(0, samples_from(g, 1));
	group_close(g);

	/* The next owners of the counters overflow with a PMI, not with a record. */
	leader = sampling(g, INSTRUCTIONS, PERIOD);
	for (int i = 0; i < 3; i++)
		group_add(g, i ? counting(g, INSTRUCTIONS) : leader);
	group_start(g);
	ASSERT_TRUE(samples_again(g, 0, 2));
	total = group_finish(g);
	check_monotonic(g, &total);
}

TEST_F(restart, two_precise_events_throttled)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = plain_precise(g, PERIOD);

	ASSERT_EQ(0, throttle_at_once());
	attr.wakeup_events = 1;
	run_throttled_pair(_metadata, g, attr, attr);
}

TEST_F(restart, precise_sibling_throttled)
{
	struct group *g = &self->g;

	ASSERT_EQ(0, throttle_at_once());
	run_throttled_pair(_metadata, g, sampling(g, INSTRUCTIONS, 3 * PERIOD),
			   plain_precise(g, PERIOD));
}

/* With a long skid, a PMI comes while the machine's last event frees the PEBS buffers. */
TEST_F(restart, closed_ahead_of_the_pmi)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = plain_precise(g, PERIOD);

	attr.wakeup_events = 1;
	for (long wait = 0; wait <= g->pmu->skid; wait += 500) {
		group_add(g, attr);
		group_run(g, PERIOD + 100);
		EXPECT_EQ(1, g->samples) TH_LOG("wait %ld", wait);
		work(wait);
		group_close(g);
	}
}

/* With skid, some rounds stop the event between a record and its PMI. */
TEST_F(restart, stopped_ahead_of_the_pmi)
{
	struct group *g = &self->g, *other = &self->other;
	struct perf_event_attr attr = plain_precise(other, 1000 * PERIOD);
	__u64 last = 0, now;

	/* This one makes the CPU interrupt for each record. */
	attr.wakeup_events = 1;
	group_add(other, attr);
	group_start(other);

	attr = plain_precise(g, PERIOD);
	attr.exclude_kernel = 0;
	group_add(g, attr);
	for (int i = 0; i < 250; i++, last = now) {
		now = group_run(g, 37 * i).count[0];
		ASSERT_GT(TOO_MANY, now - last);
		/* Only the count matters, and a debug kernel gives many samples. */
		g->samples = 0;
	}
}

/* About how many times as long as usual this kernel takes: a debug kernel's is over 1. */
static long slowness(struct group *g)
{
	struct perf_event_attr attr = counting(g, INSTRUCTIONS);
	__u64 least = TOO_MANY;

	attr.exclude_kernel = 0;
	group_add(g, attr);
	group_start(g);
	for (int i = 0; i < 5; i++) {
		__u64 before = group_read(g).count[0];
		__u64 insns = group_read(g).count[0] - before;

		if (insns < least)
			least = insns;
	}
	group_close(g);
	return least / 2000 + 1;
}

/*
 * A read turns the PMU off and on. With a long skid, some of the other event's
 * PMIs come just as it goes on, and a whole period passes on the way back.
 */
TEST_F(restart, pmi_as_the_pmu_goes_on)
{
	struct group *g = &self->g, *other = &self->other;
	__u64 period, samples = 0, count = 0, rounds = 0, excused = 0;
	struct perf_event_attr attr;

	if (!g->pmu->emulated || g->pmu->late)
		SKIP(return, "a read may cancel a record");

	period = 251 * slowness(g);
	attr = sampling(other, INSTRUCTIONS, 8 * period - 5);
	attr.exclude_kernel = 0;
	attr.sample_type &= ~PERF_SAMPLE_READ;
	group_add(other, attr);
	attr = plain_precise(g, period);
	attr.exclude_kernel = 0;
	group_add(g, attr);

	group_start(other);
	while (count < 40000 * period) {
		__u64 before = count;

		group_start(g);
		for (int i = 0; i < 8; i++)
			group_read(g);
		count = group_finish(g).count[0];
		/* A long interrupt may have filled the PEBS buffer. */
		if (count - before > 1000 * period)
			excused += (count - before) / period + 1 - g->samples;
		samples += g->samples;
		g->samples = 0;
		group_collect(other);
		other->samples = 0;
		rounds++;
	}
	/* A start just one event from overflow adds one to that period. */
	EXPECT_LE((count - rounds) / period, samples + excused);
	EXPECT_GE(count / period, samples);
}

TEST_F(restart, read_with_records_of_another_event)
{
	struct group *g = &self->g, *other = &self->other;

	group_add(g, plain_precise(g, 1000 * PERIOD));
	group_add(other, plain_precise(other, PERIOD));
	group_start(other);
	group_start(g);
	for (int i = 1; i <= 5; i++) {
		work(10 * PERIOD);
		ASSERT_LE(i * 10 * PERIOD, group_read(g).count[0]);
	}
}

/* Sample with a record that has the registers, and check that it does have them. */
static void check_record_layout(struct __test_metadata *_metadata, struct group *g)
{
	struct perf_event_attr attr = plain_precise(g, PERIOD);
	int inside = 0;

	ASSERT_EQ(0, pin_to_cpu(0, g->pmu->cpu));
	attr.precise_ip = 1;
	group_add(g, attr);
	group_run(g, 50 * PERIOD + PERIOD / 2);

	/* Only the registers give the IP of the next instruction. */
	for (int i = 0; i < g->samples; i++)
		inside += in_work(g->sample[i].ip) &&
			  !(g->sample[i].misc & PERF_RECORD_MISC_EXACT_IP);
	EXPECT_EQ(50, inside);
	group_close(g);
}

TEST_F(restart, record_layout_after_hotplug)
{
	if (!CPU_ISSET(1, &found_online))
		SKIP(return, "CPU 1 cannot go offline");

	self->pmu.cpu = 1;
	check_record_layout(_metadata, &self->g);
	ASSERT_EQ(0, pin_to_cpu(0, 0));
	ASSERT_EQ(0, cpu_cycle(1));
	check_record_layout(_metadata, &self->g);
}

/* The boot CPU comes back by a path of its own. */
TEST_F(restart, record_layout_after_suspend)
{
	const char *why;

	if (self->pmu.emulated)
		setenv("PERF_TEST_SUSPEND", "1", 1);
	why = sleep_prepare(SLEEP_S3);
	if (why)
		SKIP(return, "%s", why);

	self->pmu.cpu = 0;
	check_record_layout(_metadata, &self->g);
	ASSERT_EQ(0, sleep_once(SLEEP_S3));
	check_record_layout(_metadata, &self->g);
}

static struct perf_event_attr with_branches(struct group *g)
{
	struct perf_event_attr attr = sampling(g, INSTRUCTIONS, PERIOD);

	attr.sample_type = PERF_SAMPLE_BRANCH_STACK;
	attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
	return attr;
}

struct two_reads {
	__u64 moved;	/* from the first to the second, over all runs */
	__s64 first;	/* or its error */
};

/* After a look at the LBR, read the event in @events twice, for the two_reads in @result. */
static int load_branch_taker(int events, int result)
{
	const struct bpf_insn insns[] = {
		INSN_COPY(BPF_REG_1, BPF_REG_10),
		INSN(BPF_ALU64 | BPF_ADD | BPF_K, BPF_REG_1, 0, 0, -24),
		INSN_SET(BPF_REG_2, 24),
		INSN_SET(BPF_REG_3, 0),
		INSN_CALL(BPF_FUNC_get_branch_snapshot),
		INSN_MAP(BPF_REG_1, BPF_PSEUDO_MAP_FD, events), INSN_EMPTY,
		INSN_SET(BPF_REG_2, 0),
		INSN_CALL(BPF_FUNC_perf_event_read),
		INSN_COPY(BPF_REG_6, BPF_REG_0),
		INSN_MAP(BPF_REG_1, BPF_PSEUDO_MAP_FD, events), INSN_EMPTY,
		INSN_SET(BPF_REG_2, 0),
		INSN_CALL(BPF_FUNC_perf_event_read),
		INSN(BPF_ALU64 | BPF_SUB | BPF_X, BPF_REG_0, BPF_REG_6, 0, 0),
		INSN_MAP(BPF_REG_1, BPF_PSEUDO_MAP_VALUE, result), INSN_EMPTY,
		INSN(BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_1, BPF_REG_0, 0, BPF_ADD),
		INSN(BPF_STX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_6, 8, 0),
		INSN_SET(BPF_REG_0, 1),
		INSN_EXIT,
	};

	return bpf_load(BPF_PROG_TYPE_PERF_EVENT, insns, ARRAY_SIZE(insns));
}

/* The counters stand still in a PMI, even if its BPF program asks for the LBR. */
TEST_F(restart, branch_snapshot_in_a_pmi)
{
	int events = bpf_new_map(BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(int));
	int result = bpf_new_map(BPF_MAP_TYPE_ARRAY, sizeof(struct two_reads));
	int program = load_branch_taker(events, result);
	struct group *g = &self->g;
	struct perf_event_attr attr = counting(g, INSTRUCTIONS);
	struct two_reads reads;

	if (!can_open(with_branches(g), 0, g->pmu->cpu))
		SKIP(return, "the PMU records no branches");
	ASSERT_LE(0, program);
	attr.exclude_kernel = 0;
	group_add(g, sampling(g, INSTRUCTIONS, PERIOD));
	group_add(g, attr);
	ASSERT_EQ(0, bpf_element(BPF_MAP_UPDATE_ELEM, events, &g->fd[1]));
	group_ioctl(g, 0, PERF_EVENT_IOC_SET_BPF, program);

	group_run(g, 10 * PERIOD);
	EXPECT_LT(0, samples_from(g, 0));
	ASSERT_EQ(0, bpf_element(BPF_MAP_LOOKUP_ELEM, result, &reads));
	EXPECT_LT(0, reads.first);
	EXPECT_EQ(0, reads.moved);
}

/* The LBR goes on recording after such a PMI. */
TEST_F(restart, branches_after_a_snapshot)
{
	int events = bpf_new_map(BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(int));
	int result = bpf_new_map(BPF_MAP_TYPE_ARRAY, sizeof(struct two_reads));
	int program = load_branch_taker(events, result), first = 0, second = 0;
	struct group *g = &self->g;
	static struct record r;

	if (!can_open(with_branches(g), 0, g->pmu->cpu))
		SKIP(return, "the PMU records no branches");
	ASSERT_LE(0, program);
	group_add(g, with_branches(g));
	group_ioctl(g, 0, PERF_EVENT_IOC_SET_BPF, program);

	group_start(g);
	work(10 * PERIOD);
	sparse_work(10 * PERIOD / 8192 + 1);
	group_stop(g);

	/* A sample has the number of branches, and then the newest one's source and target. */
	while (ring_next(g->ring, &r)) {
		if (r.header.type != PERF_RECORD_SAMPLE || !r.word[0])
			continue;
		first += in_work(r.word[2]);
		second += in_sparse_work(r.word[2]);
	}
	EXPECT_LE(9, first);
	EXPECT_LE(9, second);
}

/* Another event uses the slots counter between two turns of a topdown group. */
TEST_F(restart, slots_saved_as_zero)
{
	struct group *g = &self->g, *other = &self->other;
	struct perf_event_attr attr = counting(g, SLOTS);

	if (access(PMU_SYSFS "/cpu/events/topdown-retiring", F_OK) &&
	    access(PMU_SYSFS "/cpu_core/events/topdown-retiring", F_OK))
		SKIP(return, "no topdown metrics");

	/* A group that counts nowhere saves zero each time. */
	attr.exclude_user = 1;
	group_add(g, attr);
	attr.config = METRIC(0);
	group_add(g, attr);
	group_add(other, counting(other, SLOTS));

	EXPECT_EQ(0, group_run(g, PERIOD).count[0]);
	EXPECT_LT(0, group_run(other, PERIOD).count[0]);
	EXPECT_EQ(0, group_run(g, PERIOD).count[0]);
}

int main(int argc, char **argv)
{
	keep_sleep_settings();
	cpus_supervise();
	return test_harness_run(argc, argv);
}
