/* SPDX-License-Identifier: GPL-2.0 */
/* Make one of a thread's allocations fail, on a kernel with fault injection. */
#ifndef PERF_EVENTS_STRESS_INJECT_H
#define PERF_EVENTS_STRESS_INJECT_H

#include "../lib/event.h"

extern unsigned long injected;

/* Call this before cpus_supervise(). */
void keep_inject_settings(void);

void inject_prepare(void);

/* The caller's control file, or -1 if the kernel has none */
int inject_open(void);

void inject_arm(int file, int nth);
void inject_disarm(int file);

#endif /* PERF_EVENTS_STRESS_INJECT_H */
