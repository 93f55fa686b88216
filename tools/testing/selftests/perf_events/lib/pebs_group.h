/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A group whose members sample into one ring. Nothing here returns an error: a
 * call that fails ends the test, so a fixture cleans up in FIXTURE_TEARDOWN_PARENT().
 */
#ifndef PERF_EVENTS_PEBS_GROUP_H
#define PERF_EVENTS_PEBS_GROUP_H

#include <signal.h>

#include "pebs_pmu.h"
#include "ring.h"

#define PERIOD		10007L
#define RING_PAGES	128
#define MAX_SAMPLES	8192
#define GROUP_SIZE	6

/* No test counts this far, and a counter that steps back jumps by about 2^48. */
#define TOO_MANY	0x100000000000ULL

struct sample {
	int from;		/* the member that sampled */
	__u32 tid;
	__u16 misc;
	__u64 ip, period;
	unsigned int present;	/* a bit for each member that has a count */
	__u64 count[GROUP_SIZE];
};

struct group {
	const struct core_pmu *pmu;
	pid_t pid;

	int size, fd[GROUP_SIZE];
	__u64 id[GROUP_SIZE];
	struct perf_event_mmap_page *ring;

	int samples, unthrottles;
	struct sample *sample;
};

/* The library's ASSERT: unless @holds, print the reason and fail the test at once. */
__printf(2, 3) void require(bool holds, const char *format, ...);

/* Events in user mode that read as a group */
struct perf_event_attr counting(struct group *g, __u64 config);
struct perf_event_attr software(struct group *g, __u64 config);
struct perf_event_attr sampling(struct group *g, __u64 config, __u64 period);
struct perf_event_attr precise(struct group *g, __u64 config, __u64 period);

/* The group is the caller's, unless its pid is changed before the first member. */
void group_init(struct group *g, const struct core_pmu *pmu);
/* Returns the new member's index. The first is the leader, and starts disabled. */
int group_add(struct group *g, struct perf_event_attr attr);
void group_close(struct group *g);
void group_ioctl(struct group *g, int member, unsigned long request, long arg);

/* read(2) of the whole group */
struct sample group_read(struct group *g);
/* Take what the ring holds. Returns the number of samples so far. */
int group_collect(struct group *g);
int samples_from(struct group *g, int member);

void group_start(struct group *g);
void group_stop(struct group *g);
/* Stop, and take the samples. Returns the totals. */
struct sample group_finish(struct group *g);
/* Start, work and finish. */
struct sample group_run(struct group *g, long insns);

/* Add each signal of this @number to signals_so_far(). */
void count_signals(int number);
int signals_so_far(void);
/* Have the leader send a SIGIO for each sample, and count those. */
void ask_for_signals(struct group *g);

#endif /* PERF_EVENTS_PEBS_GROUP_H */
