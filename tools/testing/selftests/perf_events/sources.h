/* SPDX-License-Identifier: GPL-2.0 */
/* An event of each kind, and a way to make it count. */
#ifndef PERF_EVENTS_SOURCES_H
#define PERF_EVENTS_SOURCES_H

#include <linux/hw_breakpoint.h>

#include "hardware.h"

#define PMUS		"/sys/bus/event_source/devices/"
#define TRACEPOINT	"syscalls/sys_enter_getppid"

enum source {
	FAULT, TRACE, KPROBE, UPROBE, BREAKPOINT,	/* one for each fire() */
	SWITCH, CGROUP_SWITCH,				/* one for each switch */
	CPU_CLOCK, TASK_CLOCK, CYCLES,			/* some */
	NR_SOURCES
};

static const char *const source_name[NR_SOURCES] = {
	"fault", "tracepoint", "kprobe", "uprobe", "breakpoint", "switch", "cgroup switch",
	"cpu-clock", "task-clock", "cycles"
};

static int watched;

static void probed(void)
{
	asm volatile("nop");
}

/* Not static, so that the compiler cannot inline the call */
void (*call_probed)(void) = probed;

static inline long file_offset(void *address)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	unsigned long at = (unsigned long)address, start, end, offset;
	long found = -1;

	while (maps && fscanf(maps, "%lx-%lx %*s %lx %*[^\n]", &start, &end, &offset) == 3) {
		if (start <= at && at < end)
			found = at - start + offset;
	}
	if (maps)
		fclose(maps);
	return found;
}

static inline struct perf_event_attr source_attr(enum source source)
{
	struct perf_event_attr attr = event_attr(PERF_TYPE_SOFTWARE, 0);

	switch (source) {
	case FAULT:
		attr.config = PERF_COUNT_SW_PAGE_FAULTS;
		attr.exclude_kernel = 1;
		break;
	case TRACE:
		attr = event_attr(PERF_TYPE_TRACEPOINT, tracepoint_id(TRACEPOINT));
		break;
	case KPROBE:
		attr.type = read_number(PMUS "kprobe/type");
		attr.kprobe_func = (unsigned long)"ksys_unshare";
		break;
	case UPROBE:
		attr.type = read_number(PMUS "uprobe/type");
		attr.uprobe_path = (unsigned long)"/proc/self/exe";
		attr.probe_offset = file_offset(probed);
		break;
	case BREAKPOINT:
		attr.type = PERF_TYPE_BREAKPOINT;
		attr.bp_type = HW_BREAKPOINT_W;
		attr.bp_addr = (unsigned long)&watched;
		attr.bp_len = HW_BREAKPOINT_LEN_4;
		attr.exclude_kernel = 1;
		break;
	case SWITCH:
		attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
		break;
	case CGROUP_SWITCH:
		attr.config = PERF_COUNT_SW_CGROUP_SWITCHES;
		break;
	case CPU_CLOCK:
		attr.config = PERF_COUNT_SW_CPU_CLOCK;
		break;
	case TASK_CLOCK:
		attr.config = PERF_COUNT_SW_TASK_CLOCK;
		break;
	default:
		attr = hardware_attr(0);
	}
	attr.sample_period = source < CPU_CLOCK;
	return attr;
}

static inline void fire(enum source source)
{
	switch (source) {
	case FAULT:
		fault_pages(1);
		break;
	case TRACE:
		syscall(__NR_getppid);
		break;
	case KPROBE:
		unshare(0);
		break;
	case UPROBE:
		call_probed();
		break;
	case BREAKPOINT:
		__atomic_store_n(&watched, 1, __ATOMIC_RELAXED);
		break;
	case SWITCH:
	case CGROUP_SWITCH:
		usleep(1000);
		break;
	default:
		clock_ns(CLOCK_THREAD_CPUTIME_ID);
	}
}

#endif /* PERF_EVENTS_SOURCES_H */
