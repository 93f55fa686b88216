/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_STAT_OFFLINE_H
#define __PERF_STAT_OFFLINE_H

#include <stdbool.h>
#include <perf/cpumap.h>

struct evlist;
struct evsel;
struct perf_stat_config;

int stat_offline__start(struct perf_cpu_map *cpus, bool from_file);
void stat_offline__update(struct evlist *evlist);
void stat_offline__arrive(struct perf_cpu cpu);

bool stat_offline__is_absent(struct perf_cpu cpu);
bool stat_offline__row_is_absent(struct perf_stat_config *config, int aggr_idx);

void stat_offline__ask_kernel(struct evlist *evlist);
bool stat_offline__row_was_down(struct perf_stat_config *config, struct evsel *evsel, int aggr_idx);

#endif /* __PERF_STAT_OFFLINE_H */
