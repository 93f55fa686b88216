// SPDX-License-Identifier: GPL-2.0
/* The times in the mapped page, where time_matrix_test does not look. */
#include <signal.h>

#include "../kselftest_harness.h"
#include "lib/cgroup.h"
#include "lib/sources.h"
#include "lib/times.h"

#define TIMEOUT		120

FIXTURE(page) {
	int cpu;
	struct peer peer;
	struct perf_event_attr attr;
};

FIXTURE_VARIANT(page) {
	bool hardware;
};

FIXTURE_VARIANT_ADD(page, software) { .hardware = false };
FIXTURE_VARIANT_ADD(page, hardware) { .hardware = true };

FIXTURE_SETUP(page)
{
	self->cpu = allowed_cpu(0);
	ASSERT_EQ(0, pin_to_cpu(0, self->cpu));
	if (variant->hardware)
		self->attr = hardware_attr(self->cpu);
	else
		self->attr = software_attr(PERF_COUNT_SW_PAGE_FAULTS);

	if (!can_open(self->attr, 0, -1))
		SKIP(return, "cannot open the event: %s", strerror(errno));
	ASSERT_EQ(0, peer_start(&self->peer));
}

FIXTURE_TEARDOWN(page)
{
	peer_stop(&self->peer);
}

/* For an event whose times stand still, the page has what read(2) has. */
static void expect_exact(struct __test_metadata *_metadata, int fd,
			 struct perf_event_mmap_page *page, __u64 at_least)
{
	struct reading before, written, after;

	ASSERT_EQ(0, read_event(fd, &before));
	written = read_page(page).written;
	ASSERT_EQ(0, read_event(fd, &after));

	EXPECT_TRUE(times_between("page", &before, &written, &after));
	EXPECT_GE(written.enabled, at_least - at_least / 512);
	EXPECT_GE(written.count, before.count);
	EXPECT_LE(written.count, after.count);
}

TEST_F_TIMEOUT(page, disabled_while_counting, TIMEOUT)
{
	int fd = perf_open(&self->attr, 0, -1, -1, 0);
	struct perf_event_mmap_page *page = ring_map(fd, 0);
	__u64 worked;

	ASSERT_NE(NULL, page);
	worked = work_for(STRETCH);
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	expect_exact(_metadata, fd, page, worked);

	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_RESET, 0));
	expect_exact(_metadata, fd, page, worked);
}

TEST_F_TIMEOUT(page, sibling_of_disabled_leader, TIMEOUT)
{
	int leader = perf_open(&self->attr, 0, -1, -1, 0);
	int fd = perf_open(&self->attr, 0, -1, leader, 0);
	struct perf_event_mmap_page *page = ring_map(fd, 0);
	__u64 worked;

	ASSERT_LE(0, leader);
	ASSERT_NE(NULL, page);
	worked = work_for(STRETCH);
	ASSERT_EQ(0, ioctl(leader, PERF_EVENT_IOC_DISABLE, 0));
	expect_exact(_metadata, fd, page, worked);
}

TEST_F_TIMEOUT(page, task_asleep, TIMEOUT)
{
	int fd = perf_open(&self->attr, self->peer.pid, -1, -1, 0);
	struct perf_event_mmap_page *page = ring_map(fd, 0);

	ASSERT_NE(NULL, page);
	expect_exact(_metadata, fd, page, peer_work(&self->peer, STRETCH));
}

TEST_F_TIMEOUT(page, task_exited, TIMEOUT)
{
	int fd = perf_open(&self->attr, self->peer.pid, -1, -1, 0);
	struct perf_event_mmap_page *page = ring_map(fd, 0);
	__u64 worked;

	ASSERT_NE(NULL, page);
	worked = peer_work(&self->peer, STRETCH);
	peer_stop(&self->peer);
	expect_exact(_metadata, fd, page, worked);
}

