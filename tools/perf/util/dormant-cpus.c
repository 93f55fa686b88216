// SPDX-License-Identifier: GPL-2.0
/*
 * Put offline CPUs into the maps of the events that can be opened there.
 *
 * Counts, rings and threads are laid out by the maps before anything is opened,
 * so this has to ask the kernel beforehand. It does so only when an offline CPU
 * is wanted.
 */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <api/fs/fs.h>
#include <internal/lib.h>
#include <linux/capability.h>
#include <linux/kernel.h>
#include <perf/cpumap.h>

#include "cap.h"
#include "cpumap.h"
#include "debug.h"
#include "dormant.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "perf.h"
#include "pmu.h"
#include "pmus.h"
#include "target.h"
#include "tool_pmu.h"

/* As cpu_map__online(), but with no reference for the caller to put. */
static struct perf_cpu_map *online_cpus(void)
{
	static struct perf_cpu_map *online;

	if (!online)
		online = cpu_map__online();
	return online;
}

/* Takes over the reference to @cpus. */
static struct perf_cpu_map *merged(struct perf_cpu_map *cpus, struct perf_cpu_map *other)
{
	if (perf_cpu_map__merge(&cpus, other))
		pr_err("No memory for a map of CPUs: some will not be monitored\n");
	return cpus;
}

static struct perf_cpu_map *read_cpus(enum target_cpus which)
{
	const char *path = which == TARGET_CPUS__PRESENT ? "devices/system/cpu/present" :
							   "devices/system/cpu/possible";
	struct perf_cpu_map *cpus;
	char *list;
	size_t len;

	if (sysfs__read_str(path, &list, &len)) {
		pr_err("Cannot read %s in sysfs\n", path);
		return NULL;
	}

	list[strcspn(list, "\n")] = '\0';
	cpus = perf_cpu_map__new(list);
	free(list);
	return cpus;
}

static struct perf_cpu_map *add_cpu(struct perf_cpu_map *cpus, struct perf_cpu cpu)
{
	struct perf_cpu_map *one;
	char number[16];

	scnprintf(number, sizeof(number), "%d", cpu.cpu);
	one = perf_cpu_map__new(number);
	cpus = merged(cpus, one);
	perf_cpu_map__put(one);
	return cpus;
}

/* An event with a cpu= term keeps its own choice among its PMU's CPUs. */
static void evsel__set_pmu_cpus(struct evsel *evsel, struct perf_cpu_map *cpus)
{
	if (RC_CHK_EQUAL(evsel->core.cpus, evsel->core.pmu_cpus)) {
		perf_cpu_map__put(evsel->core.cpus);
		evsel->core.cpus = perf_cpu_map__get(cpus);
	}
	perf_cpu_map__put(evsel->core.pmu_cpus);
	evsel->core.pmu_cpus = perf_cpu_map__get(cpus);
}

/* With cycles, since a user's event may well not open outside its group. */
static int perf_pmu__probe_core(struct perf_pmu *pmu, struct target *target, struct perf_cpu cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.exclude_guest = 1,
	};

	if (perf_pmus__num_core_pmus() > 1)
		attr.config |= (__u64)pmu->type << PERF_PMU_TYPE_SHIFT;

	return perf_event_attr__probe_dormant(attr, target__has_cpu(target) ? -1 : 0, cpu.cpu);
}

