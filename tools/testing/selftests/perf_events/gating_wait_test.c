// SPDX-License-Identifier: GPL-2.0
/*
 * The wakeups and migrations of a task that is not running count if its group
 * was on when it stopped. See Documentation/userspace-api/perf/group-gating.rst.
 */
#include <signal.h>
#include <sys/prctl.h>

#include "../kselftest_harness.h"
#include "lib/gate.h"
#include "lib/sources.h"

/* The test runs on HOME, and wakes tasks from there. */
#define HOME		0
#define AWAY		1
#define WAKING		"sched/sched_waking"
#define WAKES		20
#define MAX_ROUNDS	2000

/* What a sleeper is to do when it is woken */
#define NOTHING		'n'
#define WORK		'w'
#define CLONE		'c'

struct sleeper {
	pid_t pid;
	int pipe[2];
	int sent;
	int *done;	/* shared: the number of orders carried out */
};

static int sleeper_init(struct sleeper *s)
{
	s->done = shared_memory(sizeof(*s->done));
	s->sent = 1;
	return s->done ? pipe(s->pipe) : -1;
}

static void sleeper_loop(struct sleeper *s, struct sleeper *clone)
{
	char order;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;) {
		__atomic_add_fetch(s->done, 1, __ATOMIC_RELEASE);
		if (read(s->pipe[0], &order, 1) != 1)
			_exit(1);
		if (order == WORK) {
			/* In user mode, for a leader that counts only there */
			spin_in_user_mode(50000);
			spin(MSEC);
		}
		if (order == CLONE && !fork()) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			set_priority(0, 1);
			s = clone;
		}
	}
}

/* Wait until it has done all that it was sent, and is off its CPU. */
static int await_sleep(struct sleeper *s)
{
	long call;

	do {
		usleep(100);
		call = -1;
		if (__atomic_load_n(s->done, __ATOMIC_ACQUIRE) == s->sent)
			call = read_number("/proc/%d/syscall", s->pid);
	} while (call != __NR_read && !kill(s->pid, 0));

	return call == __NR_read ? 0 : -1;
}

static int send_order(struct sleeper *s, char order)
{
	s->sent++;
	return write(s->pipe[1], &order, 1) == 1 ? 0 : -1;
}

static int wake(struct sleeper *s, char order)
{
	return send_order(s, order) ?: await_sleep(s);
}

/* Nothing but the test itself can preempt it, so it leaves the CPU only to sleep. */
static int sleeper_start(struct sleeper *s, int cpu, struct sleeper *clone)
{
	pid_t pid = sleeper_init(s) ? -1 : fork();

	if (!pid)
		sleeper_loop(s, clone);
	s->pid = pid;
	if (pid < 0 || pin_to_cpu(pid, cpu) || set_priority(pid, 2) || await_sleep(s))
		return -1;

	/* If it was asleep already, it moves to @cpu only when it wakes. */
	return wake(s, NOTHING);
}

static int wake_often(struct sleeper *s, int times)
{
	while (times--) {
		if (wake(s, NOTHING))
			return -1;
	}
	return 0;
}

static struct perf_event_attr waking_attr(__u64 period)
{
	struct perf_event_attr attr = tracepoint_attr(WAKING);

	attr.sample_period = period;
	return attr;
}

static struct perf_event_attr migrations_attr(__u64 period)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_CPU_MIGRATIONS);

	attr.sample_period = period;
	return attr;
}

/* Only the wakeups of @pid, and not those that it or an interrupt makes */
static int open_waking(struct perf_event_attr *attr, pid_t pid, int group_fd)
{
	return with_filter(perf_open(attr, pid, HOME, group_fd, 0), "pid == %d", pid);
}

static const char *obstacle(void)
{
	if (!may_change_settings())
		return "needs root";
	if (tracepoint_id(WAKING) < 0)
		return "no tracepoint " WAKING;
	return pin_to_cpu(0, AWAY) || pin_to_cpu(0, HOME) ? "needs CPUs 0 and 1" : NULL;
}

FIXTURE(gated) {
	struct rivals rivals[2];
	struct sleeper sleeper;
};

#include "gate_variants.h"

