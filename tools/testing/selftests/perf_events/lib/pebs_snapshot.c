// SPDX-License-Identifier: GPL-2.0
#include <sys/wait.h>

#include "pebs_snapshot.h"

bool snapshots_turned_off(void)
{
	char line[4096] = "";
	int fd = open("/proc/cmdline", O_RDONLY);
	bool off = read(fd, line, sizeof(line) - 1) > 0 && strstr(line, "pebs_snapshot=off");

	close(fd);
	return off;
}

long snapshot_capability(const struct core_pmu *pmu)
{
	return read_number(PMU_SYSFS "/%s/caps/pebs_snapshot", pmu->name);
}

bool should_snapshot(const struct core_pmu *pmu)
{
	return pmu->emulated ? pmu->format == 6 && !snapshots_turned_off() :
			       snapshot_capability(pmu) == 1;
}

void add_usual(struct group *g, struct perf_event_attr sampler)
{
	struct perf_event_attr attr = counting(g, INSTRUCTIONS);

	attr.exclude_kernel = sampler.exclude_kernel;
	attr.inherit = sampler.inherit;
	group_add(g, sampler);
	group_add(g, attr);
	attr.config = CYCLES;
	group_add(g, attr);
}

void check_siblings(struct group *g, const struct sample *total)
{
	check_monotonic(g, total);
	check_ratio(g, SAMPLER, TWIN, 1);
	check_ratio(g, SAMPLER, CLOCK, g->pmu->cycles_per_insn);
	require(same_count(g, total->count[TWIN], total->count[SAMPLER]),
		"the sampler counted %llu, and its twin %llu", total->count[SAMPLER],
		total->count[TWIN]);
}

void check_usual(struct group *g, const struct sample *total)
{
	check_siblings(g, total);
	check_period(g, SAMPLER, PERIOD, total->count[SAMPLER]);
}

void run_successor(struct group *next, __u64 config, unsigned int ratio)
{
	int first = group_add(next, counting(next, config));
	int second = group_add(next, counting(next, INSTRUCTIONS));
	struct sample total = group_run(next, 20 * PERIOD);
	__u64 events = total.count[first], insns = total.count[second];

	require(insns >= 20 * PERIOD && insns < 21 * PERIOD,
		"the successor counted %llu instructions for %ld", insns, 20 * PERIOD);
	require(ratio ? same_count(next, insns * ratio, events) : events && events < TOO_MANY,
		"the successor counted %llu events in %llu instructions", events, insns);
}

void reap(pid_t child)
{
	int status;

	require(waitpid(child, &status, 0) == child, "waitpid: %m");
	require(!status, "a child ended with status %#x", status);
}
