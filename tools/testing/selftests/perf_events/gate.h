/* SPDX-License-Identifier: GPL-2.0 */
/* Put a group into each of the states that decide whether its members count. */
#ifndef PERF_EVENTS_GATE_H
#define PERF_EVENTS_GATE_H

#include "hardware.h"
#include "ring.h"

#define SYSCTL		"/proc/sys/kernel/"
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

/* What a test may change; restore them in FIXTURE_TEARDOWN_PARENT(). */
struct sysctls {
	bool saved;
	long rate, percent, paranoid;
};

static inline int sysctls_save(struct sysctls *old)
{
	old->rate = read_number(SYSCTL "perf_event_max_sample_rate");
	old->percent = read_number(SYSCTL "perf_cpu_time_max_percent");
	old->paranoid = read_number(SYSCTL "perf_event_paranoid");
	old->saved = !access(SYSCTL "perf_event_paranoid", W_OK);
	return old->saved ? 0 : -1;
}

/* The rate can be written only while the kernel's own limit is in force. */
static inline int set_sample_rate(struct sysctls *old, long rate)
{
	if (read_number(SYSCTL "perf_event_max_sample_rate") == rate)
		return 0;
	return write_file(SYSCTL "perf_cpu_time_max_percent", "99") ||
	       write_file(SYSCTL "perf_event_max_sample_rate", "%ld", rate) ||
	       write_file(SYSCTL "perf_cpu_time_max_percent", "%ld", old->percent) ? -1 : 0;
}

/* Two overflows in a tick begin a throttle, and one in each tick then keeps it up. */
static inline int throttle_at_once(struct sysctls *old)
{
	return set_sample_rate(old, 1);
}

static inline int sysctls_restore(struct sysctls *old)
{
	if (!old->saved)
		return 0;
	return set_sample_rate(old, old->rate) ?:
	       write_file(SYSCTL "perf_event_paranoid", "%ld", old->paranoid);
}

static inline struct perf_event_attr leader_attr(enum leader leader, enum gate gate, int cpu)
{
	struct perf_event_attr attr = event_attr(PERF_TYPE_SOFTWARE, leader);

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

/* Nanoseconds or cycles: either way, far less than a tick */
static inline int set_period(int fd, bool short_one)
{
	__u64 period = short_one ? 20000 : NEVER;

	return ioctl(fd, PERF_EVENT_IOC_PERIOD, &period);
}

/* Open the events that @gate needs on @cpu, for a group of task @pid. */
static inline int gate_rivals(enum gate gate, struct rivals *rivals, pid_t pid, int cpu)
{
	if (gate == GATE_NO_ROOM || gate == GATE_ERROR)
		return pmu_fill(rivals, cpu);
	return gate == GATE_ROTATED ? pmu_crowd(rivals, pid, cpu) : 0;
}

static inline bool gate_alternates(enum gate gate)
{
	return gate == GATE_ROTATED || gate == GATE_THROTTLED;
}

#endif /* PERF_EVENTS_GATE_H */
