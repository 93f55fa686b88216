// SPDX-License-Identifier: GPL-2.0
/*
 * A bperf session: attribute the counts of shared, CPU-wide counters to the
 * CPUs or tasks that perf stat was asked about. See Documentation/userspace-api/perf/bperf.rst
 * in the kernel tree.
 *
 * The follower's totals only grow. Enabling and disabling an event happen here,
 * by taking differences of them, so tasks are followed in the same way whether
 * or not anything is enabled.
 */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <api/fs/tracing_path.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <perf/threadmap.h>

#include "bpf_counter.h"
#include "bpf_counter_share.h"
#include "counts.h"
#include "cpumap.h"
#include "debug.h"
#include "dormant.h"
#include "evlist.h"
#include "evsel.h"
#include "pmus.h"
#include "target.h"

#include "bpf_skel/bperf_u.h"
#include "bpf_skel/bperf_follower.skel.h"

/* One follower serves all the events of a run, so that a switch costs one look-up. */
struct bperf_session {
	struct bperf_follower_bpf *skel;
	struct bperf_registry registry;
	/* In the order of the values of a per-CPU map */
	struct perf_cpu_map *possible;
	/* Room for the values of one key of accum_readings */
	struct bperf_total *values;
	/* The thread of each slot; NULL if CPUs are counted */
	pid_t *tids;
	int nr_slots;
	int nr_users;
	__u32 next_event;
	__u32 missed_reported;
};

/* One for each thread or CPU that perf stat shows */
struct bperf_row {
	/* The follower's total at the last update */
	struct bperf_total seen;
	/* What of it came while the event was enabled */
	struct perf_counts_values sum;
};

struct bperf_event {
	__u32 index;
	bool enabled;
	bool gaps_reported;
	struct bperf_row rows[];
};

static struct bperf_session *session;

static bool counts_cpus(struct target *target)
{
	return target__has_cpu(target) && !target__has_per_thread(target);
}

/* A kernel that cannot take a CPU offline may lack the tracepoints for it. */
bool bperf_can_see_hotplug(void)
{
	char path[PATH_MAX];

	scnprintf(path, sizeof(path), "%s/devices/system/cpu/hotplug", sysfs__mountpoint());
	return !access(path, F_OK);
}

static struct perf_cpu_map *possible_cpus(void)
{
	struct perf_cpu_map *cpus;
	char *list;
	size_t len;

	if (sysfs__read_str("devices/system/cpu/possible", &list, &len))
		return NULL;

	cpus = perf_cpu_map__new(strim(list));
	free(list);
	return cpus;
}

static int hook_up(struct bpf_program *prog, struct bpf_link **link)
{
	if (*link || !bpf_program__autoload(prog))
		return 0;

	*link = bpf_program__attach(prog);
	return *link ? 0 : bperf_error(-errno, "attach a program");
}

static int load_follower(struct evlist *evlist, struct target *target)
{
	struct bperf_follower_bpf *skel = bperf_follower_bpf__open();
	bool tasks = !counts_cpus(target), inherit = tasks && !target->no_inherit;
	bool on_exec = target__enable_on_exec(target);
	struct evsel *evsel;
	__u32 nr_events = 0;

	if (!skel)
		return bperf_error(-errno, "open the follower");
	session->skel = skel;

	evlist__for_each_entry(evlist, evsel)
		nr_events += bperf_is_requested(evsel, target);

	skel->rodata->nr_events = nr_events;
	skel->rodata->count_tasks = tasks;
	skel->rodata->whole_processes = inherit && target->pid;
	skel->bss->wait_for_exec = on_exec;

	bpf_map__set_max_entries(skel->maps.counters, nr_events);
	bpf_map__set_max_entries(skel->maps.event_flags, nr_events);
	bpf_map__set_max_entries(skel->maps.prev_readings, nr_events);
	bpf_map__set_max_entries(skel->maps.accum_readings, session->nr_slots * nr_events);
	bpf_map__set_max_entries(skel->maps.targets, session->nr_slots);

	bpf_program__set_autoload(skel->progs.on_switch, tasks);
	bpf_program__set_autoload(skel->progs.mark_targets, tasks);
	bpf_program__set_autoload(skel->progs.on_free, tasks);
	bpf_program__set_autoload(skel->progs.on_new_task, inherit);
	bpf_program__set_autoload(skel->progs.on_exec, on_exec);
	bpf_program__set_autoload(skel->progs.on_hotplug, !tasks && bperf_can_see_hotplug());

	return bperf_load_skeleton(skel->skeleton) ?:
	       hook_up(skel->progs.on_free, &skel->links.on_free) ?:
	       hook_up(skel->progs.on_new_task, &skel->links.on_new_task) ?:
	       hook_up(skel->progs.on_exec, &skel->links.on_exec) ?:
	       hook_up(skel->progs.on_hotplug, &skel->links.on_hotplug) ?:
	       hook_up(skel->progs.mark_targets, &skel->links.mark_targets);
}