FIXTURE_SETUP(gated)
{
	const char *why = obstacle();

	if (why)
		SKIP(return, "%s", why);
	if (variant->leader == LEADER_CYCLES &&
	    (!have_hardware(HOME) || core_pmu_type(HOME) != core_pmu_type(AWAY)))
		SKIP(return, "no hardware PMU that CPUs 0 and 1 share");

	ASSERT_EQ(0, sleeper_start(&self->sleeper, HOME, NULL));
	ASSERT_EQ(0, gate_rivals(variant->gate, &self->rivals[HOME], self->sleeper.pid, HOME));
	ASSERT_EQ(0, gate_rivals(variant->gate, &self->rivals[AWAY], self->sleeper.pid, AWAY));
}

FIXTURE_TEARDOWN_PARENT(gated)
{
	EXPECT_EQ(0, settings_restore());
}

/*
 * A context-switches sibling counts the sleeper's going to sleep just if the
 * group is on then, and so says whether the next wakeup or migration counts.
 */
static void check_waits(struct __test_metadata *_metadata, FIXTURE_DATA(gated) * self,
			const FIXTURE_VARIANT(gated) * variant, bool migrate)
{
	struct perf_event_attr attr = leader_attr(variant->leader, variant->gate, HOME);
	int cpu = migrate ? -1 : HOME, leader, sleeps, fd, on = 0, off = 0;
	struct sleeper *sleeper = &self->sleeper;
	struct perf_event_mmap_page *ring;
	enum gate gate = variant->gate;
	long slept = 0, first, samples;

	leader = perf_open(&attr, sleeper->pid, cpu, -1, 0);
	attr = software_attr(PERF_COUNT_SW_CONTEXT_SWITCHES);
	sleeps = perf_open(&attr, sleeper->pid, cpu, leader, 0);
	attr = migrate ? migrations_attr(1) : waking_attr(1);
	fd = migrate ? perf_open(&attr, sleeper->pid, cpu, leader, 0) :
		       open_waking(&attr, sleeper->pid, leader);
	ring = ring_map(fd, 8);
	ASSERT_NE(NULL, ring);

	if (gate == GATE_THROTTLED) {
		ASSERT_EQ(0, throttle_at_once());
		ASSERT_EQ(0, set_period(leader, SHORT_PERIOD));
	}
	if (gate != GATE_DISABLED)
		ASSERT_EQ(0, ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));

	/* The group has not been on the PMU yet. */
	ASSERT_EQ(0, wake(sleeper, WORK));
	first = read_count(fd);
	EXPECT_EQ(!migrate && variant->leader != LEADER_CYCLES && gate != GATE_DISABLED, first);

	for (int round = 0; round < MAX_ROUNDS; round++) {
		long was_on = read_count(sleeps) - slept;

		if (gate == GATE_THROTTLED && off == WAKES / 2)
			ASSERT_EQ(0, set_period(leader, NEVER));

		slept += was_on;
		if (migrate)
			ASSERT_EQ(0, pin_to_cpu(sleeper->pid, round % 2 ? HOME : AWAY));
		ASSERT_EQ(0, wake(sleeper, gate_alternates(gate) ? WORK : NOTHING));
		on += !!was_on;
		off += !was_on;
		ASSERT_EQ(first + on, read_count(fd));

		if (gate_alternates(gate) ? on >= WAKES / 2 && off >= WAKES / 2 : on + off == WAKES)
			break;
	}

	if (gate_alternates(gate)) {
		EXPECT_LE(WAKES / 2, on);
		EXPECT_LE(WAKES / 2, off);
	} else {
		EXPECT_EQ(gate == GATE_ON ? WAKES : 0, on);
	}

	/* A migration is sampled on arrival, for which the group has to be on there. */
	samples = ring_count(ring, PERF_RECORD_SAMPLE);
	EXPECT_GE(first + on, samples);
	if (!migrate || gate != GATE_ROTATED)
		EXPECT_EQ(first + on, samples);
}

TEST_F_TIMEOUT(gated, wakeups, 100)
{
	check_waits(_metadata, self, variant, false);
}

