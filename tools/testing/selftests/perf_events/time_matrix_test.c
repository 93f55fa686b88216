// SPDX-License-Identifier: GPL-2.0
/*
 * The times of a hardware event that is not on the PMU: every target, in every
 * such state, by every read path.
 *
 * The test is its own workload. Each case puts a group in the state, then takes
 * a reading at once, after some work, and after another task has had the CPU.
 * Each reading must lie between two by read(2), and those within what lib/times.h
 * knows of the past.
 */
#include "../kselftest_harness.h"
#include "lib/bpf_reader.h"
#include "lib/cgroup.h"
#include "lib/hardware.h"
#include "lib/remote_reader.h"
#include "lib/times.h"

#define TIMEOUT		120
#define RING_PAGES	4

enum target { CPU, TASK, TASK_ON_CPU, INHERITED, CGROUP, NESTED_CGROUP };

enum state {
	NEVER_SCHEDULED, ROTATED_OUT, JUST_OPENED, JUST_ENABLED,
	DISABLED, LEADER_DISABLED, PINNED_IN_ERROR,
};

FIXTURE(matrix) {
	enum target target;
	enum state state;
	int cpu, other_cpu;
	struct cgroup outer, inner;
	struct peer outsider;		/* on @cpu, but in no target save CPU */
	struct rivals rivals;
	struct remote remote;
	struct bpf_reader bpf;

	int leader, sibling;		/* hardware */
	int single, group;		/* sample page faults, in either read format */
	int subject;			/* the hardware event to look at */
	struct perf_event_mmap_page *page, *single_ring, *group_ring;
	bool map_subject;

	struct bounds enabled;		/* of all the tasks in the target */
	struct bounds own;		/* leaving out children */
	struct bounds running;
	struct reading last;
};

FIXTURE_VARIANT(matrix) {
	enum target target;
	enum state state;
};

FIXTURE_VARIANT_ADD(matrix, cpu_never_scheduled) { CPU, NEVER_SCHEDULED };
FIXTURE_VARIANT_ADD(matrix, cpu_rotated_out) { CPU, ROTATED_OUT };
FIXTURE_VARIANT_ADD(matrix, cpu_just_opened) { CPU, JUST_OPENED };
FIXTURE_VARIANT_ADD(matrix, cpu_just_enabled) { CPU, JUST_ENABLED };
FIXTURE_VARIANT_ADD(matrix, cpu_disabled) { CPU, DISABLED };
FIXTURE_VARIANT_ADD(matrix, cpu_leader_disabled) { CPU, LEADER_DISABLED };
FIXTURE_VARIANT_ADD(matrix, cpu_pinned_in_error) { CPU, PINNED_IN_ERROR };

FIXTURE_VARIANT_ADD(matrix, task_never_scheduled) { TASK, NEVER_SCHEDULED };
FIXTURE_VARIANT_ADD(matrix, task_rotated_out) { TASK, ROTATED_OUT };
FIXTURE_VARIANT_ADD(matrix, task_just_opened) { TASK, JUST_OPENED };
FIXTURE_VARIANT_ADD(matrix, task_just_enabled) { TASK, JUST_ENABLED };
FIXTURE_VARIANT_ADD(matrix, task_disabled) { TASK, DISABLED };
FIXTURE_VARIANT_ADD(matrix, task_leader_disabled) { TASK, LEADER_DISABLED };
FIXTURE_VARIANT_ADD(matrix, task_pinned_in_error) { TASK, PINNED_IN_ERROR };

FIXTURE_VARIANT_ADD(matrix, task_on_cpu_never_scheduled) { TASK_ON_CPU, NEVER_SCHEDULED };
FIXTURE_VARIANT_ADD(matrix, task_on_cpu_rotated_out) { TASK_ON_CPU, ROTATED_OUT };
FIXTURE_VARIANT_ADD(matrix, task_on_cpu_just_opened) { TASK_ON_CPU, JUST_OPENED };
FIXTURE_VARIANT_ADD(matrix, task_on_cpu_just_enabled) { TASK_ON_CPU, JUST_ENABLED };
FIXTURE_VARIANT_ADD(matrix, task_on_cpu_disabled) { TASK_ON_CPU, DISABLED };
FIXTURE_VARIANT_ADD(matrix, task_on_cpu_leader_disabled) { TASK_ON_CPU, LEADER_DISABLED };
FIXTURE_VARIANT_ADD(matrix, task_on_cpu_pinned_in_error) { TASK_ON_CPU, PINNED_IN_ERROR };

