// SPDX-License-Identifier: GPL-2.0
#include "dormant.h"
#include "stress_kinds.h"
#include "stress_run.h"

const char *const kind_name[NR_KINDS] = {
	"fault", "tracepoint", "kprobe", "uprobe", "breakpoint", "switch", "cgroup-switch",
	"cpu-clock", "task-clock", "cycles", "migration", "waking", "instructions", "msr", "dummy"
};

const int kind_weight[NR_KINDS] = {
	[FAULT] = 30, [TRACE] = 60, [KPROBE] = 1, [UPROBE] = 1, [BREAKPOINT] = 8, [SWITCH] = 10,
	[CGROUP_SWITCH] = 4, [CPU_CLOCK] = 20, [TASK_CLOCK] = 20, [CYCLES] = 50, [MIGRATION] = 15,
	[WAKING] = 25, [INSTRUCTIONS] = 20, [MSR] = 6, [DUMMY] = 6,
};

struct perf_event_attr kind_attr[NR_KINDS];
bool have_kind[NR_KINDS], have_precise;

bool is_hardware(int kind)
{
	return kind == CYCLES || kind == INSTRUCTIONS;
}

bool is_probe(int kind)
{
	return kind == KPROBE || kind == UPROBE;
}

bool is_continuous(int kind)
{
	return is_hardware(kind) || kind == CPU_CLOCK || kind == TASK_CLOCK;
}

bool counts_while_waiting(int kind)
{
	return kind == MIGRATION || kind == WAKING;
}

__u64 kind_period(int kind)
{
	return is_continuous(kind) ? 200003 : 1;
}

struct perf_event_attr new_kind_attr(int kind)
{
	struct perf_event_attr attr = hardware_attr(0);

	switch (kind) {
	case MIGRATION:
		return software_attr(PERF_COUNT_SW_CPU_MIGRATIONS);
	case WAKING:
		return tracepoint_attr("sched/sched_waking");
	case INSTRUCTIONS:
		attr.config += PERF_COUNT_HW_INSTRUCTIONS - PERF_COUNT_HW_CPU_CYCLES;
		attr.exclude_kernel = 1;
		return attr;
	case MSR:
		return pmu_attr("msr", 0);
	case DUMMY:
		return software_attr(PERF_COUNT_SW_DUMMY);
	}
	return source_counter_attr(kind);
}

static bool opens_dormant(struct perf_event_attr attr, int cpu)
{
	return can_open(as_dormant(attr), -1, cpu);
}

void kinds_find(int nr_cpus)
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

void kinds_hold(struct rivals *holders)
{
	static const int kinds[] = { FAULT, TRACE, SWITCH, CGROUP_SWITCH, MIGRATION, WAKING };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct perf_event_attr attr = kind_attr[kinds[i]];

		attr.disabled = 1;
		if (have_kind[kinds[i]])
			must(rivals_add(holders, &attr, getppid(), -1), "opening a holder");
	}
}
