// SPDX-License-Identifier: GPL-2.0
/* When a cgroup's clock runs, and what a cgroup switch does to other events. */
#include "../kselftest_harness.h"
#include "lib/bpf_reader.h"
#include "lib/cgroup.h"
#include "lib/hardware.h"
#include "lib/remote_reader.h"
#include "lib/times.h"

#define TIMEOUT		120

/* The test starts outside @cgroup, and so does @peer. Both stay on @cpu. */
FIXTURE(cgroup) {
	int cpu, other_cpu;
	struct cgroup cgroup;
	struct peer peer;
	struct bounds bounds;
	struct rivals rivals;
	struct perf_event_attr faults;
};

FIXTURE_SETUP(cgroup)
{
	self->cpu = allowed_cpu(0);
	self->other_cpu = allowed_cpu(1);
	self->faults = software_attr(PERF_COUNT_SW_PAGE_FAULTS);
	ASSERT_EQ(0, pin_to_cpu(0, self->cpu));
	if (cgroup_create(&self->cgroup, NULL))
		SKIP(return, "cannot count a cgroup: %s", strerror(errno));
	ASSERT_EQ(0, peer_start(&self->peer));
}

FIXTURE_TEARDOWN(cgroup)
{
	peer_stop(&self->peer);
	EXPECT_EQ(0, cgroup_destroy(&self->cgroup));
}

/* @fd is a software event, which runs whenever it is enabled. */
static void expect_times(struct __test_metadata *_metadata, int fd, struct bounds *bounds)
{
	struct reading r;

	ASSERT_EQ(0, read_event(fd, &r));
	EXPECT_BOUNDED(r.enabled, bounds);
	EXPECT_EQ(r.enabled, r.running);
}

/* Each enable is of the CPU's first cgroup event, and each disable of its last. */
TEST_F_TIMEOUT(cgroup, first_and_last_event, TIMEOUT)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_DUMMY);
	int fd;

	/* This one keeps the CPU's context active throughout. */
	ASSERT_LE(0, perf_open(&attr, -1, self->cpu, -1, 0));
	ASSERT_EQ(0, cgroup_enter(&self->cgroup, 0));
	self->faults.disabled = 1;
	fd = cgroup_open_event(&self->cgroup, &self->faults, self->cpu, -1);
	ASSERT_LE(0, fd);

	for (int i = 0; i < 2; i++) {
		bounds_start(&self->bounds);
		ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
		bounds_include(&self->bounds, work_for(STRETCH));
		expect_times(_metadata, fd, &self->bounds);

		bounds_exclude(&self->bounds, peer_work(&self->peer, STRETCH));
		expect_times(_metadata, fd, &self->bounds);

		ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
		bounds_stop(&self->bounds);
		work_for(STRETCH);
		peer_work(&self->peer, STRETCH);
		expect_times(_metadata, fd, &self->bounds);
	}
}

/* The clock must not be left running by the last event for the next to find. */
TEST_F_TIMEOUT(cgroup, left_while_unwatched, TIMEOUT)
{
	int fd;

	ASSERT_EQ(0, cgroup_enter(&self->cgroup, 0));
	bounds_start(&self->bounds);
	fd = cgroup_open_event(&self->cgroup, &self->faults, self->cpu, -1);
	ASSERT_LE(0, fd);
	bounds_include(&self->bounds, work_for(STRETCH));
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	bounds_stop(&self->bounds);

	ASSERT_EQ(0, cgroup_leave(&self->cgroup, 0));
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	work_for(bounds_most(&self->bounds));
	expect_times(_metadata, fd, &self->bounds);
}

TEST_F_TIMEOUT(cgroup, member_with_task_event, TIMEOUT)
{
	int fd;

	ASSERT_EQ(0, cgroup_enter(&self->cgroup, 0));
	ASSERT_EQ(0, cgroup_enter(&self->cgroup, self->peer.pid));
	bounds_start(&self->bounds);
	fd = cgroup_open_event(&self->cgroup, &self->faults, self->cpu, -1);
	ASSERT_LE(0, fd);
	ASSERT_LE(0, perf_open(&self->faults, self->peer.pid, -1, -1, 0));

	for (int i = 0; i < 10; i++) {
		bounds_include(&self->bounds, work_for(MSEC));
		bounds_include(&self->bounds, peer_work(&self->peer, MSEC));
	}
	expect_times(_metadata, fd, &self->bounds);
}

