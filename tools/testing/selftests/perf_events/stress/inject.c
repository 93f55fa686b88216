// SPDX-License-Identifier: GPL-2.0
#include "../lib/settings.h"
#include "../lib/stress_run.h"
#include "inject.h"

#define FAILSLAB	"/sys/kernel/debug/failslab/"
#define FAIL_PAGE_ALLOC	"/sys/kernel/debug/fail_page_alloc/"

/* With these at 0, any allocation can fail, and does so without a stack trace. */
static const char *const inject_settings[] = {
	FAILSLAB "ignore-gfp-wait", FAILSLAB "verbose", FAIL_PAGE_ALLOC "ignore-gfp-wait",
	FAIL_PAGE_ALLOC "ignore-gfp-highmem", FAIL_PAGE_ALLOC "min-order", FAIL_PAGE_ALLOC "verbose"
};

unsigned long injected;

void keep_inject_settings(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(inject_settings); i++)
		keep_setting(inject_settings[i]);
}

void inject_prepare(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(inject_settings); i++)
		write_file(inject_settings[i], "0");
}

int inject_open(void)
{
	return open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
}

void inject_arm(int file, int nth)
{
	char text[16];

	must(write(file, text, snprintf(text, sizeof(text), "%d", nth)), "arming fail-nth");
}

void inject_disarm(int file)
{
	char left = 0;

	must(pread(file, &left, 1, 0), "reading fail-nth");
	if (left == '0')
		__atomic_fetch_add(&injected, 1, __ATOMIC_RELAXED);
	else
		inject_arm(file, 0);
}
