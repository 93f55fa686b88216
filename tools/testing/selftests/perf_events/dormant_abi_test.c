// SPDX-License-Identifier: GPL-2.0
/* The sysctl, the status ioctl and the records of dormant events. */
#include <poll.h>
#include <stddef.h>
#include <sys/prctl.h>

#include "../kselftest_harness.h"
#include "lib/dormant.h"
#include "lib/ring.h"
#include "lib/sources.h"

/* Every test starts with self->cpu online, and the sysctl at 0. */
FIXTURE(abi) {
	int cpu;
	struct perf_event_attr plain;
};

FIXTURE_SETUP(abi)
{
	const char *why = dormant_prepare(&self->cpu);

	if (why)
		SKIP(return, "%s", why);

	self->plain = source_counter_attr(TRACE);
	ASSERT_EQ(0, write_file(DORMANT_SYSCTL, "0"));
}

FIXTURE_TEARDOWN(abi)
{
	cpus_restore();
}

TEST_F(abi, sysctl_range)
{
	ASSERT_EQ(-1, write_file(DORMANT_SYSCTL, "3"));
	EXPECT_EQ(EINVAL, errno);
	ASSERT_EQ(-1, write_file(DORMANT_SYSCTL, "-1"));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_EQ(0, read_number(DORMANT_SYSCTL));
}

TEST_F(abi, sysctl_opens_offline_only_at_2)
{
	ASSERT_EQ(0, cpu_down(self->cpu));

	ASSERT_EQ(0, write_file(DORMANT_SYSCTL, "1"));
	ASSERT_EQ(-1, open_calls(&self->plain, self->cpu, -1));
	EXPECT_EQ(ENODEV, errno);

	ASSERT_EQ(0, write_file(DORMANT_SYSCTL, "2"));
	EXPECT_LE(0, open_calls(&self->plain, self->cpu, -1));
	ASSERT_EQ(-1, open_calls(&self->plain, 0x7fffffff, -1));
	EXPECT_EQ(EINVAL, errno);
}

TEST_F(abi, timer_on_an_offline_cpu_ticks_once_that_is_up)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_CPU_CLOCK);
	struct perf_event_mmap_page *ring;

	ASSERT_EQ(0, cpu_down(self->cpu));
	ASSERT_EQ(0, write_file(DORMANT_SYSCTL, "2"));
	attr.sample_period = PAUSE_US * 1000 / 10;
	ring = ring_map(perf_open(&attr, -1, self->cpu, -1, 0), 1);
	ASSERT_NE(NULL, ring);
	usleep(PAUSE_US);
	EXPECT_EQ(0, ring_count(ring, PERF_RECORD_SAMPLE));

	ASSERT_EQ(0, cpu_up(self->cpu));
	ASSERT_EQ(0, pin_to_cpu(0, self->cpu));
	spin(PAUSE_US * 1000);
	EXPECT_LT(0, ring_count(ring, PERF_RECORD_SAMPLE));
}

TEST_F(abi, sysctl_is_latched_and_siblings_follow)
{
	int mortal, mortal_sibling, survivor, survivor_sibling;

	mortal = open_calls(&self->plain, self->cpu, -1);
	ASSERT_EQ(0, write_file(DORMANT_SYSCTL, "1"));
	mortal_sibling = open_calls(&self->plain, self->cpu, mortal);
	survivor = open_calls(&self->plain, self->cpu, -1);
	ASSERT_EQ(0, write_file(DORMANT_SYSCTL, "0"));
	survivor_sibling = open_calls(&self->plain, self->cpu, survivor);

	ASSERT_EQ(0, cpu_cycle(self->cpu));
	ASSERT_EQ(0, visit(self->cpu, 10));
	EXPECT_EQ(0, read_count(mortal));
	EXPECT_EQ(0, read_count(mortal_sibling));
	EXPECT_EQ(10, read_count(survivor));
	EXPECT_EQ(10, read_count(survivor_sibling));
}

static int first_word, second_word;

