// SPDX-License-Identifier: GPL-2.0
/* A read or an ioctl reaches every task of an inherited event once, whatever the tasks do. */
#include <sys/socket.h>

#include "../kselftest_harness.h"
#include "lib/sources.h"
#include "lib/user_page.h"

#define TIMEOUT		300
#define MEMBERS		8
#define CHILDREN	200

/* The hits of all tasks: an event has counted at least @done, and at most @begun. */
struct hits {
	__u64 begun, done;
	/* Orders for the children */
	int turn;
	bool stop;
};

FIXTURE(family) {
	struct perf_event_attr attr;
	struct hits *hits;
	int cpu[2], fd[MEMBERS];
};

FIXTURE_VARIANT(family) {
	bool inherit_stat;
};

FIXTURE_VARIANT_ADD(family, plain) { false };
FIXTURE_VARIANT_ADD(family, inherit_stat) { true };

FIXTURE_SETUP(family)
{
	self->cpu[0] = allowed_cpu(0);
	self->cpu[1] = allowed_cpu(1);
	if (self->cpu[1] < 0)
		SKIP(return, "needs two CPUs");
	ASSERT_EQ(0, pin_to_cpu(0, self->cpu[0]));

	self->attr = source_counter_attr(TRACE);
	self->attr.inherit = 1;
	self->attr.inherit_stat = variant->inherit_stat;
	if (!can_open(self->attr, 0, -1))
		SKIP(return, "cannot open a tracepoint: %s", strerror(errno));
	self->hits = shared_memory(sizeof(*self->hits));
	ASSERT_NE(NULL, self->hits);
}

FIXTURE_TEARDOWN(family)
{
	if (self->hits)
		__atomic_store_n(&self->hits->stop, true, __ATOMIC_SEQ_CST);
	while (wait(NULL) > 0)
		;
}

#define LOAD(word)	__atomic_load_n(&(word), __ATOMIC_SEQ_CST)

static void hit(struct hits *hits, int n)
{
	__atomic_add_fetch(&hits->begun, n, __ATOMIC_SEQ_CST);
	for (int i = 0; i < n; i++)
		fire(TRACE);
	__atomic_add_fetch(&hits->done, n, __ATOMIC_SEQ_CST);
}

static int hit_in_child(struct hits *hits, int n)
{
	pid_t child = fork();

	if (!child) {
		hit(hits, n);
		_exit(0);
	}
	return child > 0 && waitpid(child, NULL, 0) == child ? 0 : -1;
}

/* An event that is not inherited keeps the caller from trading contexts with a child. */
static int forbid_trades(void)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_DUMMY);

	return perf_open(&attr, 0, -1, -1, 0);
}

/* self->fd[0] leads, and reads as a group. The siblings read alone. */
static int open_group(FIXTURE_DATA(family) * self, int members)
{
	struct perf_event_attr leader = self->attr;

	leader.read_format = READ_GROUP;
	self->fd[0] = perf_open(&leader, 0, -1, -1, 0);
	for (int i = 1; i < members; i++) {
		self->fd[i] = perf_open(&self->attr, 0, -1, self->fd[0], 0);
		if (self->fd[i] < 0)
			return -1;
	}
	return self->fd[0] < 0 ? -1 : 0;
}

static void expect_all_hits(struct __test_metadata *_metadata, int leader, struct hits *hits)
{
	__u64 done = LOAD(hits->done);
	struct group_reading r;

	ASSERT_EQ(0, read_group(leader, &r)) TH_LOG("read: %m");
	for (int i = 0; i < r.nr; i++) {
		ASSERT_LE(done, r.member[i].count);
		ASSERT_GE(LOAD(hits->begun), r.member[i].count);
	}
}

