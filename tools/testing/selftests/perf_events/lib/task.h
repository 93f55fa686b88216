/* SPDX-License-Identifier: GPL-2.0 */
/* Place a task, time it, and give it known work. Failure is -1 with errno set. */
#ifndef PERF_EVENTS_TASK_H
#define PERF_EVENTS_TASK_H

#include <sched.h>
#include <time.h>
#include <linux/types.h>

#define MSEC		1000000ULL
#define NOBODY		65534	/* the user and group id */

/* The @n-th CPU that the caller may run on, or -1 */
int allowed_cpu(int n);
/* The highest CPU in @set, or -1 */
int last_cpu(cpu_set_t *set);
/* @pid 0 is the caller, which is on @cpu when this returns. */
int pin_to_cpu(pid_t pid, int cpu);
/* Run @pid under SCHED_FIFO. */
int set_priority(pid_t pid, int priority);

__u64 clock_ns(clockid_t clock);
/* A clock that nothing adjusts */
__u64 wall_ns(void);
/* Those of the calling thread, so far */
long context_switches(void);

/* Use @ns of CPU time, much of it in the kernel. */
void spin(__u64 ns);
/* Go round an empty loop, with no system call. */
void spin_in_user_mode(int rounds);

/*
 * Take @pages page faults in user mode. There are no others, once the caller
 * has been through this function since its last fork().
 */
int fault_pages(int pages);

/* Zeroed memory that stays shared after a fork(). NULL on failure. */
void *shared_memory(size_t size);

#endif /* PERF_EVENTS_TASK_H */