/* The ioctl compares the whole attr, so the sysctl must have left that alone. */
static void check_modify(struct __test_metadata *_metadata, int cpu, bool bit)
{
	struct perf_event_attr attr = breakpoint_attr(&first_word);
	int fd;

	attr.dormant = bit;
	fd = perf_open(&attr, -1, cpu, -1, 0);
	if (fd < 0)
		SKIP(return, "no breakpoints: %s", strerror(errno));

	ASSERT_EQ(0, cpu_down(cpu));
	attr.bp_addr = (unsigned long)&second_word;
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attr));
	ASSERT_EQ(0, cpu_up(cpu));

	ASSERT_EQ(0, pin_to_cpu(0, cpu));
	__atomic_store_n(&first_word, 1, __ATOMIC_RELAXED);
	EXPECT_EQ(0, read_count(fd));
	__atomic_store_n(&second_word, 1, __ATOMIC_RELAXED);
	EXPECT_EQ(1, read_count(fd));
}

TEST_F(abi, modify_breakpoint)
{
	check_modify(_metadata, self->cpu, true);
}

TEST_F(abi, modify_breakpoint_under_the_sysctl)
{
	ASSERT_EQ(0, write_file(DORMANT_SYSCTL, "1"));
	check_modify(_metadata, self->cpu, false);
}

TEST_F(abi, breakpoints_keep_their_slots)
{
	struct perf_event_attr attr = as_dormant(breakpoint_attr(&first_word));
	struct rivals slots = {};

	while (rivals_add(&slots, &attr, -1, self->cpu) >= 0)
		;
	if (errno != ENOSPC || !slots.nr)
		SKIP(return, "no breakpoints: %s", strerror(errno));

	ASSERT_EQ(0, cpu_down(self->cpu));
	ASSERT_EQ(-1, perf_open(&attr, -1, self->cpu, -1, 0));
	EXPECT_EQ(ENOSPC, errno);
	ASSERT_EQ(0, close(slots.fd[--slots.nr]));
	EXPECT_LE(0, perf_open(&attr, -1, self->cpu, -1, 0));
}

TEST_F(abi, status_counts_from_the_open)
{
	struct perf_event_attr attr = calls_attr();
	struct perf_dormant_status status, again;
	__u64 at_least = 0, at_most = 0;
	int early, late;

	ASSERT_EQ(0, cpu_cycle(self->cpu));
	early = open_calls(&attr, self->cpu, -1);
	ASSERT_EQ(0, read_status(early, &status));
	EXPECT_EQ(0, status.flags | status.wakes | status.dormant_ns);

	for (int wakes = 1; wakes <= 2; wakes++) {
		at_most -= clock_ns(CLOCK_BOOTTIME);
		ASSERT_EQ(0, cpu_down(self->cpu));
		at_least -= clock_ns(CLOCK_BOOTTIME);
		usleep(PAUSE_US);

		ASSERT_EQ(0, read_status(early, &status));
		EXPECT_EQ(PERF_DORMANT_PARKED, status.flags);
		EXPECT_EQ(wakes - 1, status.wakes);
		EXPECT_LE(wakes * PAUSE_US * 1000, status.dormant_ns);

		at_least += clock_ns(CLOCK_BOOTTIME);
		ASSERT_EQ(0, cpu_up(self->cpu));
		at_most += clock_ns(CLOCK_BOOTTIME);

		ASSERT_EQ(0, read_status(early, &status));
		EXPECT_EQ(0, status.flags);
		EXPECT_EQ(wakes, status.wakes);
		EXPECT_LE(at_least, status.dormant_ns);
		EXPECT_GE(at_most, status.dormant_ns);
	}
	ASSERT_EQ(0, read_status(early, &again));
	EXPECT_EQ(status.dormant_ns, again.dormant_ns);

	ASSERT_EQ(0, cpu_down(self->cpu));
	usleep(PAUSE_US);
	at_most = -clock_ns(CLOCK_BOOTTIME);
	late = open_calls(&attr, self->cpu, -1);
	ASSERT_EQ(0, read_status(late, &status));
	at_most += clock_ns(CLOCK_BOOTTIME);
	EXPECT_EQ(PERF_DORMANT_PARKED, status.flags);
	EXPECT_EQ(0, status.wakes);
	EXPECT_GE(at_most, status.dormant_ns);
}

