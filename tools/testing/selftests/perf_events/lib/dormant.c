// SPDX-License-Identifier: GPL-2.0
#include "dormant.h"
#include "sources.h"

struct perf_event_attr as_dormant(struct perf_event_attr attr)
{
	attr.dormant = 1;
	return attr;
}

int read_status(int fd, struct perf_dormant_status *status)
{
	status->size = sizeof(*status);
	return ioctl(fd, PERF_EVENT_IOC_DORMANT_STATUS, status);
}

bool stands_still(int fd)
{
	struct reading first, second;

	return !read_event(fd, &first) && !usleep(PAUSE_US) && !read_event(fd, &second) &&
	       !memcmp(&first, &second, sizeof(first));
}

struct perf_event_attr calls_attr(void)
{
	return as_dormant(source_counter_attr(TRACE));
}

int open_calls(struct perf_event_attr *attr, int cpu, int group_fd)
{
	return with_filter(perf_open(attr, -1, cpu, group_fd, 0), "common_pid == %d", getpid());
}

int visit(int cpu, int n)
{
	if (pin_to_cpu(0, cpu) || fault_pages(n))
		return -1;
	while (n--)
		fire(TRACE);
	return pin_to_cpu(0, 0);
}

int visit_briefly(int cpu, int n)
{
	return cpu_up(cpu) || visit(cpu, n) || cpu_down(cpu) ? -1 : 0;
}

void dormant_supervise(void)
{
	keep_setting(DORMANT_SYSCTL);
	keep_sleep_settings();
	cpus_supervise();
}

const char *dormant_prepare(int *cpu)
{
	*cpu = last_cpu(&found_online);

	if (!can_open(as_dormant(software_attr(PERF_COUNT_SW_DUMMY)), -1, 0))
		return errno == EINVAL ? "the kernel has no dormant events" :
					 "CPU-wide events are not allowed";
	if (*cpu < 0)
		return "no suitable CPU that this user can hotplug";
	if (tracepoint_id(TRACEPOINT) < 0)
		return "no tracepoint " TRACEPOINT;
	return pin_to_cpu(0, 0) ? "cannot run on CPU 0" : NULL;
}
