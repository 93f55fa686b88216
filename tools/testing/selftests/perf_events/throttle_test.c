// SPDX-License-Identifier: GPL-2.0
/*
 * A throttle ends every storm, comes only when it is due, and shows in the
 * running time. See Documentation/userspace-api/perf/group-gating.rst.
 */
#include "../kselftest_harness.h"
#include "lib/bpf_reader.h"
#include "lib/gate.h"
#include "lib/user_page.h"

#define CPU		0
#define IDLE_CPU	1
#define ROUNDS		5
#define PATIENCE_NS	(60000 * MSEC)
#define TIMEOUT		100

static struct record record;

static struct perf_event_attr clock_sampler_attr(__u64 period)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_CPU_CLOCK);

	attr.sample_period = period;
	return attr;
}

FIXTURE(throttle) {};

FIXTURE_SETUP(throttle)
{
	if (!may_change_settings() || pin_to_cpu(0, IDLE_CPU) || pin_to_cpu(0, CPU))
		SKIP(return, "needs root, and CPUs 0 and 1");
}

FIXTURE_TEARDOWN_PARENT(throttle)
{
	EXPECT_EQ(0, settings_restore());
}

/* The storm begins inside each context switch, while the clock's PMU is still disabled. */
TEST_F_TIMEOUT(throttle, ends_a_storm_in_a_context_switch, TIMEOUT)
{
	struct perf_event_attr clock = software_attr(PERF_COUNT_SW_TASK_CLOCK);
	struct perf_event_attr cycles = hardware_attr(CPU);
	struct perf_event_mmap_page *ring;
	int leader, throttles = 0;

	if (!have_hardware(CPU))
		SKIP(return, "no hardware PMU");

	ASSERT_EQ(0, set_sample_rate(1000));
	cycles.sample_period = 100;
	cycles.disabled = 1;
	leader = perf_open(&cycles, 0, -1, -1, 0);
	ring = ring_map(leader, 16);
	ASSERT_NE(NULL, ring);
	ASSERT_LE(0, perf_open(&clock, 0, -1, leader, 0));
	ASSERT_LE(0, perf_open(&clock, 0, -1, -1, 0));
	ASSERT_EQ(0, ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));

	while (throttles < 20) {
		usleep(1000);
		throttles += ring_count(ring, PERF_RECORD_THROTTLE);
	}
}

/* A tenth of the limit, but three times a tick's allowance in each sleep */
static int open_slow_clock(struct perf_event_mmap_page **ring)
{
	struct perf_event_attr attr = clock_sampler_attr(2 * MSEC);
	int fd = set_sample_rate(5000) ?: perf_open(&attr, -1, IDLE_CPU, -1, 0);

	*ring = ring_map(fd, 16);
	return *ring ? fd : -1;
}

TEST_F_TIMEOUT(throttle, spares_a_group_on_an_idle_cpu, TIMEOUT)
{
	struct perf_event_attr attr = user_faults_attr();
	struct perf_event_mmap_page *ring;
	int leader = open_slow_clock(&ring);
	int faults = perf_open(&attr, -1, IDLE_CPU, leader, 0);

	ASSERT_LE(0, leader);
	ASSERT_EQ(0, pin_to_cpu(0, IDLE_CPU));
	ASSERT_EQ(0, fault_pages(1));

	for (int burst = 0; burst < 4; burst++) {
		long before;

		usleep(300000);
		before = read_count(faults);
		ASSERT_EQ(0, fault_pages(100));
		EXPECT_LE(100, read_count(faults) - before);
	}
	EXPECT_EQ(0, ring_count(ring, PERF_RECORD_THROTTLE));
}

TEST_F_TIMEOUT(throttle, spares_a_clock_on_an_idle_cpu, TIMEOUT)
{
	struct perf_event_mmap_page *ring;
	int fd = open_slow_clock(&ring);
	struct reading first, before, after, last;

	ASSERT_EQ(0, read_event(fd, &first));
	ASSERT_EQ(0, read_event(fd, &before));
	sleep(1);
	ASSERT_EQ(0, read_event(fd, &after));
	ASSERT_EQ(0, read_event(fd, &last));

	EXPECT_LE(after.enabled - before.enabled, last.count - first.count);
	EXPECT_EQ(last.enabled, last.running);
	EXPECT_EQ(0, ring_count(ring, PERF_RECORD_THROTTLE));
}

/* Each sample uses up the allowance of its tick. */
TEST_F_TIMEOUT(throttle, spares_an_event_that_keeps_to_the_limit, TIMEOUT)
{
	struct perf_event_attr attr = clock_sampler_attr(50 * MSEC);
	struct perf_event_mmap_page *ring;

	ASSERT_EQ(0, throttle_at_once());
	ring = ring_map(perf_open(&attr, -1, IDLE_CPU, -1, 0), 16);
	ASSERT_NE(NULL, ring);

	for (int samples = 0; samples < 10;) {
		usleep(10000);
		while (ring_next(ring, &record)) {
			ASSERT_EQ(PERF_RECORD_SAMPLE, record.header.type);
			samples++;
		}
	}
}