/* Programs map a disabled event to learn the rate of the cycle counter. */
TEST_F_TIMEOUT(page, disabled_event_keeps_cap_user_time, TIMEOUT)
{
	struct perf_event_mmap_page *page = ring_map(perf_open(&self->attr, 0, -1, -1, 0), 0);

	ASSERT_NE(NULL, page);
	if (!read_page(page).has_age)
		SKIP(return, "the machine has no cap_user_time");

	self->attr.disabled = 1;
	page = ring_map(perf_open(&self->attr, self->peer.pid, -1, -1, 0), 0);
	ASSERT_NE(NULL, page);
	EXPECT_TRUE(read_page(page).has_age);
}

/* Each kind of event has its own driver, which may or may not write the page. */
FIXTURE(any_event) {
	int cpu, other_cpu;
	struct cgroup cgroup;
	struct perf_event_attr attr;
};

FIXTURE_VARIANT(any_event) {
	enum source source;
	__u64 period;
};

FIXTURE_VARIANT_ADD(any_event, faults) { FAULT };
FIXTURE_VARIANT_ADD(any_event, tracepoint) { TRACE };
FIXTURE_VARIANT_ADD(any_event, breakpoint) { BREAKPOINT };
FIXTURE_VARIANT_ADD(any_event, clock) { CPU_CLOCK };
FIXTURE_VARIANT_ADD(any_event, cycles) { CYCLES };
FIXTURE_VARIANT_ADD(any_event, sampled_cycles) { CYCLES, 1 << 30 };

FIXTURE_SETUP(any_event)
{
	self->cpu = allowed_cpu(0);
	self->other_cpu = allowed_cpu(1);
	ASSERT_EQ(0, pin_to_cpu(0, self->cpu));
	self->attr = source_counter_attr(variant->source);
	self->attr.sample_period = variant->period;
	if (self->other_cpu < 0 || !can_open(self->attr, 0, self->cpu))
		SKIP(return, "needs two CPUs and the event");
}

FIXTURE_TEARDOWN(any_event)
{
	EXPECT_EQ(0, cgroup_destroy(&self->cgroup));
}

/* Sleep on each of two CPUs. Wherever the page invites extrapolation, that must be right. */
static void expect_no_wrong_invitation(struct __test_metadata *_metadata, int fd,
				       int cpu, int other_cpu)
{
	struct perf_event_mmap_page *page = ring_map(fd, 0);
	struct reading before, after;
	struct page_reading r;

	ASSERT_NE(NULL, page);
	for (int i = 0; i < 6; i++) {
		ASSERT_EQ(0, pin_to_cpu(0, i % 3 == 2 ? other_cpu : cpu));
		usleep(5000);
		ASSERT_EQ(0, read_event(fd, &before));
		r = read_page(page);
		ASSERT_EQ(0, read_event(fd, &after));
		if (r.has_age)
			EXPECT_TRUE(page_extrapolates(&before, &r, &after));
	}
}

TEST_F_TIMEOUT(any_event, bound_to_a_cpu, TIMEOUT)
{
	int fd = perf_open(&self->attr, 0, self->cpu, -1, 0);

	expect_no_wrong_invitation(_metadata, fd, self->cpu, self->other_cpu);
}

TEST_F_TIMEOUT(any_event, mapped_from_another_cpu, TIMEOUT)
{
	int fd = perf_open(&self->attr, 0, self->cpu, -1, 0);

	ASSERT_EQ(0, pin_to_cpu(0, self->other_cpu));
	expect_no_wrong_invitation(_metadata, fd, self->other_cpu, self->cpu);
}

TEST_F_TIMEOUT(any_event, of_a_cgroup, TIMEOUT)
{
	if (cgroup_create(&self->cgroup, NULL))
		SKIP(return, "cannot count a cgroup: %s", strerror(errno));
	ASSERT_EQ(0, cgroup_enter(&self->cgroup, 0));
	expect_no_wrong_invitation(_metadata,
				   cgroup_open_event(&self->cgroup, &self->attr, self->cpu, -1),
				   self->cpu, self->other_cpu);
}

