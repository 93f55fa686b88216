// SPDX-License-Identifier: GPL-2.0
#include "gate.h"

struct perf_event_attr leader_attr(enum leader leader, enum gate gate, int cpu)
{
	struct perf_event_attr attr = software_attr(leader);

	if (leader == LEADER_CYCLES) {
		attr = hardware_attr(cpu);
		/* So that no NMI throttles the group in the middle of a context switch */
		attr.exclude_kernel = 1;
	}
	attr.disabled = 1;
	attr.pinned = gate == GATE_ERROR;
	attr.sample_period = gate == GATE_THROTTLED ? NEVER : 0;
	return attr;
}

int gate_rivals(enum gate gate, struct rivals *rivals, pid_t pid, int cpu)
{
	if (gate == GATE_NO_ROOM || gate == GATE_ERROR)
		return pmu_fill(rivals, cpu);
	return gate == GATE_ROTATED ? pmu_crowd(rivals, pid, cpu) : 0;
}

bool gate_alternates(enum gate gate)
{
	return gate == GATE_ROTATED || gate == GATE_THROTTLED;
}

int follow_throttle(struct perf_event_mmap_page *ring, bool *throttled)
{
	static struct record record;
	int changes = 0;

	while (ring_next(ring, &record)) {
		if (record.header.type == PERF_RECORD_THROTTLE ||
		    record.header.type == PERF_RECORD_UNTHROTTLE) {
			*throttled = record.header.type == PERF_RECORD_THROTTLE;
			changes |= *throttled ? THROTTLE_BEGAN : THROTTLE_ENDED;
		}
	}
	return changes;
}
