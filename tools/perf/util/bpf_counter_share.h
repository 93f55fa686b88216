/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_BPF_COUNTER_SHARE_H
#define __PERF_BPF_COUNTER_SHARE_H

#include <stdbool.h>
#include <perf/cpumap.h>

struct evsel;

/* A session's hold on the means of finding other sessions' counters */
struct bperf_registry {
	int attr_map_fd;
	int directory_fd;	/* -1 if the attr map has no room for it */
};

int bperf_registry__open(struct bperf_registry *registry, const char *path);
void bperf_registry__close(struct bperf_registry *registry);

int bperf_registry__get_counter(struct bperf_registry *registry, struct evsel *evsel,
				struct perf_cpu_map *needed, struct perf_cpu_map *wanted,
				int *map_fd);

#endif /* __PERF_BPF_COUNTER_SHARE_H */
