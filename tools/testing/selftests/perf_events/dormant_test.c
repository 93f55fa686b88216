// SPDX-License-Identifier: GPL-2.0
/* perf_event_attr::dormant: see Documentation/userspace-api/perf/dormant-events.rst. */
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "../kselftest_harness.h"
#include "lib/cgroup.h"
#include "lib/dormant.h"
#include "lib/ring.h"

/* Every test starts with self->cpu offline. */
FIXTURE(dormant) {
	int cpu;
	struct cgroup cgroup, other;
};

FIXTURE_SETUP(dormant)
{
	const char *why = dormant_prepare(&self->cpu);

	if (why)
		SKIP(return, "%s", why);

	ASSERT_EQ(0, visit(0, 1));
	ASSERT_EQ(0, cpu_down(self->cpu));
}

FIXTURE_TEARDOWN(dormant)
{
	settings_restore();
	EXPECT_EQ(0, cgroup_destroy(&self->cgroup));
	EXPECT_EQ(0, cgroup_destroy(&self->other));
}

TEST_F(dormant, counts_from_online_through_cycles)
{
	struct perf_event_attr attr = calls_attr();
	int fd = open_calls(&attr, self->cpu, -1);
	__u64 first_id, id;
	struct reading r;

	ASSERT_LE(0, fd);
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_ID, &first_id));
	ASSERT_EQ(0, read_event(fd, &r));
	EXPECT_EQ(0, r.count | r.enabled | r.running);

	for (int cycle = 1; cycle <= 3; cycle++) {
		ASSERT_EQ(0, cpu_up(self->cpu));
		ASSERT_EQ(0, visit(self->cpu, 100));
		EXPECT_EQ(100 * cycle, read_count(fd));
		ASSERT_EQ(0, cpu_down(self->cpu));
		EXPECT_EQ(100 * cycle, read_count(fd));
	}
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_ID, &id));
	EXPECT_EQ(first_id, id);
}

/* Other tasks may fault there too, so a sampling sibling tells whose each was. */
TEST_F(dormant, thousand_faults_in_each_of_ten_cycles)
{
	struct perf_event_attr attr = as_dormant(user_faults_attr());
	struct perf_event_mmap_page *ring;
	int counter, sampler, own = 0, all = 0;
	static struct record record;

	counter = perf_open(&attr, -1, self->cpu, -1, 0);
	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_TID;
	sampler = perf_open(&attr, -1, self->cpu, counter, 0);
	ASSERT_LE(0, sampler);
	ring = ring_map(sampler, 64);
	ASSERT_NE(NULL, ring);

	for (int cycle = 0; cycle < 10; cycle++) {
		ASSERT_EQ(0, visit_briefly(self->cpu, 1000));
		while (ring_next(ring, &record)) {
			ASSERT_EQ(PERF_RECORD_SAMPLE, record.header.type);
			own += *(pid_t *)record.word == getpid();
			all++;
		}
	}
	EXPECT_EQ(10000, own);
	EXPECT_EQ(all, read_count(counter));
}

TEST_F(dormant, clocks_and_times_cover_only_the_time_up)
{
	const int clocks[] = { PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_TASK_CLOCK };
	__u64 at_least = 0, at_most = 0;
	int fd[ARRAY_SIZE(clocks)];

	for (int i = 0; i < ARRAY_SIZE(clocks); i++) {
		struct perf_event_attr attr = as_dormant(software_attr(clocks[i]));

		fd[i] = perf_open(&attr, -1, self->cpu, -1, 0);
		ASSERT_LE(0, fd[i]);
	}

	for (int cycle = 0; cycle < 2; cycle++) {
		at_most -= wall_ns();
		ASSERT_EQ(0, cpu_up(self->cpu));
		at_least -= wall_ns();
		usleep(PAUSE_US);
		at_least += wall_ns();
		ASSERT_EQ(0, cpu_down(self->cpu));
		at_most += wall_ns();

		for (int i = 0; i < ARRAY_SIZE(clocks); i++)
			EXPECT_TRUE(stands_still(fd[i]));
	}

	for (int i = 0; i < ARRAY_SIZE(clocks); i++) {
		struct reading r;

		ASSERT_EQ(0, read_event(fd[i], &r));
		EXPECT_EQ(r.enabled, r.running);
		EXPECT_LE(at_least, r.enabled);
		EXPECT_GE(at_most, r.enabled);
		EXPECT_LE(at_least, r.count);
		EXPECT_GE(at_most, r.count);
	}
}

