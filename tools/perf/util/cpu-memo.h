/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CPU_MEMO_H
#define __PERF_CPU_MEMO_H

#include <stdbool.h>

struct cpu_cache_level;
struct perf_cpu_map;

int cpu_memo__start(struct perf_cpu_map *cpus);
bool cpu_memo__update(void);
void cpu_memo__want(int cpu);
void cpu_memo__catch_up(void);

bool cpu_memo__active(void);
int cpu_memo__nr_cpus(void);
int cpu_memo__nr_online(void);
bool cpu_memo__has(int cpu);

const char *cpu_memo__topology(int cpu, const char *name);
int cpu_memo__cache(int cpu, int index, struct cpu_cache_level *cache);
char *cpu_memo__node_cpus(int node, char *online_cpus);
char *cpu_memo__pmu_cpus(const char *pmu, char *online_cpus);

#endif /* __PERF_CPU_MEMO_H */
