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

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "helpers.h"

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

static inline __u64 wall_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC_RAW);
}

/* The @n-th CPU that the caller may run on, or -1 */
static inline int allowed_cpu(int n)
{
	cpu_set_t set;

	if (sched_getaffinity(0, sizeof(set), &set))
		return -1;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &set) && !n--)
			return cpu;
	}
	return -1;
}

static inline long context_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/*
 * Stay on the CPU for at least @ns, calling @step if there is one, and return
 * for how long. Only slices without a context switch count.
 */
static inline __u64 work_at(__u64 ns, void (*step)(int), int arg)
{
	__u64 done = 0;

	while (done < ns) {
		long switches = context_switches();
		__u64 start = wall_ns(), slice;

		do {
			if (step)
				step(arg);
			slice = wall_ns() - start;
		} while (slice < MSEC);

		if (context_switches() == switches)
			done += slice;
	}
	return done;
}

static inline __u64 work(__u64 ns)
{
	return work_at(ns, NULL, 0);
}

/* Call before the time starts. */
static inline void bounds_start(struct bounds *bounds)
{
	bounds->since = wall_ns();
}

static inline __u64 bounds_most(struct bounds *bounds)
{
	return bounds->most + (bounds->since ? wall_ns() - bounds->since : 0);
}

/* Call after the time has stopped. */
static inline void bounds_stop(struct bounds *bounds)
{
	bounds->most = bounds_most(bounds);
	bounds->since = 0;
}

/* The target was on the CPU for @ns. */
static inline void bounds_include(struct bounds *bounds, __u64 ns)
{
	if (bounds->since)
		bounds->least += ns;
}

/* The target was not on the CPU for @ns. */
static inline void bounds_exclude(struct bounds *bounds, __u64 ns)
{
	if (bounds->since)
		bounds->most -= ns;
}

/* perf's clock and the wall clock are calibrated apart: allow them 0.2%. */
#define EXPECT_BOUNDED(time, known) do {			\
	struct bounds *b__ = (known);				\
	__u64 most__ = bounds_most(b__), time__ = (time);	\
								\
	EXPECT_GE(time__, b__->least - b__->least / 512);	\
	EXPECT_LE(time__, most__ + most__ / 512);		\
} while (0)

/* Neither time steps back from reading @a to reading @b, and @b is sane. */
static inline void expect_ordered(struct __test_metadata *_metadata, const char *what,
				  const struct reading *a, const struct reading *b)
{
	EXPECT_TRUE(a->enabled <= b->enabled && a->running <= b->running &&
		    b->running <= b->enabled)
		TH_LOG("%s: enabled %llu, then %llu; running %llu, then %llu", what,
		       a->enabled, b->enabled, a->running, b->running);
}

static inline void expect_between(struct __test_metadata *_metadata, const char *what,
				  const struct reading *before, const struct reading *r,
				  const struct reading *after)
{
	expect_ordered(_metadata, what, before, r);
	expect_ordered(_metadata, what, r, after);
}

/* Have @peer work for @ns while the caller sleeps. Returns as work(), or 0. */
static inline __u64 peer_work(struct peer *peer, __u64 ns)
{
	if (write(peer->socket, &ns, sizeof(ns)) != sizeof(ns) ||
	    read(peer->socket, &ns, sizeof(ns)) != sizeof(ns))
		return 0;
	return ns;
}

/* The peer has the caller's CPUs, cgroup and inherited events, as of now. */
static inline int peer_start(struct peer *peer)
{
	int ends[2];
	__u64 ns;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends))
		return -1;
	peer->pid = fork();
	if (peer->pid) {
		close(ends[1]);
		peer->socket = ends[0];
		return peer->pid < 0 ? -1 : 0;
	}

	close(ends[0]);
	while (read(ends[1], &ns, sizeof(ns)) == sizeof(ns)) {
		ns = work(ns);
		if (write(ends[1], &ns, sizeof(ns)) != sizeof(ns))
			break;
	}
	_exit(0);
}

static inline void peer_stop(struct peer *peer)
{
	if (peer->pid <= 0)
		return;
	/* Later peers hold copies of the socket, so closing it would not do. */
	shutdown(peer->socket, SHUT_RDWR);
	waitpid(peer->pid, NULL, 0);
	close(peer->socket);
	peer->pid = 0;
}

#endif /* PERF_EVENTS_TIMES_H */
