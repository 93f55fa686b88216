/* SPDX-License-Identifier: GPL-2.0 */
/* Put a group into each of the states that decide whether its members count. */
#ifndef PERF_EVENTS_GATE_H
#define PERF_EVENTS_GATE_H

#include "hardware.h"
#include "ring.h"
#include "settings.h"

/* Periods in nanoseconds or cycles: far less than a tick, and more than any test takes */
#define SHORT_PERIOD	20000
#define NEVER		(50000000 * MSEC)

enum gate {
	GATE_ON,
	GATE_DISABLED,	/* the leader is */
	GATE_NO_ROOM,	/* pinned events fill the PMU */
	GATE_ERROR,	/* likewise, and the leader is pinned */
	GATE_ROTATED,	/* on and off in turn */
	GATE_THROTTLED,	/* on and off in turn, once the leader has a short period */
};

enum leader {
	LEADER_DUMMY = PERF_COUNT_SW_DUMMY,
	LEADER_CPU_CLOCK = PERF_COUNT_SW_CPU_CLOCK,
	LEADER_TASK_CLOCK = PERF_COUNT_SW_TASK_CLOCK,
	LEADER_CYCLES = -1,
};

enum { THROTTLE_BEGAN = 1, THROTTLE_ENDED = 2 };

/* The leader is disabled. */
struct perf_event_attr leader_attr(enum leader leader, enum gate gate, int cpu);
/* Open the events that @gate needs on @cpu, for a group of task @pid. */
int gate_rivals(enum gate gate, struct rivals *rivals, pid_t pid, int cpu);
bool gate_alternates(enum gate gate);

/* Consume the records of @ring, and keep @throttled current. Returns THROTTLE_* bits. */
int follow_throttle(struct perf_event_mmap_page *ring, bool *throttled);

#endif /* PERF_EVENTS_GATE_H */
