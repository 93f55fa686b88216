// SPDX-License-Identifier: GPL-2.0
/*
 * Preloaded into QEMU, this makes a guest's time pass SLOWDOWN times more slowly.
 * An emulated debug kernel is otherwise left with little time between its ticks.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <time.h>

#define SECOND	1000000000LL

static int (*real_clock_gettime)(clockid_t clock, struct timespec *now);
static int (*real_ppoll)(struct pollfd *fds, nfds_t nr, const struct timespec *timeout,
			 const sigset_t *signals);

static struct timespec scaled(const struct timespec *time, int times, int over)
{
	long long ns = (time->tv_sec * SECOND + time->tv_nsec) / over * times;

	return (struct timespec) { ns / SECOND, ns % SECOND };
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
	int result;

	if (!real_clock_gettime)
		real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
	result = real_clock_gettime(clock, now);
	if (!result && clock == CLOCK_MONOTONIC)
		*now = scaled(now, 1, SLOWDOWN);
	return result;
}

/* QEMU waits here for its next timer. */
int ppoll(struct pollfd *fds, nfds_t nr, const struct timespec *timeout, const sigset_t *signals)
{
	struct timespec longer;

	if (!real_ppoll)
		real_ppoll = dlsym(RTLD_NEXT, "ppoll");
	if (timeout)
		longer = scaled(timeout, SLOWDOWN, 1);
	return real_ppoll(fds, nr, timeout ? &longer : NULL, signals);
}
