// SPDX-License-Identifier: GPL-2.0
/* Dormant events where they compete for counters, and on PMUs that only some CPUs have. */
#include "../kselftest_harness.h"
#include "lib/dormant.h"
#include "lib/ring.h"

#define WATCHDOG	SYSCTL "nmi_watchdog"

/* Every test starts with self->cpu online. */
FIXTURE(pmu) {
	int cpu;
	struct perf_event_attr cycles;
};

FIXTURE_SETUP(pmu)
{
	const char *why = dormant_prepare(&self->cpu);

	if (why)
		SKIP(return, "%s", why);
	if (!have_hardware(self->cpu))
		SKIP(return, "no PMU");

	self->cycles = as_dormant(hardware_attr(self->cpu));
	ASSERT_EQ(0, write_file(DORMANT_SYSCTL, "0"));
}

FIXTURE_TEARDOWN(pmu)
{
	cpus_restore();
}

static bool advances(int fd, int cpu)
{
	long long before = read_count(fd);

	return before >= 0 && !visit(cpu, 1) && read_count(fd) > before;
}

static bool is_in_error(int fd)
{
	return read_count(fd) < 0 && errno == ENODATA;
}

/* No event is dormant here, and the task that suspends runs on the CPU that stays up. */
TEST(task_counts_across_its_own_suspend)
{
	struct perf_event_attr attr = hardware_attr(0);
	const char *why = sleep_prepare(SLEEP_S3);
	long long loop, count;
	int fd;

	if (why)
		SKIP(return, "%s", why);
	if (!have_hardware(0))
		SKIP(return, "no PMU");

	ASSERT_EQ(0, pin_to_cpu(0, 0));
	attr.config += PERF_COUNT_HW_INSTRUCTIONS - PERF_COUNT_HW_CPU_CYCLES;
	attr.exclude_kernel = 1;
	fd = perf_open(&attr, 0, -1, -1, 0);
	ASSERT_LE(0, fd);

	spin_in_user_mode(1000000);
	loop = read_count(fd);
	ASSERT_EQ(0, sleep_once(SLEEP_S3));
	spin_in_user_mode(1000000);
	count = read_count(fd);

	/* To ask for the suspend takes a few thousand instructions. */
	EXPECT_LE(2 * loop, count);
	EXPECT_GE(2 * loop + 50000, count);
}

TEST_F(pmu, hardware_sibling_joins_a_dormant_software_group)
{
	struct perf_event_attr calls = calls_attr();
	int leader, sibling, hardware;

	ASSERT_EQ(0, cpu_down(self->cpu));
	leader = open_calls(&calls, self->cpu, -1);
	sibling = open_calls(&calls, self->cpu, leader);
	ASSERT_EQ(0, visit_briefly(self->cpu, 1));
	hardware = perf_open(&self->cycles, -1, self->cpu, leader, 0);
	ASSERT_LE(0, hardware);

	ASSERT_EQ(0, visit_briefly(self->cpu, 2));
	EXPECT_EQ(3, read_count(leader));
	EXPECT_EQ(3, read_count(sibling));
	EXPECT_LT(0, read_count(hardware));
}

TEST_F(pmu, page_names_no_counter)
{
	int fd = perf_open(&self->cycles, -1, self->cpu, -1, 0);
	struct perf_event_mmap_page *page = ring_map(fd, 0);
	struct reading r;

	ASSERT_NE(NULL, page);
	ASSERT_TRUE(advances(fd, self->cpu));
	ASSERT_EQ(0, cpu_down(self->cpu));

	ASSERT_EQ(0, read_event(fd, &r));
	EXPECT_EQ(0, page->index);
	EXPECT_EQ(r.count, page->offset);
	EXPECT_EQ(r.enabled, page->time_enabled);
	EXPECT_EQ(r.enabled, r.running);
	EXPECT_TRUE(stands_still(fd));
}

TEST_F(pmu, multiplexing_resumes)
{
	int counters = pmu_free_counters(self->cpu);
	struct rivals rivals = {};

	ASSERT_LT(0, counters);
	while (rivals.nr < 2 * counters)
		ASSERT_LE(0, rivals_add(&rivals, &self->cycles, -1, self->cpu));

	for (int cycle = 0; cycle < 2; cycle++) {
		ASSERT_EQ(0, cpu_down(self->cpu));
		EXPECT_TRUE(stands_still(rivals.fd[0]));
		EXPECT_TRUE(stands_still(rivals.fd[rivals.nr - 1]));
		ASSERT_EQ(0, cpu_up(self->cpu));
		EXPECT_TRUE(rivals_take_turns(&rivals));
	}
}