TEST_F(abi, status_of_a_sibling_that_outlives_its_leader)
{
	struct perf_event_attr attr = calls_attr();
	struct perf_dormant_status status;
	int leader, sibling;

	leader = open_calls(&attr, self->cpu, -1);
	ASSERT_EQ(0, cpu_cycle(self->cpu));
	sibling = open_calls(&attr, self->cpu, leader);
	ASSERT_EQ(0, cpu_cycle(self->cpu));
	ASSERT_EQ(0, close(leader));
	ASSERT_EQ(0, cpu_cycle(self->cpu));

	ASSERT_EQ(0, read_status(sibling, &status));
	EXPECT_EQ(2, status.wakes);
}

TEST_F(abi, status_of_events_that_are_never_dormant)
{
	struct perf_event_attr attr = calls_attr();
	int fd[] = {
		open_calls(&self->plain, self->cpu, -1),
		perf_open(&attr, 0, self->cpu, -1, 0),
		perf_open(&attr, 0, -1, -1, 0),
	};
	struct perf_dormant_status status;

	ASSERT_EQ(0, cpu_cycle(self->cpu));
	ASSERT_EQ(0, cpu_down(self->cpu));
	for (int i = 0; i < ARRAY_SIZE(fd); i++) {
		memset(&status, 0xff, sizeof(status));
		ASSERT_EQ(0, read_status(fd[i], &status));
		EXPECT_EQ(i ? 0 : PERF_DORMANT_DEAD, status.flags);
		EXPECT_EQ(0, status.wakes | status.dormant_ns);
	}
}

static int status_flags(int fd)
{
	struct perf_dormant_status status;

	return read_status(fd, &status) ?: status.flags;
}

TEST_F(abi, status_foretells_which_event_survives)
{
	int mortal = open_calls(&self->plain, self->cpu, -1), survivor;

	ASSERT_EQ(0, write_file(DORMANT_SYSCTL, "1"));
	survivor = open_calls(&self->plain, self->cpu, -1);
	EXPECT_EQ(PERF_DORMANT_MORTAL, status_flags(mortal));
	EXPECT_EQ(0, status_flags(survivor));

	ASSERT_EQ(0, cpu_down(self->cpu));
	EXPECT_EQ(PERF_DORMANT_DEAD, status_flags(mortal));
	EXPECT_EQ(PERF_DORMANT_PARKED, status_flags(survivor));

	ASSERT_EQ(0, cpu_up(self->cpu));
	ASSERT_EQ(0, ioctl(mortal, PERF_EVENT_IOC_ENABLE, 0));
	ASSERT_EQ(0, visit(self->cpu, 10));
	EXPECT_EQ(PERF_DORMANT_DEAD, status_flags(mortal));
	EXPECT_EQ(0, read_count(mortal));
	EXPECT_EQ(0, status_flags(survivor));
	EXPECT_EQ(10, read_count(survivor));
}

TEST_F(abi, event_of_a_task_is_dead_after_its_last_child)
{
	int child_go[2], grandchild_go[2], fd;
	pid_t child;
	char byte;

	ASSERT_EQ(0, pipe(child_go) || pipe(grandchild_go));
	ASSERT_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1));
	child = fork();
	ASSERT_LE(0, child);
	if (!child) {
		close(child_go[1]);
		close(grandchild_go[1]);
		_exit(read(child_go[0], &byte, 1) || (!fork() && read(grandchild_go[0], &byte, 1)));
	}
	self->plain.inherit = 1;
	fd = perf_open(&self->plain, child, -1, -1, 0);

	close(child_go[1]);
	ASSERT_EQ(child, waitpid(child, NULL, 0));
	EXPECT_EQ(0, status_flags(fd));

	close(grandchild_go[1]);
	ASSERT_LT(0, wait(NULL));
	EXPECT_EQ(PERF_DORMANT_DEAD, status_flags(fd));
}