/* A task that reads its own hardware counter, and sleeps now and then */
FIXTURE(self_monitoring) {
	int cpu, other_cpu;
	struct rivals rivals;
	struct perf_event_attr attr;
};

FIXTURE_SETUP(self_monitoring)
{
	self->cpu = allowed_cpu(0);
	self->other_cpu = allowed_cpu(1);
	self->attr = hardware_attr(self->cpu);
	ASSERT_EQ(0, pin_to_cpu(0, self->cpu));
	if (!have_hardware(self->cpu))
		SKIP(return, "cannot count a CPU's cycles: %s", strerror(errno));
}

FIXTURE_TEARDOWN(self_monitoring)
{
	rivals_close(&self->rivals);
}

static void expect_sleeps_left_out(struct __test_metadata *_metadata, int fd)
{
	struct perf_event_mmap_page *page = ring_map(fd, 0);
	struct reading before, after;
	struct page_reading r;

	ASSERT_NE(NULL, page);
	if (!read_page(page).has_age)
		SKIP(return, "cannot extrapolate without cap_user_time");

	for (int i = 0; i < 3; i++) {
		usleep(5000);
		work_for(MSEC);
		ASSERT_EQ(0, read_event(fd, &before));
		r = read_page(page);
		ASSERT_EQ(0, read_event(fd, &after));
		EXPECT_TRUE(page_extrapolates(&before, &r, &after));
	}
}

TEST_F_TIMEOUT(self_monitoring, counting, TIMEOUT)
{
	expect_sleeps_left_out(_metadata, perf_open(&self->attr, 0, -1, -1, 0));
}

TEST_F_TIMEOUT(self_monitoring, sibling_of_group_that_never_fits, TIMEOUT)
{
	int leader;

	ASSERT_EQ(0, pmu_fill(&self->rivals, self->cpu));
	leader = perf_open(&self->attr, 0, -1, -1, 0);
	ASSERT_LE(0, leader);
	expect_sleeps_left_out(_metadata, perf_open(&self->attr, 0, -1, leader, 0));
}

/* The event can count on @there and not on @here. Its page invites extrapolation only there. */
static void expect_left_behind(struct __test_metadata *_metadata, int fd, int here, int there)
{
	struct perf_event_mmap_page *page = ring_map(fd, 0);

	ASSERT_NE(NULL, page);
	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(0, pin_to_cpu(0, here));
		usleep(5000);
		EXPECT_FALSE(read_page(page).has_age);

		ASSERT_EQ(0, pin_to_cpu(0, there));
		if (i)
			EXPECT_TRUE(read_page(page).has_age);
		expect_sleeps_left_out(_metadata, fd);
		if (_metadata->exit_code)
			return;
	}
}

TEST_F_TIMEOUT(self_monitoring, bound_to_another_cpu, TIMEOUT)
{
	if (self->other_cpu < 0)
		SKIP(return, "needs two CPUs");
	self->attr = hardware_attr(self->other_cpu);
	expect_left_behind(_metadata, perf_open(&self->attr, 0, self->other_cpu, -1, 0),
			   self->cpu, self->other_cpu);
}

/* It is off the PMU on both CPUs, so no pmu::del() writes its page. */
TEST_F_TIMEOUT(self_monitoring, bound_to_a_full_pmu, TIMEOUT)
{
	if (self->other_cpu < 0)
		SKIP(return, "needs two CPUs");
	ASSERT_EQ(0, pmu_fill(&self->rivals, self->other_cpu));
	self->attr = hardware_attr(self->other_cpu);
	expect_left_behind(_metadata, perf_open(&self->attr, 0, self->other_cpu, -1, 0),
			   self->cpu, self->other_cpu);
}

TEST_F_TIMEOUT(self_monitoring, software_sibling_bound_to_a_full_pmu, TIMEOUT)
{
	struct perf_event_attr faults = software_attr(PERF_COUNT_SW_PAGE_FAULTS);
	int leader;

	if (self->other_cpu < 0)
		SKIP(return, "needs two CPUs");
	ASSERT_EQ(0, pmu_fill(&self->rivals, self->other_cpu));
	self->attr = hardware_attr(self->other_cpu);
	leader = perf_open(&self->attr, 0, self->other_cpu, -1, 0);
	ASSERT_LE(0, leader);
	expect_left_behind(_metadata, perf_open(&faults, 0, self->other_cpu, leader, 0),
			   self->cpu, self->other_cpu);
}

