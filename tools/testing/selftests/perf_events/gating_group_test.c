// SPDX-License-Identifier: GPL-2.0
/*
 * A group stays whole when members join it, when it is throttled and when it is
 * sampled. See Documentation/userspace-api/perf/group-gating.rst.
 */
#include "../kselftest_harness.h"
#include "lib/gate.h"

#define CPU		0
#define PATIENCE_NS	(2000 * MSEC)

static struct record record;

static int open_software(__u64 config, pid_t pid, int group_fd, bool disabled)
{
	struct perf_event_attr attr = software_attr(config);

	attr.disabled = disabled;
	attr.exclude_kernel = config == PERF_COUNT_SW_PAGE_FAULTS;
	return perf_open(&attr, pid, CPU, group_fd, 0);
}

/* What the event counts of 100 page faults */
static long count_faults(int fd)
{
	long before = read_count(fd);

	fault_pages(100);
	return read_count(fd) - before;
}

/* Spin until @ring has had @wanted records of @type; the last stays in @record. */
static int await_records(struct perf_event_mmap_page *ring, __u32 type, int wanted)
{
	__u64 deadline = clock_ns(CLOCK_THREAD_CPUTIME_ID) + PATIENCE_NS;
	int seen = 0;

	while (seen < wanted && clock_ns(CLOCK_THREAD_CPUTIME_ID) < deadline) {
		if (ring_next(ring, &record))
			seen += record.header.type == type;
	}
	return seen;
}

FIXTURE(group) {};

FIXTURE_SETUP(group)
{
	if (!may_change_settings() || pin_to_cpu(0, CPU))
		SKIP(return, "needs root, and CPU %d", CPU);

	/* Fault in the code that is measured. */
	count_faults(open_software(PERF_COUNT_SW_DUMMY, 0, -1, true));
}

FIXTURE_TEARDOWN_PARENT(group)
{
	EXPECT_EQ(0, settings_restore());
}

TEST_F(group, sibling_joins_a_running_leader)
{
	int leader = open_software(PERF_COUNT_SW_CPU_CLOCK, 0, -1, false);

	EXPECT_EQ(100, count_faults(open_software(PERF_COUNT_SW_PAGE_FAULTS, 0, leader, false)));
}

TEST_F(group, sibling_is_enabled_under_a_running_leader)
{
	int leader = open_software(PERF_COUNT_SW_CPU_CLOCK, 0, -1, false);
	int faults = open_software(PERF_COUNT_SW_PAGE_FAULTS, 0, leader, true);

	ASSERT_EQ(0, ioctl(faults, PERF_EVENT_IOC_ENABLE, 0));
	EXPECT_EQ(100, count_faults(faults));
}