TEST_F(dormant, enable_disable_and_reset)
{
	struct perf_event_attr attr = calls_attr();
	int fd;

	attr.disabled = 1;
	fd = open_calls(&attr, self->cpu, -1);
	ASSERT_LE(0, fd);
	ASSERT_EQ(0, visit_briefly(self->cpu, 1));
	EXPECT_EQ(0, read_count(fd));

	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	EXPECT_TRUE(stands_still(fd));
	ASSERT_EQ(0, visit_briefly(self->cpu, 2));
	EXPECT_EQ(2, read_count(fd));

	ASSERT_EQ(0, prctl(PR_TASK_PERF_EVENTS_DISABLE));
	ASSERT_EQ(0, visit_briefly(self->cpu, 4));
	EXPECT_EQ(2, read_count(fd));

	ASSERT_EQ(0, prctl(PR_TASK_PERF_EVENTS_ENABLE));
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_RESET, 0));
	EXPECT_EQ(0, read_count(fd));
	ASSERT_EQ(0, visit_briefly(self->cpu, 8));
	EXPECT_EQ(8, read_count(fd));

	/* The context wakes with nothing to run, and has to be active all the same. */
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	ASSERT_EQ(0, cpu_up(self->cpu));
	ASSERT_EQ(0, visit(self->cpu, 16));
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	ASSERT_EQ(0, visit(self->cpu, 32));
	EXPECT_EQ(8 + 32, read_count(fd));
}

TEST_F(dormant, group_keeps_members_order_and_states)
{
	struct perf_event_attr clock = as_dormant(software_attr(PERF_COUNT_SW_CPU_CLOCK));
	struct perf_event_attr calls = calls_attr();
	struct group_reading r;
	int fd[4];
	__u64 id;

	clock.read_format = READ_GROUP;
	ASSERT_EQ(0, cpu_up(self->cpu));
	fd[0] = perf_open(&clock, -1, self->cpu, -1, 0);
	fd[1] = open_calls(&calls, self->cpu, fd[0]);
	fd[2] = open_calls(&calls, self->cpu, fd[0]);
	ASSERT_EQ(0, ioctl(fd[2], PERF_EVENT_IOC_DISABLE, 0));
	ASSERT_EQ(0, cpu_down(self->cpu));
	fd[3] = open_calls(&calls, self->cpu, fd[0]);
	ASSERT_EQ(0, visit_briefly(self->cpu, 10));

	ASSERT_EQ(0, ioctl(fd[0], PERF_EVENT_IOC_DISABLE, 0));
	ASSERT_EQ(0, visit_briefly(self->cpu, 100));

	ASSERT_EQ(0, ioctl(fd[0], PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP));
	ASSERT_EQ(0, visit_briefly(self->cpu, 1));

	ASSERT_EQ(0, read_group(fd[0], &r));
	ASSERT_EQ(ARRAY_SIZE(fd), r.nr);
	for (int i = 0; i < ARRAY_SIZE(fd); i++) {
		ASSERT_EQ(0, ioctl(fd[i], PERF_EVENT_IOC_ID, &id));
		EXPECT_EQ(id, r.member[i].id);
	}
	EXPECT_EQ(11, r.member[1].count);
	EXPECT_EQ(1, r.member[2].count);
	EXPECT_EQ(11, r.member[3].count);
}

TEST_F(dormant, close)
{
	struct perf_event_attr attr = calls_attr();
	int leader, first, second;

	/* The last event of the context */
	ASSERT_EQ(0, close(open_calls(&attr, self->cpu, -1)));

	leader = open_calls(&attr, self->cpu, -1);
	first = open_calls(&attr, self->cpu, leader);
	second = open_calls(&attr, self->cpu, leader);

	ASSERT_EQ(0, close(first));
	ASSERT_EQ(0, visit_briefly(self->cpu, 1));
	EXPECT_EQ(1, read_count(leader));
	EXPECT_EQ(1, read_count(second));

	ASSERT_EQ(0, close(leader));
	ASSERT_EQ(0, visit_briefly(self->cpu, 2));
	EXPECT_EQ(3, read_count(second));
}