/* No scheduling of the sibling can write its page here. */
TEST_F_TIMEOUT(self_monitoring, promoted_on_another_cpu, TIMEOUT)
{
	struct perf_event_mmap_page *page;
	int leader, fd;

	if (self->other_cpu < 0)
		SKIP(return, "needs two CPUs");
	self->attr = hardware_attr(self->other_cpu);
	self->attr.disabled = 1;
	leader = perf_open(&self->attr, 0, self->other_cpu, -1, 0);
	ASSERT_LE(0, leader);
	self->attr.disabled = 0;
	fd = perf_open(&self->attr, 0, self->other_cpu, leader, 0);
	page = ring_map(fd, 0);
	ASSERT_NE(NULL, page);

	work_for(STRETCH);
	close(leader);
	EXPECT_FALSE(read_page(page).has_age);
	expect_left_behind(_metadata, fd, self->cpu, self->other_cpu);
}

/*
 * With inherit_stat a copy of the event holds the times of one task, whichever
 * has it. The parent stops by way of idle and the child by way of the parent,
 * so the two trade copies while the parent's has a stretch to account for.
 */
static void trade_copies(struct __test_metadata *_metadata, int cpu, int other)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_DUMMY);
	struct perf_event_mmap_page *page;
	__u64 each = 10 * STRETCH, one;
	struct reading both;
	int fd, done[2];
	pid_t child;
	char byte;

	attr.exclude_kernel = 1;
	attr.inherit = 1;
	attr.inherit_stat = 1;
	fd = perf_open(&attr, 0, other, -1, 0);
	if (fd < 0)
		SKIP(return, "cannot open the event: %s", strerror(errno));
	page = ring_map(fd, 1);
	ASSERT_NE(NULL, page);
	ASSERT_EQ(0, pipe(done));

	child = fork();
	ASSERT_LE(0, child);
	if (!child) {
		usleep(100000);
		work_for(each);
		if (write(done[1], "", 1) == 1)
			pause();
		_exit(1);
	}
	usleep(10000);
	work_for(each);
	EXPECT_EQ(1, read(done[0], &byte, 1));

	/* This has the page written, and leaves the times alone. */
	EXPECT_EQ(0, ioctl(fd, PERF_EVENT_IOC_RESET, 0));
	one = read_page(page).written.enabled;
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	ASSERT_EQ(0, read_event(fd, &both));
	EXPECT_GE(one, each - each / 512);
	EXPECT_GE(both.enabled - one, each - each / 512);
	ring_unmap(page);
	close(fd);
}

/* Any other task that runs in between prevents the trade, so offer several. */
TEST(inherit_stat_keeps_tasks_apart)
{
	int cpu = allowed_cpu(0), other = allowed_cpu(1);

	if (other < 0)
		SKIP(return, "needs two CPUs");
	ASSERT_EQ(0, pin_to_cpu(0, cpu));
	for (int i = 0; i < 5 && !_metadata->exit_code; i++)
		trade_copies(_metadata, cpu, other);
}

/* The event names no CPU, but its PMU is that of other cores. */
TEST(on_another_kind_of_core)
{
	int cpu = allowed_cpu(0), other;
	struct perf_event_attr attr;

	for (int n = 1; (other = allowed_cpu(n)) >= 0; n++) {
		if (core_pmu_type(other) != core_pmu_type(cpu))
			break;
	}
	if (other < 0 || !have_hardware(other))
		SKIP(return, "needs two kinds of core, with PMUs");

	attr = hardware_attr(other);
	expect_left_behind(_metadata, perf_open(&attr, 0, -1, -1, 0), cpu, other);
}

TEST_HARNESS_MAIN
