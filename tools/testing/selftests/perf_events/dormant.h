/* SPDX-License-Identifier: GPL-2.0 */
/* Open dormant events, and give them known work to count. */
#ifndef PERF_EVENTS_DORMANT_H
#define PERF_EVENTS_DORMANT_H

#include <linux/hw_breakpoint.h>
#include <linux/perf_dormant.h>

#include "hardware.h"
#include "hotplug.h"

#define CALL_TRACEPOINT	"syscalls/sys_enter_getppid"
#define DORMANT_SYSCTL	"/proc/sys/kernel/perf_event_dormant"
#define PMU_SYSFS	"/sys/bus/event_source/devices"

/* Long enough for a clock that runs to show it */
#define PAUSE_US	20000

static inline struct perf_event_attr dormant_attr(__u32 type, __u64 config)
{
	struct perf_event_attr attr = event_attr(type, config);

	attr.dormant = 1;
	return attr;
}

static inline struct perf_event_attr software_attr(__u64 config)
{
	return dormant_attr(PERF_TYPE_SOFTWARE, config);
}

/* Counts what visit() does, exactly, once it is opened with open_calls(). */
static inline struct perf_event_attr calls_attr(void)
{
	return dormant_attr(PERF_TYPE_TRACEPOINT, tracepoint_id(CALL_TRACEPOINT));
}

static inline struct perf_event_attr cycles_attr(int cpu)
{
	struct perf_event_attr attr = hardware_attr(cpu);

	attr.dormant = 1;
	return attr;
}

/* Counts the writes to @word. */
static inline struct perf_event_attr breakpoint_attr(int *word)
{
	struct perf_event_attr attr = dormant_attr(PERF_TYPE_BREAKPOINT, 0);

	attr.bp_type = HW_BREAKPOINT_W;
	attr.bp_addr = (unsigned long)word;
	attr.bp_len = HW_BREAKPOINT_LEN_4;
	return attr;
}

static inline int read_status(int fd, struct perf_dormant_status *status)
{
	status->size = sizeof(*status);
	return ioctl(fd, PERF_EVENT_IOC_DORMANT_STATUS, status);
}

static inline int open_calls(struct perf_event_attr *attr, int cpu, int group_fd)
{
	int fd = perf_open(attr, -1, cpu, group_fd, 0);
	char filter[64];

	snprintf(filter, sizeof(filter), "common_pid == %d", getpid());
	return fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) ? -1 : fd;
}

/* On @cpu, make @n calls and take @n page faults. The tests live on CPU 0. */
static inline int visit(int cpu, int n)
{
	if (pin_to_cpu(0, cpu) || fault_pages(n))
		return -1;
	while (n--)
		syscall(__NR_getppid);
	return pin_to_cpu(0, 0);
}

static inline int visit_briefly(int cpu, int n)
{
	return cpu_up(cpu) || visit(cpu, n) || cpu_down(cpu) ? -1 : 0;
}

static inline bool stands_still(int fd)
{
	struct reading first, second;

	return !read_event(fd, &first) && !usleep(PAUSE_US) && !read_event(fd, &second) &&
	       !memcmp(&first, &second, sizeof(first));
}

/* Why the tests cannot run on @cpu, if they cannot */
static inline const char *obstacle(int cpu)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_DUMMY);
	int fd = perf_open(&attr, -1, 0, -1, 0);

	if (fd < 0)
		return errno == EINVAL ? "the kernel has no dormant events" :
					 "CPU-wide events are not allowed";
	close(fd);
	if (cpu < 0)
		return "no suitable CPU that this user can hotplug";
	if (tracepoint_id(CALL_TRACEPOINT) < 0)
		return "no tracepoint " CALL_TRACEPOINT;
	return pin_to_cpu(0, 0) ? "cannot run on CPU 0" : NULL;
}

#endif /* PERF_EVENTS_DORMANT_H */
