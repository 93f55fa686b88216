// SPDX-License-Identifier: GPL-2.0
/*
 * What perf stat knows of its CPUs' being offline.
 *
 * A CPU that the user did not ask for is "absent" until it has been up. It has
 * no row, is not among the counters of another, and has no counts in a file.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/perf_dormant.h>
#include <perf/cpumap.h>

#include "counts.h"
#include "cpu-memo.h"
#include "cpumap.h"
#include "dormant.h"
#include "evlist.h"
#include "evsel.h"
#include "stat.h"
#include "stat-offline.h"
#include "tool_pmu.h"

struct cpu_state {
	bool	absent;
	bool	has_status;
	/* At some time between the last two readings */
	bool	was_down;
	u64	dormant_ns;
};

static struct perf_cpu_map *all_cpus;
static struct cpu_state *states;
static int nr_absent;

/* Read at most once for each reading of the counters, and only if need be */
static struct perf_cpu_map *online;

static struct cpu_state *state_of(struct perf_cpu cpu)
{
	int idx = perf_cpu_map__idx(all_cpus, cpu);

	return idx < 0 ? NULL : &states[idx];
}

/* In a file, any CPU is absent until it has a count. */
int stat_offline__start(struct perf_cpu_map *cpus, bool from_file)
{
	struct perf_cpu cpu;
	unsigned int idx;

	states = calloc(perf_cpu_map__nr(cpus), sizeof(*states));
	if (!states)
		return -ENOMEM;

	all_cpus = perf_cpu_map__get(cpus);
	perf_cpu_map__for_each_cpu(cpu, idx, cpus) {
		states[idx].absent = from_file || dormant_cpus__is_unasked(cpu);
		nr_absent += states[idx].absent;
	}

	return 0;
}

void stat_offline__arrive(struct perf_cpu cpu)
{
	struct cpu_state *state = state_of(cpu);

	if (state && state->absent) {
		state->absent = false;
		nr_absent--;
	}
}

/* Call when the counters have been read, and before their counts are processed. */
void stat_offline__update(struct evlist *evlist)
{
	struct evsel *evsel;
	struct perf_cpu cpu;
	unsigned int idx;

	evlist__for_each_entry(evlist, evsel) {
		if (!evlist__core(evlist)->dormant_cpus)
			continue;

		perf_cpu_map__for_each_cpu_skip_any(cpu, idx, evsel__cpus(evsel)) {
			if (perf_counts(evsel->counts, idx, 0)->ena) {
				stat_offline__arrive(cpu);
				cpu_memo__want(cpu.cpu);
			}
		}
	}
}

/* A file without any counts still has rows, to say so. */
static bool some_are_absent(void)
{
	return nr_absent && nr_absent < (int)perf_cpu_map__nr(all_cpus);
}

bool stat_offline__is_absent(struct perf_cpu cpu)
{
	struct cpu_state *state = some_are_absent() ? state_of(cpu) : NULL;

	return state && state->absent;
}

static bool is_in_row(struct perf_stat_config *config, struct perf_cpu cpu, int aggr_idx)
{
	struct aggr_cpu_id id = config->aggr_get_id(config, cpu);

	return aggr_cpu_id__equal(&id, &config->aggr_map->map[aggr_idx]);
}

bool stat_offline__row_is_absent(struct perf_stat_config *config, int aggr_idx)
{
	struct perf_cpu cpu;
	unsigned int idx;

	if (!some_are_absent() || !config->aggr_get_id)
		return false;

	if (config->aggr_mode == AGGR_NONE)
		return stat_offline__is_absent(config->aggr_map->map[aggr_idx].cpu);

	perf_cpu_map__for_each_cpu(cpu, idx, all_cpus) {
		if (!states[idx].absent && is_in_row(config, cpu, aggr_idx))
			return false;
	}

	return true;
}

/* Call after each reading, if stat_offline__row_was_down() is to answer. */
void stat_offline__ask_kernel(struct evlist *evlist)
{
	struct perf_dormant_status status;
	struct perf_cpu cpu;
	unsigned int idx;

	perf_cpu_map__put(online);
	online = NULL;

	perf_cpu_map__for_each_cpu_skip_any(cpu, idx, all_cpus) {
		struct cpu_state *state = &states[idx];

		state->has_status = evlist__dormant_status(evlist, cpu, &status);
		if (!state->has_status)
			continue;

		state->was_down = status.dormant_ns && status.dormant_ns != state->dormant_ns;
		state->dormant_ns = status.dormant_ns;
	}
}

static bool was_down(struct perf_cpu cpu)
{
	struct cpu_state *state = state_of(cpu);

	if (state && state->has_status)
		return state->was_down;

	/* The events are another session's, or are not dormant ones. */
	if (!online)
		online = perf_cpu_map__new_online_cpus();
	return online && !perf_cpu_map__has(online, cpu);
}

/* For a row in which no time has passed: whether that is because its CPUs were down. */
bool stat_offline__row_was_down(struct perf_stat_config *config, struct evsel *evsel, int aggr_idx)
{
	struct perf_cpu cpu;
	unsigned int idx;
	bool down = false;

	if (config->from_file || !config->aggr_get_id || !evsel->supported ||
	    evsel->counts->scaled == -1)
		return false;

	perf_cpu_map__for_each_cpu_skip_any(cpu, idx, evsel__cpus(evsel)) {
		if (!is_in_row(config, cpu, aggr_idx))
			continue;
		if (!was_down(cpu))
			return false;
		down = true;
	}

	return down;
}
