/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Open hardware events, and keep them off the PMU. All of them count cycles,
 * which every PMU has, so they compete for the same counters.
 */
#ifndef PERF_EVENTS_HARDWARE_H
#define PERF_EVENTS_HARDWARE_H

#include "event.h"

#define MAX_RIVALS	128

/* Events that are there only to use up counters */
struct rivals {
	int nr;
	int fd[MAX_RIVALS];
};

/* The type of @cpu's PMU where CPUs can differ, or else 0 */
long core_pmu_type(int cpu);
/* Cycles, on the PMU that @cpu has */
struct perf_event_attr hardware_attr(int cpu);
/* Is there a PMU on @cpu, and may the caller count all that runs there? */
bool have_hardware(int cpu);
/* Is the PMU an emulator's that describes itself in CPUID, as far as @leaf? */
bool have_emulated_pmu(unsigned int leaf);

/* Returns the new event. */
int rivals_add(struct rivals *rivals, struct perf_event_attr *attr, pid_t pid, int cpu);
void rivals_close(struct rivals *rivals);
/* @request is PERF_EVENT_IOC_ENABLE or PERF_EVENT_IOC_DISABLE. */
int rivals_ioctl(struct rivals *rivals, unsigned long request);
/* Wait until each of @rivals has run some more. Without rotation, give up after 5 s. */
bool rivals_take_turns(struct rivals *rivals);

/*
 * Take every counter of @cpu that is not pinned already. While these are enabled
 * no flexible event runs there, and task events and younger CPU events that are
 * pinned go into error.
 */
int pmu_fill(struct rivals *rivals, int cpu);
/* How many counters pmu_fill() would take */
int pmu_free_counters(int cpu);

/*
 * Make the flexible events of task @pid, or of @cpu if @pid is -1, take turns on
 * @cpu's PMU: add twice as many as fit. A task's events do not take turns with
 * a CPU's, which always come first.
 */
int pmu_crowd(struct rivals *rivals, pid_t pid, int cpu);

#endif /* PERF_EVENTS_HARDWARE_H */