TEST_F_TIMEOUT(family, group_read_while_children_come_and_go, TIMEOUT)
{
	pid_t parent;

	ASSERT_EQ(0, open_group(self, MEMBERS));
	parent = fork();
	ASSERT_LE(0, parent);
	if (!parent) {
		pin_to_cpu(0, self->cpu[1]);
		for (int i = 0; i < CHILDREN && !LOAD(self->hits->stop); i++)
			hit_in_child(self->hits, 10);
		_exit(0);
	}

	while (!waitpid(parent, NULL, WNOHANG))
		expect_all_hits(_metadata, self->fd[0], self->hits);
	ASSERT_EQ(10 * CHILDREN, self->hits->done);
	expect_all_hits(_metadata, self->fd[0], self->hits);
}

/* Make @n hits in a child that then waits, in sh if it is to @exec, until its socket closes. */
static int start_child(struct hits *hits, int n, bool exec)
{
	int ends[2];
	char byte;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -1;
	if (!fork()) {
		hit(hits, n);
		dup2(ends[1], STDIN_FILENO);
		dup2(ends[1], STDOUT_FILENO);
		/* Or the events would stay open. */
		syscall(__NR_close_range, STDERR_FILENO + 1, ~0U, 0);
		if (exec)
			execlp("sh", "sh", "-c", "echo; read line", NULL);
		_exit(exec || write(STDOUT_FILENO, "", 1) != 1 || read(STDIN_FILENO, &byte, 1));
	}
	close(ends[1]);
	return read(ends[0], &byte, 1) == 1 ? ends[0] : -1;
}

TEST_F_TIMEOUT(family, group_read_after_members_join_and_leave, TIMEOUT)
{
	struct group_reading r;
	int older, younger, late, result;

	ASSERT_LE(0, forbid_trades());
	ASSERT_EQ(0, open_group(self, 3));
	older = start_child(self->hits, 1, false);
	late = perf_open(&self->attr, 0, -1, self->fd[0], 0);
	close(self->fd[1]);
	younger = start_child(self->hits, 10, false);
	result = read_group(self->fd[0], &r);
	shutdown(older, SHUT_RDWR);
	shutdown(younger, SHUT_RDWR);

	ASSERT_EQ(0, result);
	ASSERT_EQ(3, r.nr);
	EXPECT_EQ(11, r.member[0].count);
	EXPECT_EQ(11, r.member[1].count);
	EXPECT_EQ(10, r.member[2].count);
	EXPECT_EQ(10, read_count(late));
}

TEST_F_TIMEOUT(family, group_read_after_a_child_has_lost_its_leader, TIMEOUT)
{
	struct perf_event_attr leader = self->attr;
	int child, result, sibling;
	struct group_reading r;
	long long alone;

	ASSERT_LE(0, forbid_trades());
	leader.read_format = READ_GROUP;
	leader.remove_on_exec = 1;
	self->fd[0] = perf_open(&leader, 0, -1, -1, 0);
	sibling = perf_open(&self->attr, 0, -1, self->fd[0], 0);
	ASSERT_LE(0, sibling);

	child = start_child(self->hits, 10, true);
	ASSERT_LE(0, child);
	result = read_group(self->fd[0], &r);
	alone = read_count(sibling);
	close(child);

	ASSERT_EQ(0, result);
	EXPECT_EQ(10, r.member[0].count);
	/* The shell may have made hits of its own. */
	EXPECT_LE(10, alone);
	EXPECT_EQ(alone, r.member[1].count);
}

/* Two tasks with unequal counts yield one CPU to each other, and so trade contexts. */
TEST_F_TIMEOUT(family, read_while_children_switch, TIMEOUT)
{
	ASSERT_EQ(0, open_group(self, 2));
	for (int hits = 1; hits <= 100; hits *= 100) {
		if (fork())
			continue;
		pin_to_cpu(0, self->cpu[1]);
		hit(self->hits, hits);
		while (!LOAD(self->hits->stop))
			sched_yield();
		_exit(0);
	}
	while (LOAD(self->hits->done) != 101)
		usleep(1000);

	for (int i = 0; i < 200; i++) {
		ASSERT_EQ(101, read_count(self->fd[1]));
		expect_all_hits(_metadata, self->fd[0], self->hits);
	}
}

