// SPDX-License-Identifier: GPL-2.0
/* A CPU with so many events that they park and wake in many batches. */
#include <sys/resource.h>

#include "../kselftest_harness.h"
#include "lib/cgroup.h"
#include "lib/dormant.h"
#include "lib/user_page.h"

#define EVENTS	2000
#define CYCLES	3
#define PAGES	100

FIXTURE(crowd) {
	int cpu;
	int fd[EVENTS];
	struct cgroup mine, other;
};

FIXTURE_SETUP(crowd)
{
	const struct rlimit files = { 2 * EVENTS, 2 * EVENTS };
	const char *why = dormant_prepare(&self->cpu);

	if (why)
		SKIP(return, "%s", why);

	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &files));
	/* On a CPU that is up, each open would reschedule all the events before it. */
	ASSERT_EQ(0, cpu_down(self->cpu));
}

FIXTURE_TEARDOWN(crowd)
{
	cpus_restore();
	cgroup_destroy(&self->mine);
	cgroup_destroy(&self->other);
}

static bool open_crowd(FIXTURE_DATA(crowd) * self, struct perf_event_attr attr)
{
	for (int i = 0; i < EVENTS; i++) {
		self->fd[i] = perf_open(&attr, -1, self->cpu, -1, 0);
		if (self->fd[i] < 0)
			return false;
	}
	return true;
}

TEST_F(crowd, all_count_alike_and_never_wait)
{
	struct reading first, r;

	ASSERT_TRUE(open_crowd(self, as_dormant(user_faults_attr())));
	for (int cycle = 0; cycle < CYCLES; cycle++)
		ASSERT_EQ(0, visit_briefly(self->cpu, PAGES));

	ASSERT_EQ(0, read_event(self->fd[0], &first));
	EXPECT_LE(CYCLES * PAGES, first.count);
	for (int i = 0; i < EVENTS; i++) {
		ASSERT_EQ(0, read_event(self->fd[i], &r));
		ASSERT_EQ(first.count, r.count) TH_LOG("event %d", i);
		ASSERT_EQ(first.enabled, r.enabled) TH_LOG("event %d", i);
		ASSERT_EQ(r.enabled, r.running) TH_LOG("event %d", i);
	}
}

/* The hotplug thread, which wakes them, is in the root cgroup and in no other. */
TEST_F(crowd, cgroups_count_their_own)
{
	struct perf_event_attr attr = as_dormant(user_faults_attr());
	struct reading whole, mine, r;
	struct cgroup root;

	if (cgroup_create(&self->mine, NULL) || cgroup_create(&self->other, NULL))
		SKIP(return, "no cgroup that can have events");
	root.fd = open("/sys/fs/cgroup", O_RDONLY);
	ASSERT_LE(0, root.fd);

	for (int i = 0; i < EVENTS; i++) {
		struct cgroup *cgroups[] = { NULL, &root, &self->mine, &self->other };

		self->fd[i] = i % 4 ? cgroup_open_event(cgroups[i % 4], &attr, self->cpu, -1) :
				      perf_open(&attr, -1, self->cpu, -1, 0);
		ASSERT_LE(0, self->fd[i]);
	}

	ASSERT_EQ(0, visit_briefly(self->cpu, PAGES));
	ASSERT_EQ(0, read_event(self->fd[2], &mine));
	EXPECT_EQ(0, mine.count + mine.enabled);

	ASSERT_EQ(0, cgroup_enter(&self->mine, 0));
	for (int cycle = 0; cycle < CYCLES; cycle++)
		ASSERT_EQ(0, visit_briefly(self->cpu, PAGES));

	ASSERT_EQ(0, read_event(self->fd[0], &whole));
	ASSERT_EQ(0, read_event(self->fd[2], &mine));
	EXPECT_LE(CYCLES * PAGES, mine.count);
	EXPECT_LE(mine.count + PAGES, whole.count);
	EXPECT_LT(mine.enabled, whole.enabled);
	for (int i = 0; i < EVENTS; i++) {
		const struct reading expected[] = { whole, whole, mine, {} };

		ASSERT_EQ(0, read_event(self->fd[i], &r));
		ASSERT_EQ(expected[i % 4].count, r.count) TH_LOG("event %d", i);
		ASSERT_EQ(expected[i % 4].enabled, r.enabled) TH_LOG("event %d", i);
		ASSERT_EQ(r.enabled, r.running) TH_LOG("event %d", i);
	}
}

TEST_F(crowd, each_has_its_records_and_its_page)
{
	static struct perf_event_mmap_page *ring[EVENTS];
	struct perf_event_attr attr = as_dormant(user_faults_attr());
	bool has_age;
	int fresh;

	attr.dormant_records = 1;
	ASSERT_TRUE(open_crowd(self, attr));
	for (int i = 0; i < EVENTS; i++) {
		ring[i] = ring_map(self->fd[i], 1);
		ASSERT_NE(NULL, ring[i]);
	}

	ASSERT_EQ(0, cpu_up(self->cpu));
	ASSERT_EQ(0, cpu_cycle(self->cpu));

	/* Whether this machine's pages can be extrapolated at all */
	attr = software_attr(PERF_COUNT_SW_CPU_CLOCK);
	fresh = perf_open(&attr, -1, self->cpu, -1, 0);
	ASSERT_LE(0, fresh);
	has_age = read_page(ring_map(fresh, 0)).has_age;

	for (int i = 0; i < EVENTS; i++) {
		ASSERT_EQ(3, ring_count(ring[i], PERF_RECORD_DORMANT)) TH_LOG("event %d", i);
		ASSERT_EQ(has_age, read_page(ring[i]).has_age) TH_LOG("event %d", i);
	}
}

/* It is the first to wake, and samples while the others do. */
TEST_F(crowd, task_clock_leaves_out_the_time_offline)
{
	struct perf_event_attr attr = as_dormant(software_attr(PERF_COUNT_SW_TASK_CLOCK));
	struct perf_event_mmap_page *ring;
	static struct record record;
	struct reading total;
	__u64 last = 0;
	int clock;

	attr.sample_period = MSEC;
	attr.sample_type = PERF_SAMPLE_READ;
	clock = perf_open(&attr, -1, self->cpu, -1, 0);
	ASSERT_LE(0, clock);
	ring = ring_map(clock, 128);
	ASSERT_NE(NULL, ring);
	ASSERT_TRUE(open_crowd(self, as_dormant(user_faults_attr())));

	for (int cycle = 0; cycle < CYCLES; cycle++) {
		usleep(10 * PAUSE_US);
		ASSERT_EQ(0, visit_briefly(self->cpu, PAGES));
	}

	while (ring_next(ring, &record)) {
		if (record.header.type != PERF_RECORD_SAMPLE)
			continue;
		ASSERT_LE(last, record.word[0]);
		last = record.word[0];
	}
	ASSERT_EQ(0, read_event(clock, &total));
	EXPECT_LT(0, last);
	EXPECT_LE(last, total.count);
	EXPECT_LE(total.count, total.running + total.running / 512);
}

int main(int argc, char **argv)
{
	dormant_supervise();
	return test_harness_run(argc, argv);
}
