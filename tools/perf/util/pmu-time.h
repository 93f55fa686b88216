/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_PMU_TIME_H
#define __PERF_PMU_TIME_H

struct evlist;
struct evsel;
struct perf_counts_values;

void evlist__ungroup_from_hybrid(struct evlist *evlist);

void pmu_time__open(struct evlist *evlist);
void pmu_time__close(void);

void pmu_time__tally(void);
void pmu_time__resume(void);
void pmu_time__adjust(struct evsel *evsel, int cpu_map_idx, int thread,
		      struct perf_counts_values *count);

#endif /* __PERF_PMU_TIME_H */
