/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DORMANT_H
#define __PERF_DORMANT_H

#include <stdbool.h>
#include <linux/perf_event.h>

struct evlist;
struct evsel;
struct target;

bool perf_can_be_dormant(void);
void evlist__request_dormant(struct evlist *evlist, struct target *target);
int evsel__open_dormant(struct evsel *evsel, int cpu_map_idx);

/*
 * @attr as it goes into perf.data. An older perf that meets an unknown bit
 * drops the names of the events, and this one says nothing about the data.
 */
static inline struct perf_event_attr perf_event_attr__to_save(const struct perf_event_attr *attr)
{
	struct perf_event_attr saved = *attr;

	saved.dormant = 0;
	return saved;
}

#endif /* __PERF_DORMANT_H */