/* One more pinned event than there are free counters waits for @cpu. The last one loses. */
static void check_one_too_many(struct __test_metadata *_metadata, struct perf_event_attr attr,
			       int cpu, struct rivals *rivals)
{
	struct perf_event_attr calls = calls_attr();
	int counters = pmu_free_counters(cpu), other;

	ASSERT_LT(0, counters);
	ASSERT_EQ(0, cpu_down(cpu));
	other = open_calls(&calls, cpu, -1);
	attr.pinned = 1;
	while (rivals->nr <= counters)
		ASSERT_LE(0, rivals_add(rivals, &attr, -1, cpu));

	ASSERT_EQ(0, cpu_up(cpu));
	for (int i = 0; i < counters; i++)
		EXPECT_TRUE(advances(rivals->fd[i], cpu));
	EXPECT_TRUE(is_in_error(rivals->fd[counters]));
	EXPECT_EQ(counters, read_count(other));
}

TEST_F(pmu, error_stays_until_enabled)
{
	struct rivals rivals = {};
	int loser;

	check_one_too_many(_metadata, self->cycles, self->cpu, &rivals);
	loser = rivals.fd[--rivals.nr];
	rivals_close(&rivals);

	ASSERT_EQ(0, cpu_cycle(self->cpu));
	EXPECT_TRUE(is_in_error(loser));

	ASSERT_EQ(0, cpu_down(self->cpu));
	ASSERT_EQ(0, ioctl(loser, PERF_EVENT_IOC_ENABLE, 0));
	ASSERT_EQ(0, cpu_up(self->cpu));
	EXPECT_TRUE(advances(loser, self->cpu));
}

TEST_F(pmu, watchdog_keeps_its_counter)
{
	struct rivals rivals = {};
	int without;

	write_file(WATCHDOG, "0");
	without = pmu_free_counters(self->cpu);
	if (write_file(WATCHDOG, "1") || pmu_free_counters(self->cpu) != without - 1)
		SKIP(return, "no NMI watchdog that takes a counter");

	check_one_too_many(_metadata, self->cycles, self->cpu, &rivals);
}

/* Run on @cpu until @ring has had @n records of @type, or for 10 s. */
static bool records_come(struct perf_event_mmap_page *ring, int cpu, __u32 type, int n)
{
	__u64 deadline = clock_ns(CLOCK_MONOTONIC) + 10000 * MSEC;

	ring_count(ring, type);
	if (pin_to_cpu(0, cpu))
		return false;
	while (n > 0 && clock_ns(CLOCK_MONOTONIC) < deadline) {
		spin_in_user_mode(100000);
		n -= ring_count(ring, type);
	}
	return !pin_to_cpu(0, 0) && n <= 0;
}

static void check_resumes(struct __test_metadata *_metadata, struct perf_event_attr attr,
			  int cpu, __u32 type)
{
	struct perf_event_mmap_page *ring;

	attr.exclude_kernel = 1;
	ring = ring_map(perf_open(&attr, -1, cpu, -1, 0), 16);
	ASSERT_NE(NULL, ring);

	for (int cycle = 0; cycle < 3; cycle++) {
		EXPECT_TRUE(records_come(ring, cpu, type, 10)) TH_LOG("cycle %d", cycle);
		ASSERT_EQ(0, cpu_cycle(cpu));
	}
}

/* Both of these need the tick, which a nohz_full CPU has only on request. */
TEST_F(pmu, frequency_mode_resumes)
{
	self->cycles.freq = 1;
	self->cycles.sample_freq = 200;
	check_resumes(_metadata, self->cycles, self->cpu, PERF_RECORD_SAMPLE);
}

TEST_F(pmu, throttling_resumes)
{
	ASSERT_EQ(0, throttle_at_once());
	self->cycles.sample_period = 100000;
	check_resumes(_metadata, self->cycles, self->cpu, PERF_RECORD_UNTHROTTLE);
}

