// SPDX-License-Identifier: GPL-2.0
#include "event.h"

long tracepoint_id(const char *name)
{
	long id = read_number("/sys/kernel/tracing/events/%s/id", name);

	return id >= 0 ? id : read_number("/sys/kernel/debug/tracing/events/%s/id", name);
}

long pmu_type(const char *name)
{
	return read_number(PMU_SYSFS "/%s/type", name);
}

struct perf_event_attr event_attr(__u32 type, __u64 config)
{
	return (struct perf_event_attr) {
		.size = sizeof(struct perf_event_attr),
		.type = type,
		.config = config,
		.read_format = READ_TIMES,
	};
}

struct perf_event_attr software_attr(__u64 config)
{
	return event_attr(PERF_TYPE_SOFTWARE, config);
}

struct perf_event_attr tracepoint_attr(const char *name)
{
	return event_attr(PERF_TYPE_TRACEPOINT, tracepoint_id(name));
}

struct perf_event_attr pmu_attr(const char *name, __u64 config)
{
	return event_attr(pmu_type(name), config);
}

struct perf_event_attr user_faults_attr(void)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_PAGE_FAULTS);

	attr.exclude_kernel = 1;
	return attr;
}

int perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd, unsigned long flags)
{
	return syscall(__NR_perf_event_open, attr, pid, cpu, group_fd,
		       flags | PERF_FLAG_FD_CLOEXEC);
}

bool can_open(struct perf_event_attr attr, pid_t pid, int cpu)
{
	int fd = perf_open(&attr, pid, cpu, -1, 0);

	return fd >= 0 && !close(fd);
}

int with_filter(int fd, const char *format, ...)
{
	char filter[128];
	va_list args;

	if (fd < 0)
		return -1;
	va_start(args, format);
	vsnprintf(filter, sizeof(filter), format, args);
	va_end(args);
	return ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) ? -1 : fd;
}

int set_period(int fd, __u64 period)
{
	return ioctl(fd, PERF_EVENT_IOC_PERIOD, &period);
}

int read_bytes(int fd, void *buf, size_t size)
{
	ssize_t got = read(fd, buf, size);

	if (!got)
		errno = ENODATA;
	return got > 0 ? 0 : -1;
}

int read_event(int fd, struct reading *r)
{
	return read_bytes(fd, r, sizeof(*r));
}

int read_group(int fd, struct group_reading *r)
{
	return read_bytes(fd, r, sizeof(*r));
}

long long read_count(int fd)
{
	struct reading r;

	return read_event(fd, &r) ? -1 : (long long)r.count;
}
