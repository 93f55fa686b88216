// SPDX-License-Identifier: GPL-2.0
/* A group that takes snapshots does not batch the samples that somebody waits for. */
#include <sys/socket.h>
#include <sys/wait.h>

#include "pebs_snapshot_fixture.h"

TEST_F(snapshot, wakeup_events)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = precise(g, INSTRUCTIONS, PERIOD);
	struct sample total;

	attr.wakeup_events = 1;
	add_usual(g, attr);
	total = group_run(g, 100 * PERIOD);

	check_siblings(g, &total);
	EXPECT_EQ(total.count[SAMPLER] / PERIOD, g->samples);
	EXPECT_COUNT(g, PERIOD + self->pmu.late, g->sample[0].count[SAMPLER]);
	EXPECT_COUNT(g, 50 * PERIOD + self->pmu.late, g->sample[49].count[SAMPLER]);
}

/* A program that wants a signal for each overflow gets no batches. */
TEST_F(snapshot, signal_for_each_sample)
{
	struct group *g = &self->g;
	struct sample total;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	ask_for_signals(g);
	total = group_run(g, 50 * PERIOD + PERIOD / 4);

	check_usual(g, &total);
	EXPECT_EQ(g->samples, signals_so_far());
}

TEST_F(snapshot, refresh_limits_samples)
{
	struct group *g = &self->g;
	struct sample total;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	group_ioctl(g, SAMPLER, PERF_EVENT_IOC_REFRESH, 5);
	work(50 * PERIOD);
	total = group_finish(g);

	EXPECT_EQ(5, g->samples);
	check_monotonic(g, &total);
	check_period(g, SAMPLER, PERIOD, total.count[SAMPLER]);
}

/* The batch ends there and then, and the next overflow is the first that counts. */
TEST_F(snapshot, refresh_while_running)
{
	struct group *g = &self->g;
	struct sample total;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	group_start(g);
	work(20 * PERIOD + PERIOD / 2);
	group_ioctl(g, SAMPLER, PERF_EVENT_IOC_REFRESH, 5);
	work(50 * PERIOD);
	total = group_finish(g);

	EXPECT_EQ(25, g->samples);
	check_monotonic(g, &total);
	check_period(g, SAMPLER, PERIOD, total.count[SAMPLER]);
}

TEST_F(snapshot, signals_asked_for_while_running)
{
	struct group *g = &self->g;
	struct sample total;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	group_start(g);
	work(20 * PERIOD + PERIOD / 2);
	ask_for_signals(g);
	work(30 * PERIOD);
	total = group_finish(g);

	check_usual(g, &total);
	EXPECT_EQ(g->samples - 20, signals_so_far());
}

static bool kernel_has_warned(void)
{
	return read_number(SYSCTL "tainted") & 512;
}

/* With enough skid, one PMI finds several records, which share its SIGTRAP. */
TEST_F(snapshot, sigtrap_for_several_records)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = precise(g, INSTRUCTIONS, 301);

	if (kernel_has_warned())
		SKIP(return, "the kernel has warned before, and may not do so again");

	attr.sigtrap = 1;
	attr.remove_on_exec = 1;
	count_signals(SIGTRAP);
	group_add(g, attr);
	group_run(g, PERIOD);

	ASSERT_LT(0, signals_so_far());
	ASSERT_FALSE(kernel_has_warned());
	if (!self->pmu.emulated && signals_so_far() >= g->samples)
		SKIP(return, "the skid is too short for a PMI to find several records");
}

/* The event has left the context of a task that runs on. */
TEST_F(snapshot, signals_asked_for_after_exec)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = precise(g, INSTRUCTIONS, PERIOD);
	pid_t child;
	int ends[2];
	char byte = 0;

	if (kernel_has_warned())
		SKIP(return, "the kernel has warned before, and may not do so again");

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	child = fork();
	ASSERT_LE(0, child);
	if (!child) {
		if (read(ends[1], &byte, 1) == 1 && dup2(ends[1], 1) == 1)
			execlp("sh", "sh", "-c", "echo; while kill -0 $PPID; do :; done", NULL);
		_exit(1);
	}
	close(ends[1]);
	g->pid = child;
	attr.remove_on_exec = 1;
	group_add(g, attr);
	ASSERT_EQ(0, pin_to_cpu(g->pid, !g->pmu->cpu));
	ASSERT_EQ(1, write(ends[0], &byte, 1));
	ASSERT_EQ(1, read(ends[0], &byte, 1));

	EXPECT_EQ(0, fcntl(g->fd[SAMPLER], F_SETFL, O_ASYNC));
	EXPECT_FALSE(kernel_has_warned());
	kill(g->pid, SIGKILL);
	ASSERT_EQ(g->pid, waitpid(g->pid, NULL, 0));
}

/* A record has no times, so a sample that has them is written at once. */
TEST_F(snapshot, times_are_fresh)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = precise(g, INSTRUCTIONS, PERIOD);
	long before = pmi_count();

	attr.read_format = READ_TIMES;
	group_add(g, attr);
	group_start(g);
	work(50 * PERIOD + PERIOD / 2);
	EXPECT_LE(49, ring_count(g->ring, PERF_RECORD_SAMPLE));
	EXPECT_LE(49, pmi_count() - before);
}

TEST_HARNESS_MAIN