static int visit_all_tasks(void)
{
	int err, fd = bpf_iter_create(bpf_link__fd(session->skel->links.mark_targets));
	char none;

	if (fd < 0)
		return fd;

	do {
		err = read(fd, &none, 1) < 0 ? -errno : 0;
	} while (err == -EAGAIN || err == -EINTR);

	close(fd);
	return err;
}

/* As without bperf, each thread named with -t must exist, and one of those of -p. */
static int check_targets(struct target *target)
{
	int fd = bpf_map__fd(session->skel->maps.targets);
	bool need_all = target->tid && !target->pid;
	int nr_found = 0;
	pid_t gone = 0;

	for (int i = 0; i < session->nr_slots; i++) {
		struct bperf_target entry;

		if (!bpf_map_lookup_elem(fd, &session->tids[i], &entry) && entry.found)
			nr_found++;
		else if (!gone)
			gone = session->tids[i];
	}

	if (need_all ? nr_found == session->nr_slots : nr_found > 0)
		return 0;

	pr_err("Cannot count task %d: No such process.\n", gone);
	return -ESRCH;
}

static int mark_targets(struct perf_thread_map *threads, struct target *target)
{
	struct bperf_follower_bpf *skel = session->skel;
	int err = 0;

	session->tids = calloc(session->nr_slots, sizeof(*session->tids));
	if (!session->tids)
		return bperf_error(-ENOMEM, "list the targets");

	for (int i = 0; i < session->nr_slots && !err; i++) {
		struct bperf_target entry = { .slot = i + 1 };

		session->tids[i] = perf_thread_map__pid(threads, i);
		err = bpf_map_update_elem(bpf_map__fd(skel->maps.targets), &session->tids[i],
					  &entry, BPF_ANY);
	}

	/* A thread may make another behind the iterator's back, until it is marked itself. */
	while (!err) {
		skel->bss->nr_marked = 0;
		err = visit_all_tasks();
		if (!skel->rodata->whole_processes || !skel->bss->nr_marked)
			break;
	}

	return err ? bperf_error(err, "mark the targets") : check_targets(target);
}

static void session_put(void)
{
	if (--session->nr_users)
		return;

	bperf_follower_bpf__destroy(session->skel);
	bperf_registry__close(&session->registry);
	perf_cpu_map__put(session->possible);
	free(session->values);
	free(session->tids);
	zfree(&session);
}

static int session_start(struct evlist *evlist, struct target *target)
{
	struct perf_thread_map *threads = evlist->core.threads;
	int err;

	session->nr_slots = counts_cpus(target) ? 1 : perf_thread_map__nr(threads);
	session->possible = possible_cpus();
	if (!session->possible)
		return bperf_error(-ENOENT, "read the list of possible CPUs");

	session->values = calloc(perf_cpu_map__nr(session->possible), sizeof(*session->values));
	if (!session->values)
		return bperf_error(-ENOMEM, "start");

	err = load_follower(evlist, target) ?:
	      bperf_registry__open(&session->registry, target->attr_map);

	return err || counts_cpus(target) ? err : mark_targets(threads, target);
}

static int session_get(struct evlist *evlist, struct target *target)
{
	int err;

	if (session) {
		session->nr_users++;
		return 0;
	}

	session = zalloc(sizeof(*session));
	if (!session)
		return bperf_error(-ENOMEM, "start");

	session->nr_users = 1;
	session->registry.attr_map_fd = -1;
	session->registry.directory_fd = -1;

	err = session_start(evlist, target);
	if (err)
		session_put();
	return err;
}

/* On a hybrid machine, a task also runs on CPUs that the event's PMU does not have. */
static bool is_for_some_cpus(struct evsel *evsel)
{
	return evsel->core.is_pmu_core && evsel->core.own_cpus && perf_pmus__num_core_pmus() > 1;
}

