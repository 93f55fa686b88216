/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Open hardware events, and keep them off the PMU. All of them count cycles,
 * which every PMU has, so they compete for the same counters.
 */
#ifndef PERF_EVENTS_HARDWARE_H
#define PERF_EVENTS_HARDWARE_H

#include <glob.h>

#include "helpers.h"

#define MAX_RIVALS	128

/* Events that are there only to use up counters */
struct rivals {
	int nr;
	int fd[MAX_RIVALS];
};

/* Does the file at @path, a list such as "0-3,8", name @cpu? */
static inline bool cpu_list_has(const char *path, int cpu)
{
	FILE *file = fopen(path, "r");
	bool found = false;
	int first, last;

	if (!file)
		return false;
	while (!found && fscanf(file, "%d", &first) == 1) {
		if (fscanf(file, "-%d", &last) != 1)
			last = first;
		found = first <= cpu && cpu <= last;
		fgetc(file);
	}
	fclose(file);
	return found;
}

/* The type of @cpu's PMU where CPUs can differ, or else 0. */
static inline long core_pmu_type(int cpu)
{
	long type = 0;
	glob_t lists;

	if (glob("/sys/bus/event_source/devices/*/cpus", 0, NULL, &lists))
		return 0;
	for (size_t i = 0; i < lists.gl_pathc; i++) {
		char *path = lists.gl_pathv[i];

		if (cpu_list_has(path, cpu)) {
			*strrchr(path, '/') = '\0';
			type = read_number("%s/type", path);
			break;
		}
	}
	globfree(&lists);
	return type;
}

/* Cycles, on the PMU that @cpu has. */
static inline struct perf_event_attr hardware_attr(int cpu)
{
	static int known_cpu = -1;
	static __u64 type;

	if (cpu != known_cpu) {
		type = core_pmu_type(cpu);
		known_cpu = cpu;
	}
	return event_attr(PERF_TYPE_HARDWARE,
			  type << PERF_PMU_TYPE_SHIFT | PERF_COUNT_HW_CPU_CYCLES);
}

/* Is there a PMU on @cpu, and may the caller count all that runs there? */
static inline bool have_hardware(int cpu)
{
	struct perf_event_attr attr = hardware_attr(cpu);
	int fd = perf_open(&attr, -1, cpu, -1, 0);

	return fd >= 0 && !close(fd);
}

static inline int rivals_add(struct rivals *rivals, struct perf_event_attr *attr, pid_t pid,
			     int cpu)
{
	int fd;

	if (rivals->nr == MAX_RIVALS) {
		errno = E2BIG;
		return -1;
	}
	fd = perf_open(attr, pid, cpu, -1, 0);
	if (fd >= 0)
		rivals->fd[rivals->nr++] = fd;
	return fd;
}

static inline void rivals_close(struct rivals *rivals)
{
	while (rivals->nr)
		close(rivals->fd[--rivals->nr]);
}

/* @request is PERF_EVENT_IOC_ENABLE or PERF_EVENT_IOC_DISABLE. */
static inline int rivals_ioctl(struct rivals *rivals, unsigned long request)
{
	for (int i = 0; i < rivals->nr; i++) {
		if (ioctl(rivals->fd[i], request, 0))
			return -1;
	}
	return 0;
}

/*
 * Take every counter of @cpu that is not pinned already, and leave their number
 * in @rivals->nr. While these are enabled no flexible event runs there, and
 * task events and younger CPU events that are pinned go into error.
 */
static inline int pmu_fill(struct rivals *rivals, int cpu)
{
	struct perf_event_attr attr = hardware_attr(cpu);
	int fd;

	attr.pinned = 1;
	rivals->nr = 0;
	do {
		fd = rivals_add(rivals, &attr, -1, cpu);
		if (fd < 0)
			return -1;
	} while (read_count(fd) >= 0);

	if (errno != ENODATA)
		return -1;
	return close(rivals->fd[--rivals->nr]);
}

/*
 * Make the flexible events of task @pid, or of @cpu if @pid is -1, take turns on
 * @cpu's PMU: add twice as many as fit. A task's events do not take turns with
 * a CPU's, which always come first.
 */
static inline int pmu_crowd(struct rivals *rivals, pid_t pid, int cpu)
{
	struct perf_event_attr attr = hardware_attr(cpu);
	int counters;

	if (pmu_fill(rivals, cpu))
		return -1;
	counters = rivals->nr;
	rivals_close(rivals);

	while (rivals->nr < 2 * counters) {
		if (rivals_add(rivals, &attr, pid, cpu) < 0)
			return -1;
	}
	return 0;
}

/* Wait until each of @rivals has run some more. Without rotation, give up after 5 s. */
static inline bool rivals_take_turns(struct rivals *rivals)
{
	__u64 deadline = clock_ns(CLOCK_MONOTONIC) + 5000 * MSEC;
	struct reading first[MAX_RIVALS], now;

	for (int i = 0; i < rivals->nr; i++) {
		if (read_event(rivals->fd[i], &first[i]))
			return false;
	}

	for (int i = 0; i < rivals->nr; ) {
		if (read_event(rivals->fd[i], &now) || clock_ns(CLOCK_MONOTONIC) > deadline)
			return false;
		if (now.running > first[i].running)
			i++;
		else
			usleep(1000);
	}
	return true;
}

#endif /* PERF_EVENTS_HARDWARE_H */
