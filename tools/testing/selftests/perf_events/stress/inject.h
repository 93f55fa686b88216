/* SPDX-License-Identifier: GPL-2.0 */
/* Make one of a thread's allocations fail, on a kernel with fault injection. */
#ifndef PERF_EVENTS_STRESS_INJECT_H
#define PERF_EVENTS_STRESS_INJECT_H

#include "../hotplug.h"
#include "run.h"

#define FAILSLAB	"/sys/kernel/debug/failslab/"
#define FAIL_PAGE_ALLOC	"/sys/kernel/debug/fail_page_alloc/"

/* With these at 0, any allocation can fail, and does so without a stack trace. */
static const char *const inject_settings[] = {
	FAILSLAB "ignore-gfp-wait", FAILSLAB "verbose", FAIL_PAGE_ALLOC "ignore-gfp-wait",
	FAIL_PAGE_ALLOC "ignore-gfp-highmem", FAIL_PAGE_ALLOC "min-order", FAIL_PAGE_ALLOC "verbose"
};

static unsigned long injected;

/* Call this before cpus_supervise(). */
static inline void keep_inject_settings(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(inject_settings); i++)
		keep_setting(inject_settings[i]);
}

static inline void inject_prepare(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(inject_settings); i++)
		write_file(inject_settings[i], "0");
}

/* The caller's control file, or -1 if the kernel has none */
static inline int inject_open(void)
{
	return open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
}

static inline void inject_arm(int file, int nth)
{
	char text[16];

	must(write(file, text, snprintf(text, sizeof(text), "%d", nth)), "arming fail-nth");
}

static inline void inject_disarm(int file)
{
	char left = 0;

	must(pread(file, &left, 1, 0), "reading fail-nth");
	if (left == '0')
		__atomic_fetch_add(&injected, 1, __ATOMIC_RELAXED);
	else
		inject_arm(file, 0);
}

#endif /* PERF_EVENTS_STRESS_INJECT_H */
