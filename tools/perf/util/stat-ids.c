// SPDX-License-Identifier: GPL-2.0
/*
 * A recording of counts names each event by an ID. These are the IDs of events
 * that have none from the kernel.
 */
#include <errno.h>
#include <internal/evlist.h>
#include <internal/evsel.h>
#include <linux/bits.h>
#include <perf/event.h>
#include <perf/threadmap.h>

#include "evlist.h"
#include "evsel.h"
#include "pmu.h"
#include "pmus.h"
#include "stat-ids.h"

/* The kernel's count up from 1. */
#define FIRST_ID	BIT_ULL(63)

int evlist__make_up_stat_ids(struct evlist *evlist)
{
	struct evsel *evsel;
	u64 id = FIRST_ID;

	evlist__for_each_entry(evlist, evsel) {
		int nr_threads = perf_thread_map__nr(evsel->core.threads);
		int nr_cpus = evsel__nr_cpus(evsel);

		if (evsel->core.ids)
			continue;

		if (!evsel->core.id && perf_evsel__alloc_id(&evsel->core, nr_cpus, nr_threads))
			return -ENOMEM;

		for (int idx = 0; idx < nr_cpus; idx++) {
			for (int thread = 0; thread < nr_threads; thread++)
				perf_evlist__id_add(evlist__core(evlist), &evsel->core, idx, thread,
						    id++);
		}
	}

	return 0;
}

/*
 * Older versions wrote the counts of tool events with ID 0. They did so last
 * in each round, event by event, in the order of CPUs and threads. Returns the
 * ID that the event of @count has now, or 0 if it cannot be told.
 */
u64 evlist__guess_stat_id(struct evlist *evlist, struct stat_id_cursor *cursor,
			  const struct perf_record_stat *count)
{
	u64 position = (u64)count->cpu << 32 | count->thread;
	struct evsel *evsel, *next = NULL;
	bool passed = !cursor->evsel;

	evlist__for_each_entry(evlist, evsel) {
		u32 type = evsel->core.attr.type;

		/* The counts of hwmon and DRM events have ID 0 too, in no such order. */
		if (type > PERF_PMU_TYPE_PE_END && type != PERF_PMU_TYPE_TOOL)
			return 0;

		if (passed && !next && type == PERF_PMU_TYPE_TOOL)
			next = evsel;
		passed |= evsel == cursor->evsel;
	}

	if (!cursor->evsel || position <= cursor->position) {
		if (!next)
			return 0;
		cursor->evsel = next;
	}
	cursor->position = position;

	evsel = cursor->evsel;
	if (!evsel->core.ids) {
		perf_evsel__free_id(&evsel->core);
		if (perf_evsel__alloc_id(&evsel->core, 1, 1))
			return 0;
		perf_evlist__id_add(evlist__core(evlist), &evsel->core, 0, 0,
				    FIRST_ID + evsel->core.idx);
		evsel->pmu = perf_pmus__find_by_type(PERF_PMU_TYPE_TOOL);
	}

	return evsel->core.id[0];
}