TEST_F_TIMEOUT(gated, migrations, 100)
{
	check_waits(_metadata, self, variant, true);
}

FIXTURE(waiting) {
	struct sleeper sleeper, clone;
};

FIXTURE_SETUP(waiting)
{
	const char *why = obstacle();

	if (why)
		SKIP(return, "%s", why);

	ASSERT_EQ(0, sleeper_init(&self->clone));
	ASSERT_EQ(0, sleeper_start(&self->sleeper, AWAY, &self->clone));
}

FIXTURE_TEARDOWN_PARENT(waiting)
{
	EXPECT_EQ(0, settings_restore());
}

TEST_F(waiting, only_an_enabled_event_counts)
{
	struct perf_event_attr attr = waking_attr(0);
	int fd;

	attr.disabled = 1;
	fd = open_waking(&attr, self->sleeper.pid, -1);
	ASSERT_EQ(0, wake_often(&self->sleeper, WAKES));
	EXPECT_EQ(0, read_count(fd));

	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_RESET, 0));
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	ASSERT_EQ(0, wake_often(&self->sleeper, WAKES));
	EXPECT_EQ(WAKES, read_count(fd));
}

TEST_F(waiting, another_type_with_the_same_config_does_not_count)
{
	struct perf_event_attr attr = waking_attr(0);
	int leader = open_waking(&attr, self->sleeper.pid, -1), fd;
	static int untouched;

	attr = breakpoint_attr(&untouched);
	attr.config = tracepoint_id(WAKING);
	/* Like the tracepoint, so that only the type tells them apart */
	attr.exclude_kernel = 0;
	fd = perf_open(&attr, self->sleeper.pid, HOME, leader, 0);
	if (fd < 0)
		SKIP(return, "no breakpoints: %s", strerror(errno));

	ASSERT_EQ(0, wake_often(&self->sleeper, WAKES));
	EXPECT_EQ(WAKES, read_count(leader));
	EXPECT_EQ(0, read_count(fd));
}

/* The sleeper never runs on HOME, so the event is never on the PMU. */
TEST_F(waiting, period_and_refresh_limit_hold)
{
	struct perf_event_attr attr = waking_attr(5);
	int fd = open_waking(&attr, self->sleeper.pid, -1);
	struct perf_event_mmap_page *ring = ring_map(fd, 1);

	ASSERT_NE(NULL, ring);
	ASSERT_EQ(0, wake_often(&self->sleeper, 4));
	EXPECT_EQ(0, ring_count(ring, PERF_RECORD_SAMPLE));
	ASSERT_EQ(0, wake_often(&self->sleeper, 6));
	EXPECT_EQ(2, ring_count(ring, PERF_RECORD_SAMPLE));

	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_REFRESH, 2));
	ASSERT_EQ(0, wake_often(&self->sleeper, WAKES));
	EXPECT_EQ(2, ring_count(ring, PERF_RECORD_SAMPLE));
	EXPECT_EQ(20, read_count(fd));
}

/* For KASAN: another CPU closes sampling events while their task is being woken. */
TEST_F_TIMEOUT(waiting, close_races_with_samples, 100)
{
	struct perf_event_attr attr = waking_attr(1);
	int witness = open_waking(&attr, self->sleeper.pid, -1), wakes = 0, status;
	pid_t closer = fork();

	if (!closer) {
		pin_to_cpu(0, AWAY);
		for (int i = 0; i < 30; i++) {
			int fd = open_waking(&attr, self->sleeper.pid, -1);
			struct perf_event_mmap_page *ring = ring_map(fd, 1);

			if (!ring)
				_exit(1);
			usleep(1000);
			ring_unmap(ring);
			close(fd);
		}
		_exit(0);
	}

	for (; !waitpid(closer, &status, WNOHANG); wakes++)
		ASSERT_EQ(0, wake(&self->sleeper, NOTHING));
	EXPECT_EQ(0, status);
	EXPECT_EQ(wakes, read_count(witness));
}

/*
 * The sleeper hands the CPU to its own child, so the two swap contexts, and it
 * sleeps with one that was last on the PMU a round earlier.
 */