TEST_F(pmu, branch_stacks_resume)
{
	struct perf_event_mmap_page *ring;
	static struct record record;

	self->cycles.sample_period = 100000;
	self->cycles.sample_type = PERF_SAMPLE_BRANCH_STACK;
	self->cycles.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
	self->cycles.exclude_kernel = 1;
	if (!can_open(self->cycles, -1, self->cpu))
		SKIP(return, "the PMU records no branches");

	ring = ring_map(perf_open(&self->cycles, -1, self->cpu, -1, 0), 16);
	ASSERT_NE(NULL, ring);

	for (int cycle = 0; cycle < 2; cycle++) {
		int stacks = 0;

		ASSERT_EQ(0, cpu_cycle(self->cpu));
		ring_count(ring, PERF_RECORD_SAMPLE);
		ASSERT_EQ(0, pin_to_cpu(0, self->cpu));
		spin_in_user_mode(1000000);
		ASSERT_EQ(0, pin_to_cpu(0, 0));

		while (ring_next(ring, &record))
			stacks += record.header.type == PERF_RECORD_SAMPLE && record.word[0];
		EXPECT_LT(0, stacks);
	}
}

TEST_F(pmu, hybrid_cpu_keeps_its_type)
{
	struct perf_event_attr other = as_dormant(hardware_attr(0));
	long type = core_pmu_type(self->cpu);
	int fd, task_fd;

	if (type == core_pmu_type(0))
		SKIP(return, "the machine is not hybrid");

	for (int cpu = 1; cpu <= self->cpu; cpu++) {
		if (core_pmu_type(cpu) == type)
			ASSERT_EQ(0, cpu_down(cpu));
	}

	ASSERT_EQ(-1, perf_open(&other, -1, self->cpu, -1, 0));
	EXPECT_EQ(ENOENT, errno);
	fd = perf_open(&self->cycles, -1, self->cpu, -1, 0);
	task_fd = perf_open(&self->cycles, 0, self->cpu, -1, 0);

	self->cycles.dormant = 0;
	ASSERT_EQ(-1, perf_open(&self->cycles, -1, self->cpu, -1, 0));
	EXPECT_EQ(ENOENT, errno);

	ASSERT_EQ(0, cpu_up(self->cpu));
	EXPECT_TRUE(advances(fd, self->cpu));
	EXPECT_TRUE(advances(task_fd, self->cpu));
}

/* Needs a boot with maxcpus=. */
TEST_F(pmu, hybrid_cpu_that_never_ran_has_no_type)
{
	struct perf_event_attr big = as_dormant(hardware_attr(0));
	int cpu = last_cpu(&found_offline);

	if (cpu < 0 || core_pmu_type(self->cpu) == core_pmu_type(0))
		SKIP(return, "needs a hybrid machine with a CPU that maxcpus= has left out");

	ASSERT_EQ(-1, perf_open(&big, -1, cpu, -1, 0));
	EXPECT_EQ(ENOENT, errno);
	ASSERT_EQ(-1, perf_open(&self->cycles, -1, cpu, -1, 0));
	EXPECT_EQ(ENOENT, errno);
}

/* A package's event that cannot be dormant, on the first of the two CPUs of the last package */
FIXTURE(uncore) {
	int cpu;
	struct perf_event_attr attr;
};

FIXTURE_SETUP(uncore)
{
	int last;
	const char *why = dormant_prepare(&last);

	if (why)
		SKIP(return, "%s", why);

	self->cpu = read_number(CPU_SYSFS "/cpu%d/topology/package_cpus_list", last);
	self->attr = pmu_attr("amd_df", 0);
	if (!self->cpu || self->cpu != last - 1 ||
	    !cpu_list_has(PMU_SYSFS "/amd_df/cpumask", self->cpu))
		SKIP(return, "needs the amd_df PMU, and two packages of two CPUs");
	ASSERT_EQ(0, write_file(DORMANT_SYSCTL, "0"));
}

FIXTURE_TEARDOWN(uncore)
{
	/* So that the first CPU stands for the package again */
	if (!cpu_up(self->cpu))
		cpu_down(last_cpu(&found_online));
	cpus_restore();
}

