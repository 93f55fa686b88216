/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_STAT_IDS_H
#define __PERF_STAT_IDS_H

#include <linux/types.h>

struct evlist;
struct evsel;
struct perf_record_stat;

int evlist__make_up_stat_ids(struct evlist *evlist);

/* The last count without an ID. Zero it after each round. */
struct stat_id_cursor {
	struct evsel *evsel;
	u64 position;
};

u64 evlist__guess_stat_id(struct evlist *evlist, struct stat_id_cursor *cursor,
			  const struct perf_record_stat *count);

#endif /* __PERF_STAT_IDS_H */