TEST_F(waiting, switch_that_is_optimised_away)
{
	struct perf_event_attr cycles = hardware_attr(HOME), attr = waking_attr(0);
	struct sleeper *sleeper = &self->sleeper, *clone = &self->clone;
	struct rivals rivals;
	bool was_on = false;
	int fd;

	if (!have_hardware(HOME))
		SKIP(return, "no hardware PMU");

	ASSERT_EQ(0, pin_to_cpu(sleeper->pid, HOME));
	ASSERT_EQ(0, pmu_fill(&rivals, HOME));
	cycles.inherit = 1;
	attr.inherit = 1;
	fd = open_waking(&attr, sleeper->pid, perf_open(&cycles, sleeper->pid, HOME, -1, 0));
	ASSERT_LE(0, fd);
	ASSERT_EQ(0, wake(sleeper, CLONE));
	ASSERT_EQ(0, set_priority(0, 3));

	for (int round = 0; round < WAKES; round++) {
		bool on = round % 3;
		long before = read_count(fd);

		ASSERT_EQ(0, rivals_ioctl(&rivals, on ? PERF_EVENT_IOC_DISABLE :
							PERF_EVENT_IOC_ENABLE));
		ASSERT_EQ(0, send_order(sleeper, NOTHING));
		ASSERT_EQ(0, send_order(clone, NOTHING));
		EXPECT_EQ(was_on, read_count(fd) - before);
		while (__atomic_load_n(clone->done, __ATOMIC_ACQUIRE) != clone->sent)
			usleep(20000);
		was_on = on;
	}
}

/* The clone arrives on HOME, where it takes over the sleeper's context as that stops. */
TEST_F(waiting, arrival_in_a_switch_that_is_optimised_away)
{
	struct sleeper *sleeper = &self->sleeper, *clone = &self->clone;
	struct perf_event_attr attr = migrations_attr(0);
	int fd;

	attr.inherit = 1;
	ASSERT_EQ(0, pin_to_cpu(sleeper->pid, HOME));
	ASSERT_EQ(0, wake(sleeper, NOTHING));
	fd = perf_open(&attr, sleeper->pid, HOME, -1, 0);
	ASSERT_EQ(0, wake(sleeper, CLONE));
	clone->pid = read_number("/proc/%d/task/%d/children", sleeper->pid, sleeper->pid);
	if (clone->pid < 0)
		SKIP(return, "cannot list a task's children");
	ASSERT_EQ(0, set_priority(0, 3));

	for (int round = 1; round <= WAKES; round++) {
		ASSERT_EQ(0, pin_to_cpu(clone->pid, AWAY));
		ASSERT_EQ(0, wake(clone, NOTHING));
		ASSERT_EQ(0, pin_to_cpu(clone->pid, HOME));
		ASSERT_EQ(0, send_order(sleeper, NOTHING));
		ASSERT_EQ(0, wake(clone, NOTHING));
		ASSERT_EQ(round, read_count(fd));
	}
}

TEST_F(waiting, new_task_starts_with_its_group_on)
{
	struct perf_event_attr cycles = hardware_attr(HOME), attr = waking_attr(0);
	int leader, fd;

	if (!have_hardware(HOME))
		SKIP(return, "no hardware PMU");

	cycles.inherit = 1;
	leader = perf_open(&cycles, 0, HOME, -1, 0);
	ASSERT_LE(0, perf_open(&cycles, 0, HOME, leader, 0));
	attr.config = tracepoint_id("sched/sched_wakeup_new");
	attr.inherit = 1;
	fd = perf_open(&attr, 0, HOME, leader, 0);

	if (!fork())
		_exit(0);
	/* Once for the parent, which does it, and once for the child */
	EXPECT_EQ(2, read_count(fd));
}