TEST_F(uncore, refuses_the_bit)
{
	struct perf_event_attr calls = calls_attr();
	int leader = open_calls(&calls, self->cpu, -1);

	self->attr.dormant = 1;
	ASSERT_EQ(-1, perf_open(&self->attr, -1, self->cpu, -1, 0));
	EXPECT_EQ(EOPNOTSUPP, errno);
	ASSERT_EQ(-1, perf_open(&self->attr, -1, self->cpu, leader, 0));
	EXPECT_EQ(EOPNOTSUPP, errno);

	ASSERT_EQ(0, cpu_down(self->cpu));
	ASSERT_EQ(0, visit_briefly(self->cpu, 10));
	EXPECT_EQ(10, read_count(leader));
}

TEST_F(uncore, still_migrates_under_the_sysctl)
{
	struct perf_dormant_status status;
	int fd;

	ASSERT_EQ(0, write_file(DORMANT_SYSCTL, "2"));
	fd = perf_open(&self->attr, -1, self->cpu, -1, 0);
	ASSERT_LE(0, fd);

	ASSERT_EQ(0, cpu_down(self->cpu));
	EXPECT_FALSE(stands_still(fd));
	ASSERT_EQ(0, read_status(fd, &status));
	EXPECT_EQ(PERF_DORMANT_MORTAL, status.flags);
}

/* The group then moves with its uncore member, and dies with the package, as without it. */
TEST_F(uncore, member_takes_the_sysctl_from_its_group)
{
	struct perf_event_attr clock = software_attr(PERF_COUNT_SW_CPU_CLOCK);
	int last = last_cpu(&found_online), fd[4];

	ASSERT_EQ(0, write_file(DORMANT_SYSCTL, "1"));
	fd[0] = perf_open(&clock, -1, self->cpu, -1, 0);
	fd[1] = perf_open(&clock, -1, self->cpu, fd[0], 0);
	fd[2] = perf_open(&self->attr, -1, self->cpu, fd[0], 0);
	fd[3] = perf_open(&clock, -1, self->cpu, fd[0], 0);

	ASSERT_EQ(0, cpu_down(self->cpu));
	EXPECT_FALSE(stands_still(fd[0]));
	ASSERT_EQ(0, cpu_down(last));
	ASSERT_EQ(0, cpu_up(self->cpu));
	ASSERT_EQ(0, cpu_up(last));
	for (int i = 0; i < ARRAY_SIZE(fd); i++)
		EXPECT_TRUE(stands_still(fd[i]));
}

/* Or the ring would be written from two CPUs. */
TEST_F(uncore, takes_its_ring_along)
{
	struct perf_event_attr clock = as_dormant(software_attr(PERF_COUNT_SW_CPU_CLOCK));
	int fd = perf_open(&self->attr, -1, self->cpu, -1, 0);
	int other = perf_open(&clock, -1, self->cpu, -1, 0);
	int unrelated = perf_open(&clock, -1, self->cpu, -1, 0);

	ASSERT_NE(NULL, ring_map(fd, 1));
	ASSERT_EQ(0, ioctl(other, PERF_EVENT_IOC_SET_OUTPUT, fd));

	ASSERT_EQ(0, cpu_cycle(self->cpu));
	EXPECT_FALSE(stands_still(fd));
	EXPECT_FALSE(stands_still(unrelated));
	EXPECT_TRUE(stands_still(other));
}

/* The core writes an event's page whenever the event leaves its PMU or comes back. */
TEST_F(uncore, is_left_alone_by_a_suspend)
{
	struct perf_event_attr clock = as_dormant(software_attr(PERF_COUNT_SW_CPU_CLOCK));
	struct perf_event_mmap_page *uncore, *dormant;
	const char *why = sleep_prepare(SLEEP_PM_TEST);
	__u32 uncore_writes, dormant_writes;

	if (why)
		SKIP(return, "%s", why);

	dormant = ring_map(perf_open(&clock, -1, 0, -1, 0), 0);
	uncore = ring_map(perf_open(&self->attr, -1, 0, -1, 0), 0);
	ASSERT_NE(NULL, dormant);
	ASSERT_NE(NULL, uncore);
	dormant_writes = dormant->lock;
	uncore_writes = uncore->lock;

	ASSERT_EQ(0, sleep_once(SLEEP_PM_TEST));
	EXPECT_NE(dormant_writes, dormant->lock);
	EXPECT_EQ(uncore_writes, uncore->lock);
}

int main(int argc, char **argv)
{
	keep_setting(WATCHDOG);
	dormant_supervise();
	return test_harness_run(argc, argv);
}