static bool evsel__refuses_dormant(struct evsel *evsel, struct target *target)
{
	const struct perf_event_attr *own = &evsel->core.attr;
	struct perf_event_attr attr = {
		.type = own->type,
		.config = own->config,
		.config1 = own->config1,
		.config2 = own->config2,
		.bp_type = own->bp_type,
	};
	struct perf_pmu *pmu;

	/* Closing a tracepoint event takes a grace period, and these never refuse. */
	if (own->type == PERF_TYPE_SOFTWARE || own->type == PERF_TYPE_TRACEPOINT ||
	    own->type > PERF_PMU_TYPE_PE_END || !target__has_cpu(target))
		return false;

	pmu = evsel__find_pmu(evsel);
	if (pmu && pmu->is_core)
		return perf_pmu__probe_core(pmu, target, perf_cpu_map__min(pmu->cpus)) ==
		       -EOPNOTSUPP;

	return evsel->core.requires_cpu ||
	       perf_event_attr__probe_dormant(attr, -1, perf_cpu_map__min(online_cpus()).cpu) ==
	       -EOPNOTSUPP;
}

static void evsel__keep_to_online_cpus(struct evsel *evsel)
{
	evsel->never_dormant = true;
	if (!evsel->core.pmu_cpus)
		evsel__set_pmu_cpus(evsel, online_cpus());
}

static void evlist__find_refusals(struct evlist *evlist, struct target *target)
{
	struct evsel *evsel, *member;

	evlist__for_each_entry(evlist, evsel) {
		if (evsel->never_dormant || !evsel__refuses_dormant(evsel, target))
			continue;

		evsel__note_not_dormant(evsel);
		evlist__for_each_entry(evlist, member) {
			if (evsel__leader(member) == evsel__leader(evsel))
				evsel__keep_to_online_cpus(member);
		}
	}
}

/* The CPUs of @pmu: those that sysfs lists, and those of @offline that it takes. */
static struct perf_cpu_map *perf_pmu__all_cpus(struct perf_pmu *pmu, struct target *target,
					       struct perf_cpu_map *offline)
{
	int online_err = perf_pmu__probe_core(pmu, target, perf_cpu_map__min(pmu->cpus));
	struct perf_cpu_map *cpus = NULL;
	struct perf_cpu cpu;
	unsigned int idx;

	/* An event that opens nowhere may fall back, as cycles does to cpu-clock. */
	if (online_err && perf_pmus__num_core_pmus() == 1)
		return merged(perf_cpu_map__get(pmu->cpus), offline);

	perf_cpu_map__for_each_cpu(cpu, idx, offline) {
		if (!perf_pmu__probe_core(pmu, target, cpu))
			cpus = add_cpu(cpus, cpu);
	}

	/* A PMU whose CPUs are all offline lists none, which perf takes for all. */
	if (cpus && online_err == -ENOENT)
		return cpus;

	return merged(cpus, pmu->cpus);
}

static bool evsel__can_widen(struct evsel *evsel, struct perf_pmu *pmu)
{
	return !evsel->never_dormant && evsel->core.pmu_cpus && !evsel__is_tool(evsel) &&
	       evsel__find_pmu(evsel) == pmu;
}

static void evlist__widen_core_events(struct evlist *evlist, struct target *target,
				      struct perf_cpu_map *offline)
{
	struct perf_cpu_map *taken = NULL, *orphans = NULL;
	struct perf_pmu *pmu = NULL;
	struct evsel *evsel;
	struct perf_cpu cpu;
	bool widened = false;
	unsigned int idx;

	while ((pmu = perf_pmus__scan_core(pmu))) {
		struct perf_cpu_map *cpus = perf_pmu__all_cpus(pmu, target, offline);

		evlist__for_each_entry(evlist, evsel) {
			if (cpus && evsel__can_widen(evsel, pmu)) {
				evsel__set_pmu_cpus(evsel, cpus);
				widened = true;
			}
		}
		taken = merged(taken, cpus);
		perf_cpu_map__put(cpus);
	}

	perf_cpu_map__for_each_cpu(cpu, idx, offline) {
		if (widened && !perf_cpu_map__has(taken, cpu))
			orphans = add_cpu(orphans, cpu);
	}
	if (orphans) {
		char list[MAX_NR_CPUS * sizeof("9999,")];

		cpu_map__snprint(orphans, list, sizeof(list));
		pr_warning("WARNING: no core PMU takes offline CPU %s, which gets no hardware events.\n"
			   "A CPU's PMU is unknown until it has been online once.\n", list);
	}