/* An idle CPU takes a few ticks a second of its own accord, and HZ is 100 at least. */
TEST_F_TIMEOUT(throttle, ends_on_an_idle_cpu, TIMEOUT)
{
	struct perf_event_attr attr = clock_sampler_attr(MSEC);
	struct perf_event_mmap_page *ring;
	int ends = 0;

	ASSERT_EQ(0, throttle_at_once());
	ring = ring_map(perf_open(&attr, -1, IDLE_CPU, -1, 0), 16);
	ASSERT_NE(NULL, ring);

	for (int naps = 0; naps < 50 && ends < 200; naps++) {
		usleep(100000);
		ends += ring_count(ring, PERF_RECORD_UNTHROTTLE);
	}
	EXPECT_LE(200, ends);
}

/* Each hit of this tracepoint counts nanoseconds, and so overflows many times. */
TEST_F_TIMEOUT(throttle, takes_only_the_samples_of_a_lone_tracepoint, TIMEOUT)
{
	long id = tracepoint_id("sched/sched_stat_runtime");
	struct perf_event_attr attr = event_attr(PERF_TYPE_TRACEPOINT, id);
	struct perf_event_mmap_page *ring;
	int fd, witness;
	struct reading r;
	long long seen;

	if (id < 0)
		SKIP(return, "no tracepoint sched_stat_runtime");

	ASSERT_EQ(0, throttle_at_once());
	attr.sample_period = 1;
	fd = perf_open(&attr, 0, -1, -1, 0);
	ring = ring_map(fd, 16);
	ASSERT_NE(NULL, ring);
	attr.sample_period = 0;
	witness = perf_open(&attr, 0, -1, -1, 0);

	spin(50 * MSEC);
	seen = read_count(witness);
	ASSERT_EQ(0, read_event(fd, &r));
	EXPECT_LT(0, ring_count(ring, PERF_RECORD_THROTTLE));
	EXPECT_LT(0, seen);
	EXPECT_LE(seen, r.count);
	EXPECT_EQ(r.enabled, r.running);
}

/* The best of several, since a virtual CPU may not run for all of its time */
static __u64 cycles_per_msec(void)
{
	struct perf_event_attr cycles = hardware_attr(CPU);
	__u64 best = 0;

	for (int i = 0; i < 30; i++) {
		int fd = perf_open(&cycles, 0, -1, -1, 0);
		struct reading r;

		if (!fault_pages(100) && !read_event(fd, &r) && r.count * MSEC > best * r.running)
			best = r.count * MSEC / r.running;
		close(fd);
	}
	return best;
}

/*
 * The group is on for about a millisecond in each tick. Scaling is an estimate,
 * and takes the tick and the overflow for time spent on faults: hence the margin.
 */