TEST_F(abi, status_size)
{
	struct perf_event_attr attr = calls_attr();
	int fd = open_calls(&attr, self->cpu, -1);
	struct {
		struct perf_dormant_status status;
		__u64 newer, beyond;
	} big = { .status.size = sizeof(big.status) + sizeof(big.newer), .newer = 1, .beyond = 1 };

	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_DORMANT_STATUS, &big));
	EXPECT_EQ(sizeof(big.status), big.status.size);
	EXPECT_EQ(0, big.newer);
	EXPECT_EQ(1, big.beyond);

	big.status.size = PERF_DORMANT_STATUS_SIZE_VER0 - 1;
	ASSERT_EQ(-1, ioctl(fd, PERF_EVENT_IOC_DORMANT_STATUS, &big));
	EXPECT_EQ(EINVAL, errno);
	big.status.size = -1;
	ASSERT_EQ(-1, ioctl(fd, PERF_EVENT_IOC_DORMANT_STATUS, &big));
	EXPECT_EQ(E2BIG, errno);
	ASSERT_EQ(-1, ioctl(fd, PERF_EVENT_IOC_DORMANT_STATUS, NULL));
	EXPECT_EQ(EFAULT, errno);
}

TEST(masks_match_the_bits)
{
	struct perf_event_attr attr = { .dormant = 1 };
	const size_t offset = offsetof(struct perf_event_attr, read_format) + sizeof(__u64);
	__u64 flags;

	memcpy(&flags, (char *)&attr + offset, sizeof(flags));
	EXPECT_EQ(PERF_ATTR_FLAG_DORMANT, flags);

	attr = (struct perf_event_attr) { .dormant_records = 1 };
	memcpy(&flags, (char *)&attr + offset, sizeof(flags));
	EXPECT_EQ(PERF_ATTR_FLAG_DORMANT_RECORDS, flags);
}

/* A sampler of calls, whose records end in their time and CPU */
struct logged {
	int cpu, fd;
	__u64 id, time;
	struct perf_event_mmap_page *ring;
};

static void logged_open(struct __test_metadata *_metadata, struct logged *log, int cpu)
{
	struct perf_event_attr attr = calls_attr();

	attr.dormant_records = 1;
	attr.sample_id_all = 1;
	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
	attr.watermark = 1;
	attr.wakeup_watermark = 1;

	*log = (struct logged) { .cpu = cpu, .fd = open_calls(&attr, cpu, -1) };
	ASSERT_EQ(0, ioctl(log->fd, PERF_EVENT_IOC_ID, &log->id));
	log->ring = ring_map(log->fd, 4);
	ASSERT_NE(NULL, log->ring);
}

/* The ring holds @want, and no more: s for a sample, p for a park and w for a wake. */
static void expect_records(struct __test_metadata *_metadata, struct logged *log, const char *want)
{
	struct perf_record_dormant dormant;
	static struct record record;
	char got[64] = "";

	for (int n = 0; n < sizeof(got) - 1 && ring_next(log->ring, &record); n++) {
		const __u64 *sample_id = record.word;

		got[n] = 's';
		if (record.header.type != PERF_RECORD_SAMPLE) {
			memcpy(&dormant, &record, sizeof(dormant));
			ASSERT_EQ(PERF_RECORD_DORMANT, record.header.type);
			ASSERT_EQ(sizeof(dormant) + 2 * sizeof(__u64), record.header.size);
			EXPECT_EQ(log->id, dormant.id);
			EXPECT_EQ(log->cpu, dormant.cpu);
			EXPECT_EQ(0, dormant.flags & ~PERF_DORMANT_PARKED);
			got[n] = dormant.flags ? 'p' : 'w';
			sample_id += 2;
		}
		EXPECT_LE(log->time, sample_id[0]);
		EXPECT_EQ(log->cpu, *(const int *)&sample_id[1]);
		log->time = sample_id[0];
	}
	EXPECT_STREQ(want, got);
}

