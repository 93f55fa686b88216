/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Bound an event's times without trusting perf's clocks or the scheduler.
 *
 * The lower bound is the time for which the target is known to have been on the
 * CPU. The upper bound is the wall clock, less the time for which some other
 * task is known to have been. Load on the machine widens the gap between the
 * two, but cannot put a right answer outside it.
 */
#ifndef PERF_EVENTS_TIMES_H
#define PERF_EVENTS_TIMES_H

#include "user_page.h"

/* Long next to the cost of the system calls around it */
#define STRETCH		(3 * MSEC)

struct bounds {
	__u64 least;
	__s64 most;	/* up to @since */
	__u64 since;	/* 0 while the time should stand still */
};

/* A process that sleeps until it is told to work */
struct peer {
	pid_t pid;
	int socket;
};

/*
 * Stay on the CPU for at least @ns, calling @step if there is one, and return
 * for how long. Only slices without a context switch count.
 */
__u64 work_at(__u64 ns, void (*step)(int), int arg);
__u64 work_for(__u64 ns);

/* The peer has the caller's CPUs, cgroup and inherited events, as of now. */
int peer_start(struct peer *peer);
/* Have @peer work for @ns while the caller sleeps. Returns as work_for(), or 0. */
__u64 peer_work(struct peer *peer, __u64 ns);
void peer_stop(struct peer *peer);

/* Call the first before the time starts, and the second after it has stopped. */
void bounds_start(struct bounds *bounds);
void bounds_stop(struct bounds *bounds);
/* The target was, or was not, on the CPU for @ns. */
void bounds_include(struct bounds *bounds, __u64 ns);
void bounds_exclude(struct bounds *bounds, __u64 ns);
__u64 bounds_most(struct bounds *bounds);

/* perf's clock and the wall clock are calibrated apart: allow them 0.2%. */
#define EXPECT_BOUNDED(time, known) do {			\
	struct bounds *b__ = (known);				\
	__u64 most__ = bounds_most(b__), time__ = (time);	\
								\
	EXPECT_GE(time__, b__->least - b__->least / 512);	\
	EXPECT_LE(time__, most__ + most__ / 512);		\
} while (0)

/* These are for EXPECT_TRUE(), and print the times if they return false. */

/* Neither time steps back from reading @a to reading @b, and @b is sane. */
bool times_ordered(const char *what, const struct reading *a, const struct reading *b);
bool times_between(const char *what, const struct reading *before, const struct reading *r,
		   const struct reading *after);
/* The page of an enabled event, brought up to date, lies between two reads. */
bool page_extrapolates(const struct reading *before, const struct page_reading *page,
		       const struct reading *after);

#endif /* PERF_EVENTS_TIMES_H */