TEST_F_TIMEOUT(cgroup, member_with_pinned_event, TIMEOUT)
{
	struct reading before, after;
	__u64 worked;
	int fd;

	ASSERT_EQ(0, cgroup_enter(&self->cgroup, 0));
	bounds_start(&self->bounds);
	fd = cgroup_open_event(&self->cgroup, &self->faults, self->cpu, -1);
	ASSERT_LE(0, fd);
	ASSERT_LE(0, perf_open(&self->faults, 0, -1, -1, 0));

	self->faults.pinned = 1;
	for (int i = 0; i < 5; i++) {
		ASSERT_LE(0, perf_open(&self->faults, 0, -1, -1, 0));
		ASSERT_EQ(0, read_event(fd, &before));
		worked = work_for(MSEC);
		ASSERT_EQ(0, read_event(fd, &after));
		EXPECT_GE(after.enabled - before.enabled, worked - worked / 512);
		bounds_include(&self->bounds, worked);
	}
	expect_times(_metadata, fd, &self->bounds);
}

/* The CPU's first event is for a cgroup that has no tasks. */
TEST_F_TIMEOUT(cgroup, idle_cgroup_first, TIMEOUT)
{
	int idle, fd;

	idle = cgroup_open_event(&self->cgroup, &self->faults, self->cpu, -1);
	ASSERT_LE(0, idle);
	self->faults.disabled = 1;
	fd = perf_open(&self->faults, -1, self->cpu, -1, 0);
	ASSERT_LE(0, fd);

	expect_times(_metadata, idle, &self->bounds);
	bounds_start(&self->bounds);
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	ASSERT_EQ(0, fault_pages(100));
	bounds_include(&self->bounds, work_for(STRETCH));
	expect_times(_metadata, fd, &self->bounds);
	EXPECT_LE(100, read_count(fd));
	EXPECT_EQ(0, read_count(idle));
}

/* The event is off the PMU, so nothing that the read does runs on the event's CPU. */
TEST_F_TIMEOUT(cgroup, read_from_another_cpu, TIMEOUT)
{
	struct perf_event_attr attr = hardware_attr(self->cpu);
	struct reading before, r, after;
	static struct remote remote;
	int fd;

	if (self->other_cpu < 0)
		SKIP(return, "needs two CPUs");
	if (!have_hardware(self->cpu))
		SKIP(return, "cannot count a CPU's cycles: %s", strerror(errno));
	ASSERT_EQ(0, remote_start(&remote, self->other_cpu));
	ASSERT_EQ(0, cgroup_enter(&self->cgroup, 0));
	ASSERT_EQ(0, pmu_fill(&self->rivals, self->cpu));
	fd = cgroup_open_event(&self->cgroup, &attr, self->cpu, -1);
	ASSERT_LE(0, fd);
	peer_work(&self->peer, MSEC);

	for (int i = 0; i < 5; i++) {
		ASSERT_EQ(0, read_event(fd, &before));
		ASSERT_EQ(0, remote_read(&remote, read_event, fd, &r));
		ASSERT_EQ(0, read_event(fd, &after));
		EXPECT_LT(before.enabled, r.enabled);
		EXPECT_TRUE(times_between("remote read", &before, &r, &after));
	}
}

/* A CPU-wide event follows the wall clock, however often cgroups are switched. */
TEST_F_TIMEOUT(cgroup, switches_take_no_time_away, TIMEOUT)
{
	__u64 start;
	int fd;

	ASSERT_EQ(0, cgroup_enter(&self->cgroup, 0));
	ASSERT_LE(0, cgroup_open_event(&self->cgroup, &self->faults, self->cpu, -1));
	peer_work(&self->peer, 0);
	bounds_start(&self->bounds);
	fd = perf_open(&self->faults, -1, self->cpu, -1, 0);
	ASSERT_LE(0, fd);

	start = wall_ns();
	for (int i = 0; i < 500; i++)
		peer_work(&self->peer, 0);
	bounds_include(&self->bounds, wall_ns() - start);
	expect_times(_metadata, fd, &self->bounds);
}