FIXTURE_VARIANT_ADD(matrix, inherited_never_scheduled) { INHERITED, NEVER_SCHEDULED };
FIXTURE_VARIANT_ADD(matrix, inherited_rotated_out) { INHERITED, ROTATED_OUT };
FIXTURE_VARIANT_ADD(matrix, inherited_just_opened) { INHERITED, JUST_OPENED };
FIXTURE_VARIANT_ADD(matrix, inherited_just_enabled) { INHERITED, JUST_ENABLED };
FIXTURE_VARIANT_ADD(matrix, inherited_disabled) { INHERITED, DISABLED };
FIXTURE_VARIANT_ADD(matrix, inherited_leader_disabled) { INHERITED, LEADER_DISABLED };
FIXTURE_VARIANT_ADD(matrix, inherited_pinned_in_error) { INHERITED, PINNED_IN_ERROR };

FIXTURE_VARIANT_ADD(matrix, cgroup_never_scheduled) { CGROUP, NEVER_SCHEDULED };
FIXTURE_VARIANT_ADD(matrix, cgroup_rotated_out) { CGROUP, ROTATED_OUT };
FIXTURE_VARIANT_ADD(matrix, cgroup_just_opened) { CGROUP, JUST_OPENED };
FIXTURE_VARIANT_ADD(matrix, cgroup_just_enabled) { CGROUP, JUST_ENABLED };
FIXTURE_VARIANT_ADD(matrix, cgroup_disabled) { CGROUP, DISABLED };
FIXTURE_VARIANT_ADD(matrix, cgroup_leader_disabled) { CGROUP, LEADER_DISABLED };
FIXTURE_VARIANT_ADD(matrix, cgroup_pinned_in_error) { CGROUP, PINNED_IN_ERROR };

FIXTURE_VARIANT_ADD(matrix, nested_cgroup_never_scheduled) { NESTED_CGROUP, NEVER_SCHEDULED };
FIXTURE_VARIANT_ADD(matrix, nested_cgroup_rotated_out) { NESTED_CGROUP, ROTATED_OUT };
FIXTURE_VARIANT_ADD(matrix, nested_cgroup_just_opened) { NESTED_CGROUP, JUST_OPENED };
FIXTURE_VARIANT_ADD(matrix, nested_cgroup_just_enabled) { NESTED_CGROUP, JUST_ENABLED };
FIXTURE_VARIANT_ADD(matrix, nested_cgroup_disabled) { NESTED_CGROUP, DISABLED };
FIXTURE_VARIANT_ADD(matrix, nested_cgroup_leader_disabled) { NESTED_CGROUP, LEADER_DISABLED };
FIXTURE_VARIANT_ADD(matrix, nested_cgroup_pinned_in_error) { NESTED_CGROUP, PINNED_IN_ERROR };

/* The first two parameters of a test, which its helpers take too */
#define TEST_ARGS	struct __test_metadata *_metadata, struct _test_data_matrix *self

static bool in_cgroup(enum target target)
{
	return target == CGROUP || target == NESTED_CGROUP;
}

FIXTURE_SETUP(matrix)
{
	self->target = variant->target;
	self->state = variant->state;
	self->cpu = allowed_cpu(0);
	self->other_cpu = allowed_cpu(1);
	if (self->other_cpu < 0)
		SKIP(return, "needs two CPUs");
	ASSERT_EQ(0, pin_to_cpu(0, self->cpu));
	if (!have_hardware(self->cpu))
		SKIP(return, "cannot count a CPU's cycles: %s", strerror(errno));
	if (in_cgroup(self->target) && cgroup_create(&self->outer, NULL))
		SKIP(return, "cannot count a cgroup: %s", strerror(errno));

	ASSERT_EQ(0, peer_start(&self->outsider));
	if (self->target == NESTED_CGROUP) {
		ASSERT_EQ(0, cgroup_create(&self->inner, &self->outer));
		ASSERT_EQ(0, cgroup_enter(&self->inner, 0));
	} else if (self->target == CGROUP) {
		ASSERT_EQ(0, cgroup_enter(&self->outer, 0));
	}
}

FIXTURE_TEARDOWN(matrix)
{
	peer_stop(&self->outsider);
	EXPECT_EQ(0, cgroup_destroy(&self->inner));
	EXPECT_EQ(0, cgroup_destroy(&self->outer));
}

