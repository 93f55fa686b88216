/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What most perf_events tests need: open and read an event, place a task, and
 * cause a known number of page faults. Failure is -1 with errno set.
 */
#ifndef PERF_EVENTS_HELPERS_H
#define PERF_EVENTS_HELPERS_H

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <linux/perf_event.h>

#include "../kselftest_harness.h"

#define MSEC		1000000ULL
#define READ_TIMES	(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define READ_GROUP	(READ_TIMES | PERF_FORMAT_GROUP | PERF_FORMAT_ID)
#define MAX_MEMBERS	16

/* The layout of READ_TIMES */
struct reading {
	__u64 count, enabled, running;
};

/* The layout of READ_GROUP */
struct group_reading {
	__u64 nr, enabled, running;
	struct {
		__u64 count, id;
	} member[MAX_MEMBERS];
};

static inline struct perf_event_attr event_attr(__u32 type, __u64 config)
{
	return (struct perf_event_attr) {
		.size = sizeof(struct perf_event_attr),
		.type = type,
		.config = config,
		.read_format = READ_TIMES,
	};
}

static inline int perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
			    unsigned long flags)
{
	return syscall(__NR_perf_event_open, attr, pid, cpu, group_fd,
		       flags | PERF_FLAG_FD_CLOEXEC);
}

/* A pinned event in error reads as end of file, which is ENODATA here. */
static inline int read_bytes(int fd, void *buf, size_t size)
{
	ssize_t got = read(fd, buf, size);

	if (!got)
		errno = ENODATA;
	return got > 0 ? 0 : -1;
}

static inline int read_event(int fd, struct reading *r)
{
	return read_bytes(fd, r, sizeof(*r));
}

static inline int read_group(int fd, struct group_reading *r)
{
	return read_bytes(fd, r, sizeof(*r));
}

/* The count of a READ_TIMES event */
static inline long long read_count(int fd)
{
	struct reading r;

	return read_event(fd, &r) ? -1 : (long long)r.count;
}

/* The number that starts the file whose name is @format */
static inline __printf(1, 2) long read_number(const char *format, ...)
{
	char path[256];
	long number;
	va_list args;
	FILE *file;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	file = fopen(path, "r");
	if (!file)
		return -1;
	if (fscanf(file, "%ld", &number) != 1)
		number = -1;
	fclose(file);
	return number;
}

static inline __printf(2, 3) int write_file(const char *path, const char *format, ...)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	int written, error;
	va_list args;

	if (fd < 0)
		return -1;
	va_start(args, format);
	written = vdprintf(fd, format, args);
	va_end(args);
	error = errno;
	close(fd);
	errno = error;
	return written < 0 ? -1 : 0;
}

/* @name is "subsystem/event". */
static inline long tracepoint_id(const char *name)
{
	long id = read_number("/sys/kernel/tracing/events/%s/id", name);

	return id >= 0 ? id : read_number("/sys/kernel/debug/tracing/events/%s/id", name);
}

/* @pid 0 is the caller, which is on @cpu when this returns. */
static inline int pin_to_cpu(pid_t pid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return sched_setaffinity(pid, sizeof(set), &set);
}

static inline __u64 clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MSEC + now.tv_nsec;
}

/* Use @ns of CPU time. */
static inline void spin(__u64 ns)
{
	__u64 end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ns;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		;
}

/*
 * Take @pages page faults in user mode. There are no others, once the caller
 * has been through this function since its last fork().
 */
static inline int fault_pages(int pages)
{
	size_t page = getpagesize(), size = pages * page;
	char *area;

	area = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (area == MAP_FAILED)
		return -1;
	madvise(area, size, MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < size; offset += page)
		__atomic_store_n(area + offset, 1, __ATOMIC_RELAXED);
	return munmap(area, size);
}

#endif /* PERF_EVENTS_HELPERS_H */
