// SPDX-License-Identifier: GPL-2.0
/*
 * bperf-brood COUNT PAUSE: fork COUNT children, four at a time with PAUSE microseconds in
 * between. Each renames itself once and exits. Prints how many there were, also at SIGTERM.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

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
		for (int i = 0; i < 4 && born < count; i++, born++) {
			pid_t pid = fork();

			if (pid < 0)
				err(1, "fork");
			if (!pid)
				_exit(prctl(PR_SET_NAME, "child"));
		}
		while (wait(&status) > 0) {
			if (status)
				errx(1, "a child has failed");
		}
		if (pause)
			usleep(pause);
	}

	printf("%ld\n", born);
	return 0;
}