/* As bperf_registry__get_counter(). */
static int get_counter(struct evsel *evsel, int *map_fd)
{
	struct perf_event_attr *attr = &evsel->core.attr;
	struct perf_cpu_map *needed, *wanted;
	int err;

	/* Leave nothing in it that differs between sessions and not between counts. */
	attr->disabled = 0;
	attr->enable_on_exec = 0;
	attr->inherit = 0;
	attr->read_format = 0;
	attr->sample_period = 0;
	attr->sample_type = 0;

	if (session->tids) {
		/* The events of a task outlive a CPU, and so must what stands in for them. */
		attr->dormant = 1;
		needed = is_for_some_cpus(evsel) ? perf_cpu_map__get(evsel->core.own_cpus) :
						   perf_cpu_map__new_online_cpus();
		if (!needed)
			return bperf_error(-ENOMEM, "list the online CPUs");
	} else {
		needed = perf_cpu_map__get(evsel__cpus(evsel));
	}
	wanted = evsel->core.requires_cpu ? needed : session->possible;

	if (!perf_can_be_dormant())
		attr->dormant = 0;

	err = bperf_registry__get_counter(&session->registry, evsel, needed, wanted, map_fd);
	if (!err && *map_fd < 0 && attr->dormant) {
		pr_debug("bperf: %s cannot be dormant\n", evsel__name(evsel));
		attr->dormant = 0;
		err = bperf_registry__get_counter(&session->registry, evsel, needed, wanted,
						  map_fd);
	}

	perf_cpu_map__put(needed);
	return err;
}

/*
 * The follower learns of the exec from task_rename, before or after that very
 * tracepoint has been counted. But the workload is not renamed between now and
 * then, so such an event need not wait.
 */
static bool counts_renames(struct evsel *evsel)
{
	unsigned long long id;
	char *path;
	bool match;

	if (evsel->core.attr.type != PERF_TYPE_TRACEPOINT)
		return false;

	path = get_events_file("task/task_rename/id");
	match = path && !filename__read_ull(path, &id) && id == evsel->core.attr.config;
	put_events_file(path);
	return match;
}

static int add_event(struct evsel *evsel, int map_fd)
{
	int nr_rows = session->tids ? session->nr_slots : evsel__nr_cpus(evsel);
	struct bperf_follower_bpf *skel = session->skel;
	__u32 index = session->next_event++;
	__u32 flags = 0;
	struct bperf_event *event;
	int err;

	if (counts_renames(evsel))
		flags |= BPERF_STARTS_EARLY;
	if (!evsel->core.attr.dormant)
		flags |= BPERF_MAY_DIE;

	err = bpf_map_update_elem(bpf_map__fd(skel->maps.event_flags), &index, &flags, BPF_ANY) ?:
	      bpf_map_update_elem(bpf_map__fd(skel->maps.counters), &index, &map_fd, BPF_ANY);
	if (err)
		return bperf_error(err, "add an event");

	event = zalloc(sizeof(*event) + nr_rows * sizeof(*event->rows));
	if (!event)
		return bperf_error(-ENOMEM, "add an event");

	event->index = index;
	evsel->bperf = event;
	evsel->supported = true;
	return 0;
}

/* perf stat opens it like any other, with the usual fallbacks and messages. */
static int count_without_bpf(struct evsel *evsel)
{
	pr_debug("bperf: %s is left to an ordinary counter\n", evsel__name(evsel));
	evsel->bpf_counter_ops = NULL;
	return 0;
}

static int bperf__close(struct evsel *evsel)
{
	if (evsel->bperf) {
		zfree(&evsel->bperf);
		session_put();
	}

	return 0;
}

static int bperf__load(struct evsel *evsel, struct target *target)
{
	struct perf_event_attr attr = evsel->core.attr;
	int err, map_fd = -1;

	if (evsel->core.leader->nr_members > 1) {
		pr_err("bpf managed perf events do not yet support groups.\n");
		return -1;
	}

	if (evsel__is_tool(evsel) || evsel__is_retire_lat(evsel) ||
	    (evsel->core.requires_cpu && !counts_cpus(target)))
		return count_without_bpf(evsel);

	err = session_get(evsel->evlist, target);
	if (err)
		return err;

	err = get_counter(evsel, &map_fd);
	if (!err)
		err = map_fd < 0 ? count_without_bpf(evsel) : add_event(evsel, map_fd);
	evsel->core.attr = attr;

	if (map_fd >= 0)
		close(map_fd);
	if (!evsel->bperf)
		session_put();
	return err;
}

static int sync_cpus(struct evsel *evsel)
{
	struct perf_cpu_map *cpus = session->tids ? session->possible : evsel__cpus(evsel);
	int prog_fd = bpf_program__fd(session->skel->progs.on_sync);
	struct perf_cpu cpu;
	int idx;

	perf_cpu_map__for_each_cpu(cpu, idx, cpus) {
		__u32 busy;
		int err;

		while (!(err = bperf_run_on_cpu(prog_fd, cpu, evsel->bperf->index, &busy)) && busy)
			sched_yield();

		/* A CPU that is offline left nothing to add. */
		if (err && err != -ENXIO)
			return err;
	}

	return 0;
}

static void update_row(struct evsel *evsel, int idx, const struct bperf_total *now)
{
	struct bperf_row *row = &evsel->bperf->rows[idx];

	if (evsel->bperf->enabled) {
		u64 enabled = now->enabled - row->seen.enabled;
		u64 waiting = now->waiting - row->seen.waiting;

		row->sum.val += now->counter - row->seen.counter;
		row->sum.ena += enabled;
		row->sum.run += enabled - min(waiting, enabled);
	}

	row->seen = *now;
}