TEST_F_TIMEOUT(family, reset_forgets_children_that_have_exited, TIMEOUT)
{
	struct group_reading before, after;

	ASSERT_EQ(0, open_group(self, 3));
	ASSERT_EQ(0, hit_in_child(self->hits, 1000));
	ASSERT_EQ(0, hit_in_child(self->hits, 1000));
	ASSERT_EQ(0, ioctl(self->fd[0], PERF_EVENT_IOC_DISABLE, 0));
	ASSERT_EQ(0, read_group(self->fd[0], &before));

	ASSERT_EQ(0, ioctl(self->fd[1], PERF_EVENT_IOC_RESET, 0));
	EXPECT_EQ(0, read_count(self->fd[1]));
	EXPECT_EQ(2000, read_count(self->fd[2]));

	ASSERT_EQ(0, ioctl(self->fd[0], PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP));
	ASSERT_EQ(0, read_group(self->fd[0], &after));
	EXPECT_EQ(0, after.member[0].count | after.member[1].count | after.member[2].count);
	EXPECT_EQ(before.enabled, after.enabled);
}

static void fork_at_each_turn(struct hits *hits, int socket)
{
	char byte;

	forbid_trades();
	for (int turn = 1; !LOAD(hits->stop); turn++) {
		while (LOAD(hits->turn) != turn && !LOAD(hits->stop))
			;
		if (!fork()) {
			hit(hits, read(socket, &byte, 1) == 1);
			_exit(write(socket, "", 1) != 1);
		}
		wait(NULL);
	}
	_exit(0);
}

/* A child forks just as the event is enabled. Its older sibling holds the ioctl up. */
TEST_F_TIMEOUT(family, enable_reaches_a_task_that_is_being_forked, TIMEOUT)
{
	int fd, older, ends[2];
	char byte;

	ASSERT_LE(0, forbid_trades());
	fd = perf_open(&self->attr, 0, -1, -1, 0);
	ASSERT_EQ(0, pin_to_cpu(0, self->cpu[1]));
	older = start_child(self->hits, 0, false);
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	if (!fork()) {
		close(ends[0]);
		fork_at_each_turn(self->hits, ends[1]);
	}
	EXPECT_EQ(0, pin_to_cpu(0, self->cpu[0]));

	for (int turn = 1; turn <= 10 && __test_passed(_metadata); turn++) {
		ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
		__atomic_store_n(&self->hits->turn, turn, __ATOMIC_SEQ_CST);
		ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
		EXPECT_EQ(1, write(ends[0], "", 1));
		EXPECT_EQ(1, read(ends[0], &byte, 1));
		EXPECT_EQ(turn, read_count(fd));
	}
	close(ends[0]);
	shutdown(older, SHUT_RDWR);
}

/* The child works for the parent on one CPU, which is when two tasks trade contexts. */
TEST_F_TIMEOUT(family, page_stays_with_its_task, TIMEOUT)
{
	struct perf_event_attr attr = user_faults_attr();
	struct perf_event_mmap_page *page;
	long long before, written;
	int fd;

	attr.inherit = 1;
	attr.inherit_stat = variant->inherit_stat;
	fd = perf_open(&attr, 0, self->cpu[0], -1, 0);
	page = ring_map(fd, variant->inherit_stat);
	ASSERT_NE(NULL, page);
	/* An event that only shares the page neither pins nor unpins anything. */
	attr.disabled = 1;
	ASSERT_EQ(0, close(perf_open(&attr, 0, self->cpu[0], fd, PERF_FLAG_FD_OUTPUT)));

	for (int i = 0; i < 20; i++) {
		ASSERT_EQ(0, hit_in_child(self->hits, 1));
		ASSERT_EQ(0, fault_pages(100));
		before = read_count(fd);
		/* The page is written at a switch, and a short sleep can be over before one. */
		for (long switches = context_switches(); context_switches() == switches;)
			usleep(1000);
		written = read_page(page).count;
		ASSERT_LE(before, written);
		ASSERT_GE(read_count(fd), written);
	}
}

TEST_HARNESS_MAIN
