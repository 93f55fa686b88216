// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "hardware.h"

#define SIGNATURE_LEAF	0x40000200

long core_pmu_type(int cpu)
{
	long type = 0;
	glob_t lists;

	if (glob(PMU_SYSFS "/*/cpus", 0, NULL, &lists))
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

struct perf_event_attr hardware_attr(int cpu)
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

bool have_hardware(int cpu)
{
	return can_open(hardware_attr(cpu), -1, cpu);
}

bool have_emulated_pmu(unsigned int leaf)
{
#ifdef __x86_64__
	unsigned int last, name[3];

	__cpuid_count(SIGNATURE_LEAF, 0, last, name[0], name[1], name[2]);
	return !memcmp(name, "EmulatedPMU1", sizeof(name)) && last >= leaf;
#else
	return false;
#endif
}

int rivals_add(struct rivals *rivals, struct perf_event_attr *attr, pid_t pid, int cpu)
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

void rivals_close(struct rivals *rivals)
{
	while (rivals->nr)
		close(rivals->fd[--rivals->nr]);
}

int rivals_ioctl(struct rivals *rivals, unsigned long request)
{
	for (int i = 0; i < rivals->nr; i++) {
		if (ioctl(rivals->fd[i], request, 0))
			return -1;
	}
	return 0;
}

bool rivals_take_turns(struct rivals *rivals)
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

int pmu_fill(struct rivals *rivals, int cpu)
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

int pmu_free_counters(int cpu)
{
	struct rivals rivals;
	int nr = pmu_fill(&rivals, cpu) ?: rivals.nr;

	rivals_close(&rivals);
	return nr;
}

int pmu_crowd(struct rivals *rivals, pid_t pid, int cpu)
{
	struct perf_event_attr attr = hardware_attr(cpu);
	int counters = pmu_free_counters(cpu);

	rivals->nr = 0;
	if (counters < 0)
		return -1;
	while (rivals->nr < 2 * counters) {
		if (rivals_add(rivals, &attr, pid, cpu) < 0)
			return -1;
	}
	return 0;
}
