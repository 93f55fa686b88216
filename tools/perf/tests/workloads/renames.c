// SPDX-License-Identifier: GPL-2.0
/*
 * renames SHAPE [COUNT]: fire task:task_rename COUNT times, in a family of
 * tasks of the given shape. Each new name is "renamed". If RENAMES_GATE is set
 * it names a FIFO, and the work starts when a byte can be read from that.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <linux/compiler.h>
#include <linux/kernel.h>
#include "../tests.h"

#define WIDTH	4

static int count = 10000;
static pthread_t main_thread;

/* The @nth of @parts shares of the count */
static int share(int nth, int parts)
{
	return count / parts + (nth < count % parts);
}

static void rename_self(int times)
{
	for (int i = 0; i < times; i++) {
		prctl(PR_SET_NAME, "renamed");
		if (i % 500 == 499)
			sched_yield();
	}
}

/* Print "waiting" and wait. */
static void pass_gate(void)
{
	const char *gate = getenv("RENAMES_GATE");
	char byte;
	int fd;

	if (!gate)
		return;

	fd = open(gate, O_RDWR);
	if (fd < 0 || dprintf(STDOUT_FILENO, "waiting\n") < 0 || read(fd, &byte, 1) != 1)
		err(1, "%s", gate);
	close(fd);
}

static bool in_new_child(void)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	return !pid;
}

static void reap_all(void)
{
	int status;

	while (wait(&status) > 0) {
		if (status)
			errx(1, "a child has failed");
	}
}

static pthread_t start_thread(void *(*func)(void *), long arg)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, func, (void *)arg))
		errx(1, "cannot create a thread");
	return thread;
}

static void *renamer(void *times)
{
	rename_self((long)times);
	return NULL;
}

static void self(void)
{
	pass_gate();
	rename_self(count);
}

/* A chain of processes, each the child of the one before */
static void chain(void)
{
	pass_gate();
	for (int depth = 0; depth < WIDTH; depth++) {
		rename_self(share(depth, WIDTH));
		if (!in_new_child())
			break;
	}
	reap_all();
}

static void threads(void)
{
	pthread_t all[WIDTH];

	pass_gate();
	for (int i = 0; i < WIDTH; i++)
		all[i] = start_thread(renamer, share(i, WIDTH));
	for (int i = 0; i < WIDTH; i++)
		pthread_join(all[i], NULL);
}

/* A short-lived child for every 20 renames */
static void brood(void)
{
	int children = DIV_ROUND_UP(count, 20);

	pass_gate();
	for (int i = 0; i < children; i++) {
		if (in_new_child()) {
			rename_self(share(i, children));
			_exit(0);
		}
		if (i % WIDTH == WIDTH - 1)
			reap_all();
	}
	reap_all();
}

static void *outlive_main_thread(void *arg __maybe_unused)
{
	pthread_join(main_thread, NULL);
	rename_self(count);
	_exit(0);
}

/* The thread that forks is the child's main thread, and exits by returning. */
static void *fork_and_return(void *arg __maybe_unused)
{
	if (in_new_child()) {
		main_thread = pthread_self();
		start_thread(outlive_main_thread, 0);
	}
	return NULL;
}

/* A child's main thread exits, and then its other thread works. */
static void orphan(void)
{
	pass_gate();
	pthread_join(start_thread(fork_and_return, 0), NULL);
	reap_all();
}

static void *exec_self(void *arg __maybe_unused)
{
	char number[16];

	snprintf(number, sizeof(number), "%d", count);
	execl("/proc/self/exe", "perf", "test", "-w", "renames", "chain", number, NULL);
	err(1, "exec");
}

/* A thread that is not the leader calls exec, and the new program works. */
static void usurper(void)
{
	pass_gate();
	unsetenv("RENAMES_GATE");
	pthread_join(start_thread(exec_self, 0), NULL);
}

/* The child is there before the gate opens. */
static void early_child(void)
{
	if (in_new_child())
		self();
	reap_all();
}

static void *gated_parent(void *arg __maybe_unused)
{
	pass_gate();
	rename_self(count / 4);
	if (in_new_child()) {
		rename_self(count / 2);
		_exit(0);
	}
	reap_all();
	return NULL;
}

/* A second thread is there before the gate opens. It does a quarter, and its child half. */
static void early_thread(void)
{
	pthread_join(start_thread(gated_parent, 0), NULL);
	rename_self(count - count / 4 - count / 2);
}

/* The same behind a first gate */
static void late_thread(void)
{
	pass_gate();
	early_thread();
}

static const struct {
	const char *name;
	void (*run)(void);
} shapes[] = {
	{ "self", self },
	{ "chain", chain },
	{ "threads", threads },
	{ "brood", brood },
	{ "orphan", orphan },
	{ "usurper", usurper },
	{ "early-child", early_child },
	{ "early-thread", early_thread },
	{ "late-thread", late_thread },
};

static int renames(int argc, const char **argv)
{
	if (argc > 1)
		count = atoi(argv[1]);

	for (size_t i = 0; argc > 0 && count > 0 && i < ARRAY_SIZE(shapes); i++) {
		if (!strcmp(argv[0], shapes[i].name)) {
			shapes[i].run();
			return 0;
		}
	}

	fprintf(stderr, "Arguments: SHAPE [COUNT], where COUNT is positive and SHAPE one of:");
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		fprintf(stderr, " %s", shapes[i].name);
	fprintf(stderr, "\n");
	return 1;
}

DEFINE_WORKLOAD(renames);
