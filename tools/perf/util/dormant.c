// SPDX-License-Identifier: GPL-2.0
/*
 * Ask for events that open on, and outlive, an offline CPU, and do without
 * wherever the kernel or a PMU cannot give them.
 */
#include <errno.h>
#include <unistd.h>
#include <internal/evsel.h>
#include <internal/xyarray.h>
#include <perf/evsel.h>

#include "cloexec.h"
#include "debug.h"
#include "dormant.h"
#include "evlist.h"
#include "evsel.h"
#include "perf-sys.h"
#include "target.h"

/* Open and close @attr with the bit. Returns 0 or a negative errno. */
static int probe(struct perf_event_attr attr, pid_t pid, int cpu)
{
	int fd;

	attr.size = sizeof(attr);
	attr.disabled = 1;
	attr.dormant = 1;

	fd = sys_perf_event_open(&attr, pid, cpu, -1, perf_event_open_cloexec_flag());
	if (fd < 0)
		return -errno;

	close(fd);
	return 0;
}

/* A kernel that does not know the bit refuses even this, which takes no privilege. */
static int probe_kernel(void)
{
	static const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
	};
	static int err = 1;

	if (err > 0) {
		err = probe(attr, 0, -1);
		if (err)
			pr_debug2("The kernel has no dormant events: error %d\n", err);
	}

	return err;
}

bool perf_can_be_dormant(void)
{
	return !probe_kernel();
}

/* The kernel wants a group to agree. */
static void evsel__set_group_dormant(struct evsel *evsel, bool dormant)
{
	struct evsel *member;

	evlist__for_each_entry(evsel->evlist, member) {
		if (evsel__leader(member) == evsel__leader(evsel))
			member->core.attr.dormant = dormant;
	}
}

/* Set the bit on the CPU-wide and cgroup events of @evlist, before they are opened. */
void evlist__request_dormant(struct evlist *evlist, struct target *target)
{
	struct evsel *evsel;

	if (target->no_dormant || !target__has_cpu(target) || target__has_per_thread(target) ||
	    target->use_bpf || target->bpf_str || !perf_can_be_dormant())
		return;

	evlist__for_each_entry(evlist, evsel)
		evsel->core.attr.dormant = 1;

	/* Sessions share a BPF counter by its attr, which has to be the same in all. */
	evlist__for_each_entry(evlist, evsel) {
		if (evsel->bpf_counter || evsel__match_bpf_counter_events(evsel->name))
			evsel__set_group_dormant(evsel, false);
	}
}

static bool evsel__is_open_on(struct evsel *evsel, int cpu_map_idx)
{
	int *fd = evsel->core.fd ? xyarray__entry(evsel->core.fd, cpu_map_idx, 0) : NULL;

	return fd && *fd >= 0;
}

/* Open again, leader first, whatever is open of the group of @evsel. */
static int evsel__reopen_group(struct evsel *evsel)
{
	struct evsel *member;

	evlist__for_each_entry(evsel->evlist, member) {
		if (evsel__leader(member) != evsel__leader(evsel))
			continue;

		for (int idx = 0; idx < evsel__nr_cpus(member); idx++) {
			int err;

			if (!evsel__is_open_on(member, idx))
				continue;

			perf_evsel__close_cpu(&member->core, idx);
			err = evsel__open_per_cpu(member, evsel__cpus(member), idx);
			if (err)
				return err;
		}
	}

	return 0;
}

/*
 * Open @evsel on one of its CPUs. If the bit is refused, for the PMU or for the
 * CPU, the whole group goes without, and the outcome is what it would have been
 * had the bit never been set.
 */
int evsel__open_dormant(struct evsel *evsel, int cpu_map_idx)
{
	int err = evsel__open_per_cpu(evsel, evsel__cpus(evsel), cpu_map_idx);

	if (!evsel->core.attr.dormant || (err != -EOPNOTSUPP && err != -ENODEV))
		return err;

	pr_debug("%s cannot be dormant: its group will not outlive an offline CPU\n",
		 evsel__name(evsel));
	evsel__set_group_dormant(evsel, false);

	return evsel__reopen_group(evsel) ?:
	       evsel__open_per_cpu(evsel, evsel__cpus(evsel), cpu_map_idx);
}