TEST_F(group, hardware_sibling_leaves_the_states_alone)
{
	struct perf_event_attr cycles = hardware_attr(CPU);
	int leader, enabled, disabled;

	if (!have_hardware(CPU))
		SKIP(return, "no hardware PMU");

	/* Each is in the state that it was not opened in. */
	leader = open_software(PERF_COUNT_SW_PAGE_FAULTS, 0, -1, true);
	enabled = open_software(PERF_COUNT_SW_PAGE_FAULTS, 0, leader, true);
	disabled = open_software(PERF_COUNT_SW_PAGE_FAULTS, 0, leader, false);
	ASSERT_EQ(0, ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	ASSERT_EQ(0, ioctl(enabled, PERF_EVENT_IOC_ENABLE, 0));
	ASSERT_EQ(0, ioctl(disabled, PERF_EVENT_IOC_DISABLE, 0));
	ASSERT_LE(0, perf_open(&cycles, 0, CPU, leader, 0));
	EXPECT_EQ(100, count_faults(leader));
	EXPECT_EQ(100, count_faults(enabled));
	EXPECT_EQ(0, count_faults(disabled));

	leader = open_software(PERF_COUNT_SW_PAGE_FAULTS, 0, -1, false);
	ASSERT_EQ(0, ioctl(leader, PERF_EVENT_IOC_DISABLE, 0));
	ASSERT_LE(0, perf_open(&cycles, 0, CPU, leader, 0));
	EXPECT_EQ(0, count_faults(leader));
}

/* CPU-wide, since a task's events are also unthrottled whenever it is switched in. */
static void check_sibling_resumes(struct __test_metadata *_metadata, struct perf_event_attr attr)
{
	int leader = open_software(PERF_COUNT_SW_DUMMY, -1, -1, true);
	struct perf_event_mmap_page *ring;
	int sampler;

	attr.sample_period = 100000;
	sampler = perf_open(&attr, -1, CPU, leader, 0);
	ASSERT_LE(0, sampler);
	/* Since Linux 6.16 the records of a group's throttle are its leader's. */
	ring = ring_map(ksft_min_kernel_version(6, 16) ? leader : sampler, 4);
	ASSERT_NE(NULL, ring);
	ASSERT_EQ(0, throttle_at_once());
	ASSERT_EQ(0, ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	EXPECT_EQ(20, await_records(ring, PERF_RECORD_THROTTLE, 20));
}

TEST_F(group, throttled_clock_sibling_resumes)
{
	check_sibling_resumes(_metadata, software_attr(PERF_COUNT_SW_CPU_CLOCK));
}

TEST_F(group, throttled_hardware_sibling_resumes)
{
	if (!have_hardware(CPU))
		SKIP(return, "no hardware PMU");

	check_sibling_resumes(_metadata, hardware_attr(CPU));
}

/* The leader is throttled nearly all the time, so it is when it goes. */
TEST_F(group, sibling_outlives_a_throttled_leader)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_CPU_CLOCK);
	struct perf_event_mmap_page *leader_ring, *ring;
	int leader;

	attr.sample_period = 20000;
	ASSERT_EQ(0, throttle_at_once());
	leader = perf_open(&attr, -1, CPU, -1, 0);
	leader_ring = ring_map(leader, 4);
	attr.sample_period = MSEC;
	ring = ring_map(perf_open(&attr, -1, CPU, leader, 0), 4);
	ASSERT_NE(NULL, ring);

	ASSERT_EQ(5, await_records(leader_ring, PERF_RECORD_THROTTLE, 5));
	ring_unmap(leader_ring);
	ASSERT_EQ(0, close(leader));
	ring_count(ring, PERF_RECORD_SAMPLE);
	EXPECT_EQ(20, await_records(ring, PERF_RECORD_SAMPLE, 20));
}

TEST_F(group, throttled_task_clock_counts_no_time_twice)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_TASK_CLOCK);
	struct perf_event_mmap_page *ring;
	struct reading r;
	int fd;

	attr.sample_period = MSEC;
	ASSERT_EQ(0, throttle_at_once());
	fd = perf_open(&attr, 0, CPU, -1, 0);
	ring = ring_map(fd, 4);
	ASSERT_NE(NULL, ring);
	ASSERT_EQ(50, await_records(ring, PERF_RECORD_UNTHROTTLE, 50));

	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	ASSERT_EQ(0, read_event(fd, &r));
	EXPECT_LT(0, r.count);
	EXPECT_LT(r.count, r.running);
}

TEST_F(group, hardware_sample_has_current_software_values)
{
	const __u64 members[] = {
		PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_TASK_CLOCK
	};
	struct group_reading before = {}, after = {}, *sample = (void *)record.word;
	struct perf_event_attr attr = hardware_attr(CPU);
	struct perf_event_mmap_page *ring;
	int leader;

	if (!have_hardware(CPU))
		SKIP(return, "no hardware PMU");

	attr.sample_period = 2000000;
	attr.sample_type = PERF_SAMPLE_READ;
	attr.read_format = READ_GROUP;
	leader = perf_open(&attr, 0, CPU, -1, 0);
	ring = ring_map(leader, 16);
	ASSERT_NE(NULL, ring);
	for (int i = 0; i < ARRAY_SIZE(members); i++)
		ASSERT_LE(0, open_software(members[i], 0, leader, false));

	for (int round = 0; round < 5; round++) {
		ASSERT_EQ(0, read_group(leader, &before));
		ASSERT_EQ(0, fault_pages(10));
		ring_count(ring, PERF_RECORD_SAMPLE);
		ASSERT_EQ(1, await_records(ring, PERF_RECORD_SAMPLE, 1));
		ASSERT_EQ(0, read_group(leader, &after));

		ASSERT_EQ(1 + ARRAY_SIZE(members), sample->nr);
		EXPECT_LE(before.member[1].count + 10, sample->member[1].count);
		for (int i = 0; i < sample->nr; i++) {
			EXPECT_LT(before.member[i].count, sample->member[i].count);
			EXPECT_LE(sample->member[i].count, after.member[i].count);
		}
	}
}

int main(int argc, char **argv)
{
	supervise(settings_restore);
	return test_harness_run(argc, argv);
}