static int open_member(TEST_ARGS, struct perf_event_attr attr, int leader)
{
	int fd;

	attr.inherit = self->target == INHERITED;
	if (in_cgroup(self->target))
		fd = cgroup_open_event(&self->outer, &attr, self->cpu, leader);
	else if (self->target == TASK)
		fd = perf_open(&attr, 0, -1, leader, 0);
	else	/* An inherited event can be mapped only if it names a CPU. */
		fd = perf_open(&attr, self->target == CPU ? -1 : 0, self->cpu, leader, 0);
	ASSERT_LE(0, fd)
		TH_LOG("%s", strerror(errno));
	return fd;
}

static void open_group(TEST_ARGS, bool disabled)
{
	struct perf_event_attr attr = hardware_attr(self->cpu);

	attr.disabled = disabled;
	attr.pinned = self->state == PINNED_IN_ERROR;
	self->leader = open_member(_metadata, self, attr, -1);
	self->subject = self->leader;
	if (self->state == LEADER_DISABLED) {
		self->sibling = open_member(_metadata, self, hardware_attr(self->cpu),
					    self->leader);
		self->subject = self->sibling;
	}

	attr = user_faults_attr();
	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_READ;
	attr.read_format = READ_GROUP;
	self->group = open_member(_metadata, self, attr, self->leader);
	attr.read_format = READ_TIMES;
	self->single = open_member(_metadata, self, attr, self->leader);

	if (self->map_subject) {
		self->page = ring_map(self->subject, 0);
		ASSERT_NE(NULL, self->page);
	}
}

static void time_starts(struct _test_data_matrix *self)
{
	bounds_start(&self->enabled);
	bounds_start(&self->own);
}

static void time_stops(struct _test_data_matrix *self)
{
	bounds_stop(&self->enabled);
	bounds_stop(&self->own);
	bounds_stop(&self->running);
}

static void enable(TEST_ARGS)
{
	time_starts(self);
	ASSERT_EQ(0, ioctl(self->leader, PERF_EVENT_IOC_ENABLE, 0));
}

static void disable(TEST_ARGS)
{
	ASSERT_EQ(0, ioctl(self->leader, PERF_EVENT_IOC_DISABLE, 0));
	time_stops(self);
}

static void fill_pmu(TEST_ARGS)
{
	ASSERT_EQ(0, rivals_ioctl(&self->rivals, PERF_EVENT_IOC_ENABLE));
	bounds_stop(&self->running);
}

static __u64 own_work(struct _test_data_matrix *self)
{
	__u64 ns = work_for(STRETCH);

	bounds_include(&self->enabled, ns);
	bounds_include(&self->own, ns);
	return ns;
}

/* Enable the group on a PMU that has room, and let it count. */
static void run_for_a_while(TEST_ARGS)
{
	ASSERT_EQ(0, rivals_ioctl(&self->rivals, PERF_EVENT_IOC_DISABLE));
	bounds_start(&self->running);
	enable(_metadata, self);
	bounds_include(&self->running, own_work(self));
}

/* Let the clocks that the target depends on stop and start. */
static void leave_cpu(TEST_ARGS)
{
	__u64 ns = peer_work(&self->outsider, STRETCH);
	struct peer child;

	ASSERT_NE(0, ns);
	if (self->target == CPU) {
		bounds_include(&self->enabled, ns);
		bounds_include(&self->own, ns);
	} else {
		bounds_exclude(&self->enabled, ns);
		bounds_exclude(&self->own, ns);
	}

	if (self->target == TASK_ON_CPU) {
		/* The enabled time is the task's, wherever it runs. */
		ASSERT_EQ(0, pin_to_cpu(0, self->other_cpu));
		own_work(self);
		ASSERT_EQ(0, pin_to_cpu(0, self->cpu));
	} else if (self->target == INHERITED) {
		ASSERT_EQ(0, peer_start(&child));
		ns = peer_work(&child, STRETCH);
		peer_stop(&child);
		bounds_include(&self->enabled, ns);
		bounds_exclude(&self->own, ns);
	}
}

/* Let the group count, then make it take turns. */
static void start_rotation(TEST_ARGS)
{
	bool task = self->target != CPU && !in_cgroup(self->target);

	run_for_a_while(_metadata, self);
	rivals_close(&self->rivals);
	ASSERT_EQ(0, pmu_crowd(&self->rivals, task ? 0 : -1, self->cpu));
}