TEST_F_TIMEOUT(throttle, is_made_up_for_by_scaling, TIMEOUT)
{
	struct perf_event_attr attr = user_faults_attr();
	struct perf_event_attr cycles = hardware_attr(CPU);
	const long faults = 20000;
	struct reading r;
	int leader, fd;
	long scaled;

	if (!have_hardware(CPU))
		SKIP(return, "no hardware PMU");

	ASSERT_EQ(0, fault_pages(1000));
	cycles.sample_period = cycles_per_msec();
	ASSERT_EQ(0, throttle_at_once());
	cycles.disabled = 1;
	leader = perf_open(&cycles, 0, -1, -1, 0);
	fd = perf_open(&attr, 0, -1, leader, 0);

	ASSERT_EQ(0, ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	for (int done = 0; done < faults; done += 100)
		ASSERT_EQ(0, fault_pages(100));
	ASSERT_EQ(0, ioctl(leader, PERF_EVENT_IOC_DISABLE, 0));

	ASSERT_EQ(0, read_event(fd, &r));
	scaled = (double)r.count * r.enabled / r.running;
	TH_LOG("counted %llu of %ld, scaled to %ld", r.count, faults, scaled);
	EXPECT_LT(r.running, r.enabled);
	EXPECT_LT(faults / 2, scaled);
	EXPECT_GT(faults * 2, scaled);
}

/* A group that is throttled most of the time, and one member to look at */
enum member { LEADER, FAULTS, CLOCK, HARDWARE, OTHER_PMU };

FIXTURE(held) {
	struct perf_event_mmap_page *ring, *page;
	struct bpf_reader bpf;
	int leader, fd, group;
	bool throttled;
};

FIXTURE_VARIANT(held) {
	enum leader leader;
	enum member member;
};

FIXTURE_VARIANT_ADD(held, clock) { LEADER_CPU_CLOCK, LEADER };
FIXTURE_VARIANT_ADD(held, faults_by_clock) { LEADER_TASK_CLOCK, FAULTS };
FIXTURE_VARIANT_ADD(held, cycles_by_clock) { LEADER_CPU_CLOCK, HARDWARE };
FIXTURE_VARIANT_ADD(held, msr_by_clock) { LEADER_CPU_CLOCK, OTHER_PMU };
FIXTURE_VARIANT_ADD(held, cycles) { LEADER_CYCLES, LEADER };
FIXTURE_VARIANT_ADD(held, faults_by_cycles) { LEADER_CYCLES, FAULTS };
FIXTURE_VARIANT_ADD(held, clock_by_cycles) { LEADER_CYCLES, CLOCK };
FIXTURE_VARIANT_ADD(held, cycles_by_cycles) { LEADER_CYCLES, HARDWARE };
FIXTURE_VARIANT_ADD(held, msr_by_cycles) { LEADER_CYCLES, OTHER_PMU };

FIXTURE_SETUP(held)
{
	struct perf_event_attr attr = leader_attr(variant->leader, GATE_THROTTLED, CPU);
	long msr = pmu_type("msr");

	if (!may_change_settings() || pin_to_cpu(0, CPU))
		SKIP(return, "needs root, and CPU %d", CPU);
	if ((variant->leader == LEADER_CYCLES || variant->member == HARDWARE) &&
	    !have_hardware(CPU))
		SKIP(return, "no hardware PMU");
	if (variant->member == OTHER_PMU && msr < 0)
		SKIP(return, "no msr PMU");

	attr.sample_type = PERF_SAMPLE_READ;
	self->leader = perf_open(&attr, 0, -1, -1, 0);
	self->ring = ring_map(self->leader, 16);
	ASSERT_NE(NULL, self->ring);
	self->fd = self->leader;
	self->page = self->ring;

	if (variant->member != LEADER) {
		const struct perf_event_attr members[] = {
			[FAULTS] = user_faults_attr(),
			[CLOCK] = software_attr(PERF_COUNT_SW_TASK_CLOCK),
			[HARDWARE] = hardware_attr(CPU),
			[OTHER_PMU] = event_attr(msr, 0),
		};

		attr = members[variant->member];
		self->fd = perf_open(&attr, 0, -1, self->leader, 0);
		self->page = ring_map(self->fd, 0);
		ASSERT_NE(NULL, self->page);

		attr = software_attr(PERF_COUNT_SW_DUMMY);
		attr.read_format = READ_GROUP;
		self->group = perf_open(&attr, 0, -1, self->leader, 0);
		ASSERT_LE(0, self->group);
	}

	ASSERT_EQ(0, throttle_at_once());
	ASSERT_EQ(0, set_period(self->leader, SHORT_PERIOD));
	ASSERT_EQ(0, ioctl(self->leader, PERF_EVENT_IOC_ENABLE, 0));
}

FIXTURE_TEARDOWN_PARENT(held)
{
	EXPECT_EQ(0, settings_restore());
}

/* Follow the leader's records, and say whether a throttle has ended. */
static bool throttle_ended(FIXTURE_DATA(held) * self)
{
	return follow_throttle(self->ring, &self->throttled) & THROTTLE_ENDED;
}

/* Return just after a throttle has begun: on a slow kernel a round takes most of a tick. */
static void await_throttle(FIXTURE_DATA(held) * self)
{
	throttle_ended(self);
	while (self->throttled && !throttle_ended(self))
		;
	while (!self->throttled)
		throttle_ended(self);
}

typedef int (*path_f)(FIXTURE_DATA(held) * self, struct reading *r);

/* Within one throttle, @path finds the count and the running time of an earlier read(2). */
static void check_path(struct __test_metadata *_metadata, FIXTURE_DATA(held) * self, path_f path)
{
	__u64 deadline = wall_ns() + PATIENCE_NS;
	struct reading before, r, after;

	for (int seen = 0; seen < ROUNDS;) {
		ASSERT_GT(deadline, wall_ns());
		await_throttle(self);
		ASSERT_EQ(0, read_event(self->fd, &before));
		ASSERT_EQ(0, fault_pages(1));
		ASSERT_EQ(0, path(self, &r));
		if (throttle_ended(self))
			continue;

		ASSERT_EQ(before.count, r.count);
		ASSERT_EQ(before.running, r.running);
		ASSERT_LT(r.running, r.enabled);
		seen++;
	}

	/* The end of a throttle brings back neither what was counted nor the time. */
	ASSERT_EQ(0, ioctl(self->leader, PERF_EVENT_IOC_DISABLE, 0));
	ASSERT_EQ(0, read_event(self->fd, &after));
	EXPECT_LE(before.count, after.count);
	EXPECT_LE(before.enabled - before.running, after.enabled - after.running);
}

static int by_read(FIXTURE_DATA(held) * self, struct reading *r)
{
	return read_event(self->fd, r);
}

TEST_F_TIMEOUT(held, read, TIMEOUT)
{
	check_path(_metadata, self, by_read);
}

/* The times are the leader's, and so the member's only if the group stands still as one. */
static int by_group(FIXTURE_DATA(held) * self, struct reading *r)
{
	struct group_reading group;
	struct reading leader;

	if (!self->group)
		return by_read(self, r);
	if (read_event(self->leader, &leader) || read_group(self->group, &group) ||
	    by_read(self, r))
		return -1;

	r->count = group.member[1].count;
	r->running += group.running - leader.running;
	return 0;
}

TEST_F_TIMEOUT(held, group_read, TIMEOUT)
{
	check_path(_metadata, self, by_group);
}

static int by_bpf(FIXTURE_DATA(held) * self, struct reading *r)
{
	return bpf_reader_read(&self->bpf, r);
}

TEST_F_TIMEOUT(held, bpf, TIMEOUT)
{
	if (!have_bpf())
		SKIP(return, "cannot run BPF tracing programs: %s", strerror(errno));
	ASSERT_EQ(0, bpf_reader_load(&self->bpf, BPF_PROG_TYPE_RAW_TRACEPOINT));
	ASSERT_EQ(0, bpf_reader_set(&self->bpf, self->fd));
	check_path(_metadata, self, by_bpf);
}

static int by_page(FIXTURE_DATA(held) * self, struct reading *r)
{
	struct page_reading page = read_page(self->page);

	*r = page.written;
	if (page.on_pmu)
		r->running += page.age;
	return 0;
}

TEST_F_TIMEOUT(held, page, TIMEOUT)
{
	check_path(_metadata, self, by_page);
}

/* The counter starts again without a new period, and so from a raw value. */
TEST_F_TIMEOUT(held, page_afterwards, TIMEOUT)
{
	for (int round = 0; round < 4 * ROUNDS; round++) {
		__u64 count;

		await_throttle(self);
		ASSERT_LE(0, read_count(self->fd));
		while (!throttle_ended(self))
			;
		count = read_page(self->page).count;
		ASSERT_LE(count, (__u64)read_count(self->fd));
	}
}

/* The first sample after a throttle has left out as much time as a read(2) inside it. */
TEST_F_TIMEOUT(held, sample, TIMEOUT)
{
	struct reading before, *sample = (void *)record.word;

	for (int round = 0; round < ROUNDS; round++) {
		do {
			await_throttle(self);
			ASSERT_EQ(0, read_event(self->leader, &before));
		} while (throttle_ended(self));

		while (!ring_next(self->ring, &record) ||
		       record.header.type != PERF_RECORD_SAMPLE || sample->enabled < before.enabled)
			;
		ASSERT_LT(before.running, before.enabled);
		EXPECT_LE(before.enabled - before.running, sample->enabled - sample->running);
	}
}

/* What a counter that runs on has counted must not come back after a reset. */
TEST_F_TIMEOUT(held, reset, TIMEOUT)
{
	long long count;

	do {
		await_throttle(self);
		ASSERT_EQ(0, ioctl(self->fd, PERF_EVENT_IOC_RESET, 0));
		ASSERT_EQ(0, ioctl(self->leader, PERF_EVENT_IOC_DISABLE, 0));
		count = read_count(self->fd);
		if (!throttle_ended(self))
			break;
	} while (!ioctl(self->leader, PERF_EVENT_IOC_ENABLE, 0));

	EXPECT_EQ(0, count);
}

/* As at the end of a throttle, the page is written while the counter has a raw value. */
FIXTURE(self_monitoring) {
	struct perf_event_attr attr;
};

FIXTURE_SETUP(self_monitoring)
{
	int cpu = allowed_cpu(0);

	self->attr = hardware_attr(cpu);
	ASSERT_EQ(0, pin_to_cpu(0, cpu));
	if (!have_hardware(cpu))
		SKIP(return, "cannot count a CPU's cycles: %s", strerror(errno));
}

FIXTURE_TEARDOWN(self_monitoring)
{
}

/* The reset writes the page just after an update of the count. */
TEST_F_TIMEOUT(self_monitoring, count_after_a_reset, TIMEOUT)
{
	int fd = perf_open(&self->attr, 0, -1, -1, 0);
	struct perf_event_mmap_page *page = ring_map(fd, 0);
	__u64 count;

	ASSERT_NE(NULL, page);
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_RESET, 0));
	count = read_page(page).count;
	EXPECT_LE(count, (__u64)read_count(fd));
}

int main(int argc, char **argv)
{
	supervise(settings_restore);
	return test_harness_run(argc, argv);
}
