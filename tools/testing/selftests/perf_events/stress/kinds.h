/* SPDX-License-Identifier: GPL-2.0 */
/* The kinds of event that the tester opens, and which of them this machine has. */
#ifndef PERF_EVENTS_STRESS_KINDS_H
#define PERF_EVENTS_STRESS_KINDS_H

#include "../sources.h"
#include "run.h"

#define WORKER_NAME	"stress-worker"
#define WAKING_FILTER	"comm == \"" WORKER_NAME "\""

/* These follow enum source. */
enum { MIGRATION = NR_SOURCES, WAKING, INSTRUCTIONS, MSR, DUMMY, NR_KINDS };

static const char *const kind_name[NR_KINDS] = {
	"fault", "tracepoint", "kprobe", "uprobe", "breakpoint", "switch", "cgroup-switch",
	"cpu-clock", "task-clock", "cycles", "migration", "waking", "instructions", "msr", "dummy"
};

/* Probes are rare because registering one takes as long as a hundred other operations. */
static const int kind_weight[NR_KINDS] = {
	[FAULT] = 30, [TRACE] = 60, [KPROBE] = 1, [UPROBE] = 1, [BREAKPOINT] = 8, [SWITCH] = 10,
	[CGROUP_SWITCH] = 4, [CPU_CLOCK] = 20, [TASK_CLOCK] = 20, [CYCLES] = 50, [MIGRATION] = 15,
	[WAKING] = 25, [INSTRUCTIONS] = 20, [MSR] = 6, [DUMMY] = 6,
};

static struct perf_event_attr kind_attr[NR_KINDS];
static bool have_kind[NR_KINDS], have_precise;

static inline bool is_hardware(int kind)
{
	return kind == CYCLES || kind == INSTRUCTIONS;
}

static inline bool is_probe(int kind)
{
	return kind == KPROBE || kind == UPROBE;
}

/* It is sampled with a period, and so can be throttled. Any other is sampled at every hit. */
static inline bool is_continuous(int kind)
{
	return is_hardware(kind) || kind == CPU_CLOCK || kind == TASK_CLOCK;
}

/* It counts for a task that is not running. */
static inline bool counts_while_waiting(int kind)
{
	return kind == MIGRATION || kind == WAKING;
}

static inline __u64 kind_period(int kind)
{
	return is_continuous(kind) ? 200003 : 1;
}

static inline struct perf_event_attr new_kind_attr(int kind)
{
	struct perf_event_attr attr = hardware_attr(0);

	switch (kind) {
	case MIGRATION:
		return event_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS);
	case WAKING:
		return event_attr(PERF_TYPE_TRACEPOINT, tracepoint_id("sched/sched_waking"));
	case INSTRUCTIONS:
		attr.config += PERF_COUNT_HW_INSTRUCTIONS - PERF_COUNT_HW_CPU_CYCLES;
		attr.exclude_kernel = 1;
		return attr;
	case MSR:
		return event_attr(read_number(PMUS "msr/type"), 0);
	case DUMMY:
		return event_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	}
	attr = source_attr(kind);
	attr.sample_period = 0;
	return attr;
}

static inline bool opens_dormant(struct perf_event_attr attr, int cpu)
{
	int fd;

	attr.dormant = 1;
	fd = perf_open(&attr, -1, cpu, -1, 0);
	return fd >= 0 && !close(fd);
}

/* A kind is used if CPUs 0 to @nr_cpus - 1 all have it. */
static inline void kinds_find(int nr_cpus)
{
	struct perf_event_attr precise;

	for (int kind = 0; kind < NR_KINDS; kind++) {
		kind_attr[kind] = new_kind_attr(kind);
		have_kind[kind] = opens_dormant(kind_attr[kind], nr_cpus - 1);
		if (is_hardware(kind)) {
			for (int cpu = 0; cpu < nr_cpus; cpu++)
				have_kind[kind] &= opens_dormant(kind_attr[kind], cpu);
		}
	}

	precise = kind_attr[INSTRUCTIONS];
	precise.sample_period = kind_period(INSTRUCTIONS);
	precise.precise_ip = 2;
	have_precise = have_kind[INSTRUCTIONS] && opens_dormant(precise, 0);
}

/*
 * The first and the last event of a kind patch the kernel's code and wait for
 * RCU. These disabled events, on a task that sleeps, save the others that.
 */
static inline void kinds_hold(struct rivals *holders)
{
	static const int kinds[] = { FAULT, TRACE, SWITCH, CGROUP_SWITCH, MIGRATION, WAKING };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct perf_event_attr attr = kind_attr[kinds[i]];

		attr.disabled = 1;
		if (have_kind[kinds[i]])
			must(rivals_add(holders, &attr, getppid(), -1), "opening a holder");
	}
}

#endif /* PERF_EVENTS_STRESS_KINDS_H */