TEST_F(dormant, ring_outlives_the_cpu)
{
	struct perf_event_attr attr = calls_attr();
	struct perf_event_mmap_page *ring;
	struct pollfd waiter = {};
	struct reading r;
	int fd, second;

	attr.sample_period = 1;
	fd = open_calls(&attr, self->cpu, -1);
	ring = ring_map(fd, 4);
	ASSERT_NE(NULL, ring);
	ASSERT_EQ(0, visit_briefly(self->cpu, 10));

	second = open_calls(&attr, self->cpu, -1);
	ASSERT_EQ(0, ioctl(second, PERF_EVENT_IOC_SET_OUTPUT, fd));
	ASSERT_EQ(0, close(second));

	/* The page is as of the moment the CPU went. */
	ASSERT_EQ(0, read_event(fd, &r));
	EXPECT_EQ(0, ring->index);
	EXPECT_EQ(10, ring->offset);
	EXPECT_EQ(r.enabled, ring->time_enabled);
	EXPECT_EQ(r.running, ring->time_running);

	/* perf record would drop the ring on POLLHUP or POLLERR. */
	waiter.fd = fd;
	EXPECT_EQ(0, poll(&waiter, 1, 0));

	second = open_calls(&attr, self->cpu, -1);
	ASSERT_EQ(0, ioctl(second, PERF_EVENT_IOC_SET_OUTPUT, fd));
	ASSERT_EQ(0, visit_briefly(self->cpu, 20));
	EXPECT_EQ(10 + 2 * 20, ring_count(ring, PERF_RECORD_SAMPLE));
}

TEST_F(dormant, period_and_refresh)
{
	struct perf_event_attr attr = calls_attr();
	struct perf_event_mmap_page *ring;
	__u64 period = 5;
	int fd;

	attr.sample_period = 10;
	fd = open_calls(&attr, self->cpu, -1);
	ring = ring_map(fd, 4);
	ASSERT_NE(NULL, ring);

	/* A period spans a cycle. */
	ASSERT_EQ(0, visit_briefly(self->cpu, 15));
	ASSERT_EQ(0, visit_briefly(self->cpu, 15));
	EXPECT_EQ(3, ring_count(ring, PERF_RECORD_SAMPLE));

	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_PERIOD, &period));
	ASSERT_EQ(0, visit_briefly(self->cpu, 100));
	EXPECT_EQ(20, ring_count(ring, PERF_RECORD_SAMPLE));

	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_REFRESH, 3));
	ASSERT_EQ(0, visit_briefly(self->cpu, 100));
	EXPECT_EQ(3, ring_count(ring, PERF_RECORD_SAMPLE));
}

/* The timers of a dead CPU move to another. */
TEST_F(dormant, clock_samples_only_its_cpu)
{
	struct perf_event_attr attr = as_dormant(software_attr(PERF_COUNT_SW_CPU_CLOCK));
	struct perf_event_mmap_page *ring;
	static struct record record;

	attr.sample_period = MSEC;
	attr.sample_type = PERF_SAMPLE_CPU;
	ring = ring_map(perf_open(&attr, -1, self->cpu, -1, 0), 64);
	ASSERT_NE(NULL, ring);

	for (int cycle = 0; cycle < 2; cycle++) {
		int samples = 0;

		ASSERT_EQ(0, cpu_up(self->cpu));
		ASSERT_EQ(0, pin_to_cpu(0, self->cpu));
		spin(PAUSE_US * 1000);
		ASSERT_EQ(0, pin_to_cpu(0, 0));
		ASSERT_EQ(0, cpu_down(self->cpu));

		while (ring_next(ring, &record)) {
			if (record.header.type != PERF_RECORD_SAMPLE)
				continue;
			EXPECT_EQ(self->cpu, *(int *)record.word);
			samples++;
		}
		EXPECT_LT(0, samples);

		spin(PAUSE_US * 1000);
		EXPECT_FALSE(ring_next(ring, &record));
	}
}

TEST_F(dormant, cgroup)
{
	struct perf_event_attr attr = calls_attr();
	int fd;

	if (cgroup_create(&self->cgroup, NULL) || cgroup_create(&self->other, NULL))
		SKIP(return, "no cgroup events: %s", strerror(errno));

	/* The cgroup of whoever enables it means nothing, and may be gone at the wake. */
	ASSERT_EQ(0, cgroup_enter(&self->other, 0));
	fd = cgroup_open_event(&self->cgroup, &attr, self->cpu, -1);
	ASSERT_LE(0, fd);
	ASSERT_EQ(0, cgroup_destroy(&self->other));

	ASSERT_EQ(0, visit_briefly(self->cpu, 1));
	EXPECT_EQ(0, read_count(fd));

	ASSERT_EQ(0, cgroup_enter(&self->cgroup, 0));
	for (int cycle = 1; cycle <= 2; cycle++) {
		ASSERT_EQ(0, visit_briefly(self->cpu, 10));
		EXPECT_EQ(10 * cycle, read_count(fd));
		EXPECT_TRUE(stands_still(fd));
	}
}