static int read_slot(struct evsel *evsel, int idx)
{
	__u32 key = idx * session->skel->rodata->nr_events + evsel->bperf->index;

	return bpf_map_lookup_elem(bpf_map__fd(session->skel->maps.accum_readings), &key,
				   session->values);
}

static int update_cpus(struct evsel *evsel)
{
	int idx, err = read_slot(evsel, 0);
	struct perf_cpu cpu;

	if (err)
		return err;

	perf_cpu_map__for_each_cpu(cpu, idx, evsel__cpus(evsel)) {
		int value = perf_cpu_map__idx(session->possible, cpu);

		if (value >= 0)
			update_row(evsel, idx, &session->values[value]);
	}

	return 0;
}

static int update_task(struct evsel *evsel, int row)
{
	struct bperf_event *event = evsel->bperf;
	bool some_cpus = is_for_some_cpus(evsel);
	int idx, err = read_slot(evsel, row);
	struct bperf_total total = {};
	struct perf_cpu cpu;

	if (err)
		return err;

	perf_cpu_map__for_each_cpu(cpu, idx, session->possible) {
		total.counter += session->values[idx].counter;
		total.enabled += session->values[idx].enabled;
		total.waiting += session->values[idx].waiting;
		if (!some_cpus || perf_cpu_map__has(evsel->core.own_cpus, cpu))
			total.gaps += session->values[idx].gaps;
	}

	if (event->enabled && !event->gaps_reported && total.gaps != event->rows[row].seen.gaps) {
		pr_warning("Warning: %s is incomplete: a task ran on a CPU where the shared counter did not.\n",
			   evsel__name(evsel));
		event->gaps_reported = true;
	}

	update_row(evsel, row, &total);
	return 0;
}

/* After this the rows hold all that happened before the call. */
static int update(struct evsel *evsel)
{
	int err = sync_cpus(evsel);

	if (!err && !session->tids)
		err = update_cpus(evsel);

	for (int row = 0; !err && session->tids && row < session->nr_slots; row++)
		err = update_task(evsel, row);

	return err ? bperf_error(err, "read the counters") : 0;
}

static int set_enabled(struct evsel *evsel, bool enabled)
{
	int err = update(evsel);

	evsel->bperf->enabled = enabled;
	return err;
}

static int bperf__enable(struct evsel *evsel)
{
	struct bperf_follower_bpf *skel = session->skel;

	/*
	 * A tracepoint calls its probes in the order of their arrival. By now all
	 * counters are open, so sched:sched_switch counts for the task that leaves.
	 */
	return hook_up(skel->progs.on_switch, &skel->links.on_switch) ?: set_enabled(evsel, true);
}

static int bperf__disable(struct evsel *evsel)
{
	return set_enabled(evsel, false);
}

static void set_counts(struct evsel *evsel, int cpu_map_idx, int thread, struct bperf_row *row)
{
	*perf_counts(evsel->counts, cpu_map_idx, thread) = row->sum;
	perf_counts__set_loaded(evsel->counts, cpu_map_idx, thread, true);
}

static int bperf__read(struct evsel *evsel)
{
	struct perf_thread_map *threads = evsel->core.threads;
	struct bperf_row *rows = evsel->bperf->rows;
	int err = evsel->bperf->enabled ? update(evsel) : 0;
	__u32 missed = session->skel->bss->nr_missed;

	if (err)
		return err;

	if (missed != session->missed_reported) {
		pr_warning("Warning: could not follow %u tasks. The counts lack them and their descendants.\n",
			   missed - session->missed_reported);
		session->missed_reported = missed;
	}

	if (!session->tids) {
		for (int idx = 0; idx < evsel__nr_cpus(evsel); idx++)
			set_counts(evsel, idx, 0, &rows[idx]);
		return 0;
	}

	/* The opening of an ordinary event drops the threads that have exited from the map. */
	for (int row = 0, thread = 0; row < session->nr_slots; row++) {
		if (thread < perf_thread_map__nr(threads) &&
		    perf_thread_map__pid(threads, thread) == session->tids[row])
			set_counts(evsel, 0, thread++, &rows[row]);
	}

	return 0;
}

static int bperf__install_pe(struct evsel *evsel __maybe_unused, int cpu_map_idx __maybe_unused,
			     int fd __maybe_unused)
{
	return 0;
}

struct bpf_counter_ops bperf_ops = {
	.load       = bperf__load,
	.enable     = bperf__enable,
	.disable    = bperf__disable,
	.read       = bperf__read,
	.install_pe = bperf__install_pe,
	.close      = bperf__close,
	.destroy    = bperf__close,
};
