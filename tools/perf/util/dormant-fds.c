// SPDX-License-Identifier: GPL-2.0
/*
 * Find out, before anything is opened, whether there are descriptors enough for
 * the events of the offline CPUs too.
 */
#include <dirent.h>
#include <sys/resource.h>
#include <linux/kernel.h>
#include <perf/cpumap.h>
#include <perf/threadmap.h>

#include "dormant.h"
#include "evlist.h"
#include "evsel.h"
#include "pmus.h"
#include "record.h"
#include "target.h"
#include "thread_map.h"

/* For the output, the workload's pipes, and the files that perf reads as it runs */
#define SPARE_FDS	32

/* What the events will need, if that is more than the limit is now */
static rlim_t needed;

static u64 count_open_fds(void)
{
	DIR *dir = opendir("/proc/self/fd");
	u64 fds = 0;

	if (!dir)
		return 0;

	while (readdir(dir))
		fds++;
	closedir(dir);
	return fds;
}

static u64 target__count_threads(struct target *target)
{
	struct perf_thread_map *threads;
	u64 nr;

	threads = thread_map__new_str(target->pid, target->tid, /*all_threads=*/false);
	nr = threads ? perf_thread_map__nr(threads) : 1;
	perf_thread_map__put(threads);
	return nr;
}

static int evsel__count_cpus(struct evsel *evsel, int online, int offline)
{
	struct perf_cpu_map *own = evsel->core.pmu_cpus;

	if (!own)
		return online + offline;

	return perf_cpu_map__nr(own) + (evsel->core.requires_cpu ? 0 : offline);
}

/* What a tool that samples may add to the user's events, on each CPU */
static u64 record_opts__count_fds(struct record_opts *opts, u64 threads)
{
	struct target *target = &opts->target;
	bool tracking = target->initial_delay || target__has_cpu(target) ||
			perf_pmus__num_core_pmus() > 1;
	u64 fds = threads * (tracking + !opts->no_bpf_event);

	/* One of --text-poke, --off-cpu and the like, and a thread's file and two pipes */
	return fds + 1 + (opts->threads_spec ? 5 : 0);
}

static u64 evlist__count_fds(struct evlist *evlist, struct target *target,
			     struct record_opts *opts, int online, int offline)
{
	u64 threads = target__count_threads(target), fds = 0;
	int most = online + offline;
	struct evsel *evsel;

	if (target->cpu_list) {
		struct perf_cpu_map *listed = perf_cpu_map__new(target->cpu_list);

		most = perf_cpu_map__nr(listed);
		perf_cpu_map__put(listed);
	}

	evlist__for_each_entry(evlist, evsel)
		fds += threads * min(most, evsel__count_cpus(evsel, online, offline));

	if (opts)
		fds += (online + offline) * record_opts__count_fds(opts, threads);

	return fds;
}

static bool allow_fds(const struct rlimit *old, rlim_t fds)
{
	struct rlimit limit = { .rlim_max = max(fds, old->rlim_max) };

	limit.rlim_cur = limit.rlim_max;
	return !setrlimit(RLIMIT_NOFILE, &limit);
}

/* Whether @evlist can be opened on so many CPUs, after dormant_fds__raise_limit(). */
bool dormant_fds__fit(struct evlist *evlist, struct target *target,
		      struct record_opts *opts, int online, int offline)
{
	u64 fds = evlist__count_fds(evlist, target, opts, online, offline);
	struct rlimit limit;

	fds += count_open_fds() + SPARE_FDS;
	if (getrlimit(RLIMIT_NOFILE, &limit) || fds <= limit.rlim_cur)
		return true;

	if (!allow_fds(&limit, fds))
		return false;

	/* The workload, which is yet to be forked, keeps the limit that it was given. */
	setrlimit(RLIMIT_NOFILE, &limit);
	needed = fds;
	return true;
}

/* Events raise the limit when they hit it, but the files that are opened after them do not. */
void dormant_fds__raise_limit(void)
{
	struct rlimit limit;

	if (needed && !getrlimit(RLIMIT_NOFILE, &limit))
		allow_fds(&limit, needed);
	needed = 0;
}
