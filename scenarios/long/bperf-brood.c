// SPDX-License-Identifier: GPL-2.0
/*
 * bperf-brood COUNT PAUSE: start COUNT processes, four at a time with PAUSE microseconds in
 * between. Each renames itself once and exits. Prints how many there were, also at SIGTERM.
 * They share this one's memory, since copying it would take most of an emulator's time.
 */
#define _GNU_SOURCE
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define WIDTH 4

static long double stacks[WIDTH][1024];

static int child(void *unused)
{
	return prctl(PR_SET_NAME, "child");
}

static int terminated(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGTERM);
}

int main(int argc, char **argv)
{
	long count, pause, born = 0;
	sigset_t term;
	int status;

	if (argc != 3)
		errx(2, "usage: bperf-brood COUNT PAUSE");
	count = atol(argv[1]);
	pause = atol(argv[2]);

	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);

	while (born < count && !terminated()) {
		for (int i = 0; i < WIDTH && born < count; i++, born++) {
			if (clone(child, &stacks[i] + 1, CLONE_VM | SIGCHLD, NULL) < 0)
				err(1, "clone");
		}
		while (wait(&status) > 0) {
			if (status)
				errx(1, "a child has failed");
		}
		if (pause)
			usleep(pause);
		else if (born % 10000 == 0)
			fprintf(stderr, "%ld children\n", born);
	}

	printf("%ld\n", born);
	return 0;
}
