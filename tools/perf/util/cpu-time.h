/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CPU_TIME_H
#define __PERF_CPU_TIME_H

#include <stdbool.h>
#include <linux/types.h>
#include <perf/cpumap.h>

int cpu_time__read(int fd, struct perf_cpu cpu, bool system, __u64 *ticks);
bool cpu_time__has(struct perf_cpu cpu);

#endif /* __PERF_CPU_TIME_H */
