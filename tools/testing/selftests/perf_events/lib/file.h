/* SPDX-License-Identifier: GPL-2.0 */
/* Read and write the small files of procfs and sysfs. Failure is -1 with errno set. */
#ifndef PERF_EVENTS_FILE_H
#define PERF_EVENTS_FILE_H

#include <stdbool.h>

#include "../../kselftest.h"

#define SYSCTL		"/proc/sys/kernel/"
#define CPU_SYSFS	"/sys/devices/system/cpu"
#define PMU_SYSFS	"/sys/bus/event_source/devices"

/* The number that starts the file whose name is @format */
__printf(1, 2) long read_number(const char *format, ...);
__printf(2, 3) int write_file(const char *path, const char *format, ...);

/* Does the file at @path, a list such as "0-3,8", name @cpu? */
bool cpu_list_has(const char *path, int cpu);

#endif /* PERF_EVENTS_FILE_H */