TEST_F(abi, records_bracket_the_samples)
{
	struct logged log;

	ASSERT_EQ(0, cpu_down(self->cpu));
	logged_open(_metadata, &log, self->cpu);
	expect_records(_metadata, &log, "");

	ASSERT_EQ(0, visit_briefly(self->cpu, 2));
	ASSERT_EQ(0, visit_briefly(self->cpu, 1));
	expect_records(_metadata, &log, "wsspwsp");

	ASSERT_EQ(0, ioctl(log.fd, PERF_EVENT_IOC_DISABLE, 0));
	ASSERT_EQ(0, visit_briefly(self->cpu, 1));
	expect_records(_metadata, &log, "wp");
}

TEST_F(abi, records_that_do_not_fit_are_announced)
{
	struct logged log;

	logged_open(_metadata, &log, self->cpu);
	ASSERT_EQ(0, ioctl(log.fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 1));
	ASSERT_EQ(0, cpu_down(self->cpu));
	ASSERT_EQ(0, ioctl(log.fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 0));
	ASSERT_EQ(0, cpu_up(self->cpu));
	EXPECT_EQ(1, ring_count(log.ring, PERF_RECORD_LOST));
}

static bool is_readable(int fd, int timeout_ms)
{
	struct pollfd waiter = { .fd = fd, .events = POLLIN };

	return poll(&waiter, 1, timeout_ms) == 1 && waiter.revents == POLLIN;
}

TEST_F(abi, park_record_wakes_the_reader)
{
	struct logged log;

	logged_open(_metadata, &log, self->cpu);
	ASSERT_FALSE(is_readable(log.fd, 0));
	ASSERT_EQ(0, cpu_down(self->cpu));
	EXPECT_TRUE(is_readable(log.fd, 0));
}

TEST_F(abi, wakeup_events_counts_no_dormant_record)
{
	struct perf_event_attr attr = calls_attr();
	struct perf_event_mmap_page *ring;
	int fd;

	attr.dormant_records = 1;
	attr.wakeup_events = 1;
	fd = open_calls(&attr, self->cpu, -1);
	ring = ring_map(fd, 1);
	ASSERT_NE(NULL, ring);

	ASSERT_EQ(0, cpu_down(self->cpu));
	EXPECT_FALSE(is_readable(fd, 0));
	EXPECT_EQ(1, ring_count(ring, PERF_RECORD_DORMANT));
}

TEST_F(abi, records_and_status_across_suspend)
{
	const char *why = sleep_prepare(SLEEP_S3);
	struct perf_dormant_status status;
	struct logged log[2];
	__u64 asleep;

	if (why)
		SKIP(return, "%s", why);

	logged_open(_metadata, &log[0], 0);
	logged_open(_metadata, &log[1], self->cpu);

	/* In this order, the gaps between the readings can only make it less. */
	asleep = clock_ns(CLOCK_MONOTONIC);
	asleep -= clock_ns(CLOCK_BOOTTIME);
	ASSERT_EQ(0, sleep_once(SLEEP_S3));
	asleep += clock_ns(CLOCK_BOOTTIME);
	asleep -= clock_ns(CLOCK_MONOTONIC);

	for (int i = 0; i < ARRAY_SIZE(log); i++) {
		/* The wakeups of this ring have not got stuck. */
		EXPECT_TRUE(is_readable(log[i].fd, 5000));
		ASSERT_EQ(0, visit(log[i].cpu, 1));
		EXPECT_TRUE(is_readable(log[i].fd, 5000));

		expect_records(_metadata, &log[i], "pws");
		ASSERT_EQ(0, read_status(log[i].fd, &status));
		EXPECT_EQ(1, status.wakes);
		EXPECT_LE((__s64)asleep, (__s64)status.dormant_ns);
	}
}

int main(int argc, char **argv)
{
	dormant_supervise();
	return test_harness_run(argc, argv);
}