	perf_cpu_map__put(orphans);
	perf_cpu_map__put(taken);
}

/*
 * A PMU that names no CPUs stands for the online ones. perf's own PMUs stay
 * there: what they read, such as /proc/stat, has no line for an offline CPU.
 */
static void evlist__widen_other_events(struct evlist *evlist, struct perf_cpu_map *offline)
{
	struct perf_cpu_map *all = merged(perf_cpu_map__get(offline), online_cpus());
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (evsel->never_dormant || evsel->core.is_pmu_core ||
		    evsel->core.attr.type > PERF_PMU_TYPE_PE_END)
			continue;

		if (perf_cpu_map__equal(evsel->core.pmu_cpus, online_cpus()))
			evsel__set_pmu_cpus(evsel, all);
	}

	evlist__core(evlist)->dormant_cpus = all;
}

/* The offline CPUs that -C and --dormant ask for, or NULL. */
static int target__offline_cpus(struct target *target, struct perf_cpu_map **offline)
{
	struct perf_cpu_map *wanted = NULL;
	struct perf_cpu cpu;
	unsigned int idx;

	if (target->dormant) {
		wanted = read_cpus(target->dormant);
		if (!wanted)
			return -EINVAL;
	}

	/* A bad list is for evlist__create_maps() to report, an impossible CPU for the open. */
	if (target->cpu_list) {
		struct perf_cpu_map *listed = perf_cpu_map__new(target->cpu_list);

		wanted = merged(wanted, listed);
		perf_cpu_map__put(listed);
	}

	*offline = NULL;
	if (!wanted)
		return 0;

	perf_cpu_map__for_each_cpu_skip_any(cpu, idx, wanted) {
		if (cpu.cpu < cpu__max_cpu().cpu && !perf_cpu_map__has(online_cpus(), cpu))
			*offline = add_cpu(*offline, cpu);
	}

	perf_cpu_map__put(wanted);
	return 0;
}

/* Call before evlist__create_maps(). Prints its own errors. */
int evlist__add_offline_cpus(struct evlist *evlist, struct target *target)
{
	struct perf_cpu_map *offline;
	int err = target->dormant ? perf_require_dormant("--dormant") : 0;

	if (err || target->no_dormant || target->bpf_str ||
	    (target__uses_dummy_map(target) && !evlist__has_bpf_output(evlist)))
		return err;

	err = target__offline_cpus(target, &offline);
	if (err || !offline)
		return err;

	if (perf_can_be_dormant()) {
		evlist__find_refusals(evlist, target);
		evlist__widen_core_events(evlist, target, offline);
		evlist__widen_other_events(evlist, offline);
	}

	perf_cpu_map__put(offline);
	return 0;
}

/*
 * The kernel lets a user lock perf_event_mlock_kb for each online CPU, and then
 * RLIMIT_MEMLOCK. Shrink rings of the default size until those of the offline
 * CPUs fit as well. Half of the rlimit is left to the side band's rings.
 */
unsigned int evlist__dormant_mmap_pages(struct evlist *evlist, unsigned int pages)
{
	u64 rings = perf_cpu_map__nr(evlist__core(evlist)->all_cpus), allowed;
	struct rlimit limit;

	if (pages != UINT_MAX || !evlist__core(evlist)->dormant_cpus || perf_event_paranoid() < 0 ||
	    perf_cap__capable(CAP_IPC_LOCK) || getrlimit(RLIMIT_MEMLOCK, &limit))
		return pages;

	pages = perf_event_mlock_kb_in_pages();
	allowed = (u64)perf_cpu_map__nr(online_cpus()) * (pages + 1) +
		  limit.rlim_cur / page_size / 2;
	while (pages > 1 && rings * (pages + 1) > allowed)
		pages /= 2;

	return pages;
}