static void enter_state(TEST_ARGS)
{
	/* These come first, so that they outrank a pinned subject. */
	ASSERT_EQ(0, pmu_fill(&self->rivals, self->cpu));

	if (self->state == JUST_OPENED) {
		leave_cpu(_metadata, self);
		time_starts(self);
		open_group(_metadata, self, false);
		return;
	}

	open_group(_metadata, self, true);
	switch (self->state) {
	case NEVER_SCHEDULED:
		enable(_metadata, self);
		own_work(self);
		leave_cpu(_metadata, self);
		break;
	case ROTATED_OUT:
		start_rotation(_metadata, self);
		break;
	case JUST_ENABLED:
		run_for_a_while(_metadata, self);
		disable(_metadata, self);
		fill_pmu(_metadata, self);
		leave_cpu(_metadata, self);
		own_work(self);
		enable(_metadata, self);
		break;
	case DISABLED:
	case LEADER_DISABLED:
		run_for_a_while(_metadata, self);
		fill_pmu(_metadata, self);
		own_work(self);
		disable(_metadata, self);
		break;
	default:
		run_for_a_while(_metadata, self);
		fill_pmu(_metadata, self);
		time_stops(self);
	}
}

static int read_as_group(int fd, struct reading *r)
{
	struct group_reading group;

	if (read_group(fd, &group))
		return -1;
	*r = (struct reading){ group.member[0].count, group.enabled, group.running };
	return 0;
}

/* The reading that the other paths are held against */
static struct reading reference(TEST_ARGS)
{
	struct reading r;

	/* An event in error cannot be read, but its group can. */
	ASSERT_EQ(0, self->state == PINNED_IN_ERROR ? read_as_group(self->group, &r) :
						      read_event(self->subject, &r));

	EXPECT_BOUNDED(r.enabled, &self->enabled);
	EXPECT_BOUNDED(r.running, &self->running);
	if (!r.running)
		EXPECT_EQ(0, r.count);
	EXPECT_TRUE(times_ordered("read", &self->last, &r));
	self->last = r;
	return r;
}

/* Judge a reading taken since @before. Was the event off the PMU all along? */
static bool settle(TEST_ARGS, const char *path, struct reading *before, struct reading *r)
{
	struct reading after = reference(_metadata, self);

	EXPECT_TRUE(times_between(path, before, r, &after));
	if (!self->enabled.since)
		EXPECT_EQ(before->enabled, after.enabled);
	return before->running == after.running;
}

/*
 * Every reading is judged. With rotation, more are taken until one has caught
 * the event off the PMU.
 */
static void observe(TEST_ARGS, bool (*path)(TEST_ARGS))
{
	if (self->state != ROTATED_OUT) {
		EXPECT_TRUE(path(_metadata, self));
		return;
	}

	while (!path(_metadata, self) && __test_passed(_metadata))
		own_work(self);
}

static void run_path(TEST_ARGS, bool (*path)(TEST_ARGS))
{
	enter_state(_metadata, self);
	observe(_metadata, self, path);
	own_work(self);
	observe(_metadata, self, path);
	leave_cpu(_metadata, self);
	own_work(self);
	observe(_metadata, self, path);
}

/* Some work comes first, so that a remote reader finds no recent local read. */
static bool by_syscall(TEST_ARGS, bool group, bool remote)
{
	int (*read)(int, struct reading *) = group ? read_as_group : read_event;
	int fd = group ? self->group : self->subject;
	struct reading before = reference(_metadata, self), r;
	int ret;

	if (remote) {
		own_work(self);
		ret = remote_read(&self->remote, read, fd, &r);
	} else {
		ret = read(fd, &r);
	}

	if (self->state == PINNED_IN_ERROR && !group) {
		EXPECT_EQ(-1, ret);
		EXPECT_EQ(ENODATA, errno);
		return true;
	}

	ASSERT_EQ(0, ret);
	EXPECT_BOUNDED(r.enabled, &self->enabled);
	return settle(_metadata, self, group ? "group read" : "read", &before, &r);
}

static bool by_read(TEST_ARGS)
{
	return by_syscall(_metadata, self, false, false) &&
	       by_syscall(_metadata, self, true, false);
}

static bool by_remote_read(TEST_ARGS)
{
	return by_syscall(_metadata, self, false, true);
}

static bool by_remote_group_read(TEST_ARGS)
{
	return by_syscall(_metadata, self, true, true);
}

/* read(2) and the group read, from the event's CPU and from another */
TEST_F_TIMEOUT(matrix, read, TIMEOUT)
{
	ASSERT_EQ(0, remote_start(&self->remote, self->other_cpu));
	run_path(_metadata, self, by_read);
	observe(_metadata, self, by_remote_read);
	observe(_metadata, self, by_remote_group_read);
}