/* This thread runs on the CPU after the park, and has a context to schedule in. */
TEST_F(dormant, task_switch_on_a_dying_cpu)
{
	struct perf_event_attr attr = as_dormant(software_attr(PERF_COUNT_SW_CPU_CLOCK));
	int fd = perf_open(&attr, -1, self->cpu, -1, 0);
	char command[64];
	pid_t thread = 0;
	FILE *output;

	ASSERT_EQ(0, cpu_up(self->cpu));
	snprintf(command, sizeof(command), "grep -lx migration/%d /proc/[0-9]*/comm", self->cpu);
	output = popen(command, "r");
	ASSERT_NE(NULL, output);
	if (fscanf(output, "/proc/%d", &thread) != 1)
		SKIP(return, "cannot see the CPU's migration thread");
	pclose(output);

	ASSERT_LE(0, perf_open(&attr, thread, -1, -1, 0));
	ASSERT_EQ(0, cpu_down(self->cpu));
	EXPECT_TRUE(stands_still(fd));
}

/*
 * Stop the CPU at each state near the top, on its way up and on its way down.
 * Wherever this task can get on to it, the event is awake. The kernel does not
 * expect a CPU to stay in a state in which its workqueues are not bound to it.
 */
TEST_F(dormant, no_blind_window)
{
	int first = hotplug_state("workqueue:online"), last = hotplug_state("online");
	struct perf_event_attr attr = calls_attr();
	int fd = open_calls(&attr, self->cpu, -1), visits = 0, awake_in_vain = 0;
	struct perf_dormant_status status;

	if (first < 0 || last < 0 || cpu_write(self->cpu, "hotplug/target", first))
		SKIP(return, "cannot stop a hotplug halfway");

	for (int step = first + 1; step < 2 * last - first; step++) {
		int state = step <= last ? step : 2 * last - step;

		/* Most numbers are those of no state. */
		if (cpu_write(self->cpu, "hotplug/target", state)) {
			EXPECT_EQ(EINVAL, errno);
			continue;
		}

		EXPECT_EQ(0, read_status(fd, &status));
		if (!visit(self->cpu, 1))
			visits++;
		else if (!(status.flags & PERF_DORMANT_PARKED))
			awake_in_vain++;
		EXPECT_EQ(visits, read_count(fd)) TH_LOG("at state %d", state);
	}
	ASSERT_EQ(0, cpu_write(self->cpu, "hotplug/target", 0));

	EXPECT_LT(0, visits);
	EXPECT_LE(2, awake_in_vain);
	EXPECT_TRUE(stands_still(fd));
}

struct cycler {
	int cpu;
	int result;
	bool done;
};

static void *cycle_cpu(void *data)
{
	struct cycler *cycler = data;

	for (int cycle = 0; cycle < 10 && !cycler->result; cycle++)
		cycler->result = cpu_up(cycler->cpu) || cpu_down(cycler->cpu);
	__atomic_store_n(&cycler->done, true, __ATOMIC_RELEASE);
	return NULL;
}