/* As "perf stat --bpf-counters" reads: at a cgroup switch, with no rotation to help. */
TEST_F_TIMEOUT(cgroup, bpf_at_switch_never_scheduled, TIMEOUT)
{
	struct perf_event_attr attr = hardware_attr(self->cpu);
	struct reading before, after;
	struct bpf_reader reader;
	struct bpf_result result;
	int fd, switches;
	__u64 runs = 0;

	if (!have_hardware(self->cpu))
		SKIP(return, "cannot count a CPU's cycles: %s", strerror(errno));
	if (!have_bpf())
		SKIP(return, "cannot run BPF tracing programs: %s", strerror(errno));
	ASSERT_EQ(0, bpf_reader_load(&reader, BPF_PROG_TYPE_PERF_EVENT));
	ASSERT_EQ(0, cgroup_enter(&self->cgroup, 0));
	ASSERT_EQ(0, pmu_fill(&self->rivals, self->cpu));

	bounds_start(&self->bounds);
	fd = perf_open(&attr, -1, self->cpu, -1, 0);
	ASSERT_LE(0, fd);
	ASSERT_EQ(0, bpf_reader_set(&reader, fd));

	attr = software_attr(PERF_COUNT_SW_CGROUP_SWITCHES);
	attr.sample_period = 1;
	switches = perf_open(&attr, -1, self->cpu, -1, 0);
	ASSERT_LE(0, switches);
	ASSERT_EQ(0, ioctl(switches, PERF_EVENT_IOC_SET_BPF, reader.program));

	for (int i = 0; i < 5; i++) {
		ASSERT_EQ(0, read_event(fd, &before));
		bounds_include(&self->bounds, peer_work(&self->peer, STRETCH));

		/* Keep the program from writing the result while it is copied. */
		ASSERT_EQ(0, ioctl(switches, PERF_EVENT_IOC_DISABLE, 0));
		ASSERT_EQ(0, bpf_reader_result(&reader, &result));
		ASSERT_EQ(0, ioctl(switches, PERF_EVENT_IOC_ENABLE, 0));
		ASSERT_EQ(0, read_event(fd, &after));

		EXPECT_LE(runs + 2, result.runs);
		runs = result.runs;
		EXPECT_EQ(0, result.error);
		EXPECT_BOUNDED(result.value.enabled, &self->bounds);
		EXPECT_EQ(0, result.value.running);
		EXPECT_EQ(0, result.value.count);
		EXPECT_TRUE(times_between("BPF", &before, &result.value, &after));
	}
}

/* Last, because a kernel that fails it is left with a PMU that does not count. */
TEST_F_TIMEOUT(cgroup, pinned_event_fails_at_switch, TIMEOUT)
{
	struct perf_event_attr attr = hardware_attr(self->cpu);
	long long count;
	int fd;

	if (!have_hardware(self->cpu))
		SKIP(return, "cannot count a CPU's cycles: %s", strerror(errno));
	ASSERT_EQ(0, cgroup_enter(&self->cgroup, self->peer.pid));
	ASSERT_EQ(0, pmu_fill(&self->rivals, self->cpu));
	attr.pinned = 1;
	fd = cgroup_open_event(&self->cgroup, &attr, self->cpu, -1);
	ASSERT_LE(0, fd);

	ASSERT_NE(0, peer_work(&self->peer, MSEC));
	ASSERT_EQ(-1, read_count(fd));
	ASSERT_EQ(ENODATA, errno);

	count = read_count(self->rivals.fd[0]);
	work_for(MSEC);
	EXPECT_LT(count, read_count(self->rivals.fd[0]));
}

TEST_HARNESS_MAIN