/* The sleeper is moved to HOME as it wakes, and has to wait there for the test. */
TEST_F(waiting, migration_counts_when_it_happens)
{
	struct perf_event_attr attr = migrations_attr(0);
	int disabled_later, enabled_later, opened_later, bound, bound_later;
	struct sleeper *sleeper = &self->sleeper;

	disabled_later = perf_open(&attr, sleeper->pid, -1, -1, 0);
	bound = perf_open(&attr, sleeper->pid, HOME, -1, 0);
	attr.disabled = 1;
	enabled_later = perf_open(&attr, sleeper->pid, -1, -1, 0);
	bound_later = perf_open(&attr, sleeper->pid, HOME, -1, 0);
	attr.disabled = 0;

	ASSERT_EQ(0, set_priority(0, 3));
	ASSERT_EQ(0, pin_to_cpu(sleeper->pid, HOME));
	ASSERT_EQ(0, send_order(sleeper, NOTHING));
	ASSERT_EQ(0, ioctl(disabled_later, PERF_EVENT_IOC_DISABLE, 0));
	ASSERT_EQ(0, ioctl(enabled_later, PERF_EVENT_IOC_ENABLE, 0));
	ASSERT_EQ(0, ioctl(bound_later, PERF_EVENT_IOC_ENABLE, 0));
	opened_later = perf_open(&attr, sleeper->pid, -1, -1, 0);
	ASSERT_EQ(0, await_sleep(sleeper));

	EXPECT_EQ(1, read_count(disabled_later));
	EXPECT_EQ(1, read_count(bound));
	EXPECT_EQ(0, read_count(enabled_later));
	EXPECT_EQ(0, read_count(bound_later));
	EXPECT_EQ(0, read_count(opened_later));
}

/* As an unprivileged user, sample the wakeups of a sleeper that root then wakes. */
TEST_F(waiting, samples_hold_nothing_of_the_waker)
{
	struct perf_event_attr attr = waking_attr(1), raw = attr;
	struct sleeper *sleeper = &self->sleeper;
	struct perf_event_mmap_page *ring;
	int fd, samples = 0, losses = 0;
	static struct record record;
	__u64 ids;

	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
			   PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_INTR;
	attr.sample_regs_user = 1;
	attr.sample_regs_intr = 1;
	attr.sample_stack_user = 512;
	attr.sample_id_all = 1;
	raw.sample_type = PERF_SAMPLE_RAW;
	ASSERT_EQ(0, write_file(PARANOID, "1"));

	/* A sleeper of that user's. Root stays the saved id, to come back to. */
	ASSERT_EQ(0, setresgid(NOBODY, NOBODY, NOBODY));
	ASSERT_EQ(0, sleeper_init(sleeper));
	fd = fork();
	if (!fd) {
		if (pin_to_cpu(0, AWAY) || setuid(NOBODY) || prctl(PR_SET_DUMPABLE, 1))
			_exit(1);
		sleeper_loop(sleeper, NULL);
	}
	sleeper->pid = fd;
	ASSERT_EQ(0, await_sleep(sleeper));

	ASSERT_EQ(0, setresuid(NOBODY, NOBODY, 0));
	EXPECT_EQ(-1, open_waking(&raw, sleeper->pid, -1));
	EXPECT_EQ(EPERM, errno);
	fd = open_waking(&attr, sleeper->pid, -1);
	ring = ring_map(fd, 1);
	ASSERT_EQ(0, setresuid(0, 0, 0));
	ASSERT_NE(NULL, ring);

	/* Overfill the ring, since the record of a loss names a task too. */
	ids = (__u64)sleeper->pid << 32 | sleeper->pid;
	for (int batch = 0; batch < 2; batch++) {
		ASSERT_EQ(0, wake_often(sleeper, batch ? 1 : getpagesize() / 40));
		while (ring_next(ring, &record)) {
			if (record.header.type == PERF_RECORD_LOST) {
				EXPECT_EQ(ids, record.word[2]);
				samples += record.word[1];
				losses++;
				continue;
			}
			/* Then no callchain, user registers, user stack or registers */
			ASSERT_EQ(sizeof(record.header) + 5 * sizeof(__u64), record.header.size);
			EXPECT_EQ(ids, record.word[0]);
			for (int word = 1; word < 5; word++)
				EXPECT_EQ(0, record.word[word]);
			samples++;
		}
	}
	EXPECT_EQ(1, losses);
	EXPECT_EQ(read_count(fd), samples);
}

int main(int argc, char **argv)
{
	supervise(settings_restore);
	return test_harness_run(argc, argv);
}