TEST_F(dormant, operations_race_with_hotplug)
{
	struct perf_event_attr clock = as_dormant(software_attr(PERF_COUNT_SW_CPU_CLOCK));
	struct perf_event_attr calls = calls_attr(), plain = clock;
	struct perf_event_attr cycles = have_hardware(0) ? as_dormant(hardware_attr(0)) : clock;
	struct perf_dormant_status status;
	struct cycler cycler = { .cpu = self->cpu };
	int leader, sibling, fd;
	pthread_t thread;

	plain.dormant = 0;
	leader = perf_open(&clock, -1, self->cpu, -1, 0);
	sibling = open_calls(&calls, self->cpu, leader);
	ASSERT_LE(0, sibling);
	ASSERT_EQ(0, pthread_create(&thread, NULL, cycle_cpu, &cycler));

	while (!__atomic_load_n(&cycler.done, __ATOMIC_ACQUIRE)) {
		fd = perf_open(&clock, -1, self->cpu, leader, 0);
		ASSERT_LE(0, fd);
		ASSERT_EQ(0, ioctl(leader, PERF_EVENT_IOC_DISABLE, 0));
		ASSERT_EQ(0, ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
		ASSERT_LE(0, read_count(fd));
		ASSERT_EQ(0, read_status(fd, &status));
		ASSERT_EQ(0, close(fd));

		/* On a hybrid machine the CPU may be of another type. */
		fd = perf_open(&cycles, -1, self->cpu, -1, 0);
		ASSERT_TRUE(fd < 0 ? errno == ENOENT : read_count(fd) >= 0 && !close(fd));

		fd = perf_open(&plain, -1, self->cpu, -1, 0);
		ASSERT_TRUE(fd < 0 ? errno == ENODEV : !close(fd));
	}
	ASSERT_EQ(0, pthread_join(thread, NULL));
	ASSERT_EQ(0, cycler.result);

	EXPECT_TRUE(stands_still(leader));
	ASSERT_EQ(0, visit_briefly(self->cpu, 10));
	EXPECT_EQ(10, read_count(sibling));
}

TEST_F(dormant, events_without_the_bit_die_with_the_sysctl_at_0)
{
	struct perf_event_attr with = calls_attr(), without = with;
	int survivor = open_calls(&with, self->cpu, -1), leader, sibling;
	struct group_reading group;

	ASSERT_EQ(0, write_file(DORMANT_SYSCTL, "0"));
	without.dormant = 0;
	ASSERT_EQ(-1, open_calls(&without, self->cpu, -1));
	EXPECT_EQ(ENODEV, errno);

	ASSERT_EQ(0, cpu_up(self->cpu));
	without.read_format = READ_GROUP;
	leader = open_calls(&without, self->cpu, -1);
	without.read_format = READ_TIMES;
	sibling = open_calls(&without, self->cpu, leader);
	ASSERT_EQ(0, visit(self->cpu, 1));
	ASSERT_EQ(0, cpu_down(self->cpu));

	ASSERT_EQ(0, ioctl(sibling, PERF_EVENT_IOC_ENABLE, 0));
	ASSERT_EQ(0, visit_briefly(self->cpu, 2));
	EXPECT_EQ(3, read_count(survivor));
	EXPECT_EQ(1, read_count(sibling));
	ASSERT_EQ(0, read_group(leader, &group));
	EXPECT_EQ(1, group.nr);
	EXPECT_EQ(1, group.member[0].count);
}

TEST_F(dormant, errors)
{
	struct perf_event_attr without = software_attr(PERF_COUNT_SW_DUMMY);
	struct perf_event_attr with = as_dormant(without);

	ASSERT_EQ(-1, perf_open(&with, -1, INT_MAX, -1, 0));
	EXPECT_EQ(ENODEV, errno);
	ASSERT_EQ(-1, perf_open(&without, -1, INT_MAX, -1, 0));
	EXPECT_EQ(EINVAL, errno);
	ASSERT_EQ(-1, perf_open(&with, -1, -1, -1, 0));
	EXPECT_EQ(EINVAL, errno);

	ASSERT_EQ(-1, perf_open(&without, -1, 0, perf_open(&with, -1, 0, -1, 0), 0));
	EXPECT_EQ(EINVAL, errno);
	ASSERT_EQ(-1, perf_open(&with, -1, 0, perf_open(&without, -1, 0, -1, 0), 0));
	EXPECT_EQ(EINVAL, errno);

	without.dormant_records = 1;
	ASSERT_EQ(-1, perf_open(&without, -1, 0, -1, 0));
	EXPECT_EQ(EINVAL, errno);
}

TEST_F(dormant, needs_the_usual_privilege)
{
	struct perf_event_attr attr = as_dormant(software_attr(PERF_COUNT_SW_DUMMY));

	if (read_number(PARANOID) < 1)
		SKIP(return, "perf_event_paranoid allows CPU-wide events to all");

	attr.exclude_kernel = 1;
	ASSERT_EQ(0, setuid(NOBODY));
	ASSERT_EQ(-1, perf_open(&attr, -1, self->cpu, -1, 0));
	EXPECT_EQ(EACCES, errno);
}

TEST_F(dormant, task_events_take_the_bit)
{
	struct perf_event_attr calls = calls_attr();
	int fd, status;

	calls.inherit = 1;
	fd = perf_open(&calls, 0, self->cpu, -1, 0);
	ASSERT_LE(0, fd);

	if (!fork())
		_exit(visit_briefly(self->cpu, 10));
	ASSERT_LT(0, wait(&status));
	ASSERT_EQ(0, status);
	EXPECT_EQ(10, read_count(fd));
}

int main(int argc, char **argv)
{
	dormant_supervise();
	return test_harness_run(argc, argv);
}