static bool by_bpf(TEST_ARGS)
{
	struct reading before = reference(_metadata, self), r;

	if (self->target == INHERITED) {
		/* BPF cannot add up children, so it does not take the event. */
		EXPECT_EQ(-1, bpf_reader_set(&self->bpf, self->subject));
		EXPECT_EQ(EOPNOTSUPP, errno);
		return true;
	}

	ASSERT_EQ(0, bpf_reader_set(&self->bpf, self->subject));
	if (self->state == PINNED_IN_ERROR) {
		EXPECT_EQ(-1, bpf_reader_read(&self->bpf, &r));
		EXPECT_EQ(EBUSY, errno);
		return true;
	}

	ASSERT_EQ(0, bpf_reader_read(&self->bpf, &r));
	return settle(_metadata, self, "BPF", &before, &r);
}

TEST_F_TIMEOUT(matrix, bpf, TIMEOUT)
{
	if (!have_bpf())
		SKIP(return, "cannot run BPF tracing programs: %s", strerror(errno));
	ASSERT_EQ(0, bpf_reader_load(&self->bpf, BPF_PROG_TYPE_RAW_TRACEPOINT));
	run_path(_metadata, self, by_bpf);
}

static bool by_page(TEST_ARGS)
{
	struct reading before = reference(_metadata, self), after;
	struct page_reading page = read_page(self->page);

	if (!self->enabled.since)
		return settle(_metadata, self, "page", &before, &page.written);

	after = reference(_metadata, self);
	EXPECT_TRUE(times_ordered("page", &page.written, &after));
	if (page.has_age)
		EXPECT_TRUE(page_extrapolates(&before, &page, &after));
	return before.running == after.running;
}

TEST_F_TIMEOUT(matrix, page, TIMEOUT)
{
	self->map_subject = true;
	run_path(_metadata, self, by_page);

	if (__test_passed(_metadata) && self->enabled.since && !read_page(self->page).has_age)
		SKIP(return, "cannot extrapolate without cap_user_time");
}

/* The times in the caller's newest sample; they follow the same word in both formats. */
static bool newest_sample(struct perf_event_mmap_page *ring, struct reading *r)
{
	static struct record record;
	bool found = false;

	while (ring_next(ring, &record)) {
		__u32 *ids = (__u32 *)record.word;

		if (record.header.type == PERF_RECORD_SAMPLE && ids[1] == (__u32)gettid()) {
			memcpy(r, &record.word[1], sizeof(*r));
			found = true;
		}
	}
	return found;
}

static bool by_reference(TEST_ARGS)
{
	struct reading r = reference(_metadata, self);

	return settle(_metadata, self, "read", &r, &r);
}

/* Only a group on the PMU takes samples: the first must account for the time off it. */
TEST_F_TIMEOUT(matrix, sample, TIMEOUT)
{
	struct reading before, single, group, after, leader;

	run_path(_metadata, self, by_reference);
	self->single_ring = ring_map(self->single, RING_PAGES);
	self->group_ring = ring_map(self->group, RING_PAGES);
	ASSERT_NE(NULL, self->single_ring);
	ASSERT_NE(NULL, self->group_ring);

	/* Closing the rivals alone would not bring the group back at once. */
	disable(_metadata, self);
	rivals_close(&self->rivals);
	bounds_start(&self->running);
	enable(_metadata, self);

	ASSERT_EQ(0, read_event(self->single, &before));
	ASSERT_EQ(0, fault_pages(1));
	ASSERT_TRUE(newest_sample(self->single_ring, &single));
	ASSERT_TRUE(newest_sample(self->group_ring, &group));
	ASSERT_EQ(0, read_event(self->single, &after));
	ASSERT_EQ(0, read_event(self->leader, &leader));

	EXPECT_BOUNDED(single.enabled, &self->own);
	EXPECT_BOUNDED(group.enabled, &self->own);
	EXPECT_BOUNDED(single.running, &self->running);
	EXPECT_BOUNDED(group.running, &self->running);

	/* Only read(2) covers the children. */
	if (self->target == INHERITED)
		memset(&before, 0, sizeof(before));
	EXPECT_TRUE(times_between("sample", &before, &single, &after));
	EXPECT_TRUE(times_between("group sample", &before, &group, &leader));
}

TEST_HARNESS_MAIN
