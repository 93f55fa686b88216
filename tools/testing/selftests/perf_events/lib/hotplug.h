/* SPDX-License-Identifier: GPL-2.0 */
/* Take CPUs up and down, and leave them as they were however the program ends. */
#ifndef PERF_EVENTS_HOTPLUG_H
#define PERF_EVENTS_HOTPLUG_H

#include "event.h"
#include "settings.h"

/*
 * On a debug kernel in an emulator, one offline cycle can take many seconds. A
 * test includes kselftest_harness.h first, so that this holds.
 */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	600

/* The CPUs, other than 0, that the caller can switch, as cpus_supervise() found them */
extern cpu_set_t found_online, found_offline;

/* In place of supervise(): the CPUs are restored too. */
void cpus_supervise(void);
/* Restore the settings, and then the CPUs. */
int cpus_restore(void);

/* @file is in the CPU's folder in sysfs. */
int cpu_write(int cpu, const char *file, int value);
int cpu_up(int cpu);
int cpu_down(int cpu);
/* Down, and up again */
int cpu_cycle(int cpu);
/* The number of the hotplug state called @name */
int hotplug_state(const char *name);

#endif /* PERF_EVENTS_HOTPLUG_H */
