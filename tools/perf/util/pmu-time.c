// SPDX-License-Identifier: GPL-2.0
/*
 * The time that a task spends where its event can count.
 *
 * A task's event is enabled wherever the task runs, but runs only on the CPUs
 * of its PMU, or on the one that it is bound to. To scale it by the kernel's
 * times would invent counts for the other CPUs. It should be scaled only for
 * the time that it missed on its own CPUs, for want of a counter.
 *
 * A clock measures the task's time on those CPUs. It is a pinned dummy event,
 * so it always gets on. A hardware event in its group confines it to that PMU,
 * and takes no counter because it is never enabled.
 *
 * No clock can be switched or read at the same instant as an event. So an event
 * is offered only clock time during which it was surely enabled, and which was
 * over before it is read. If it missed nothing, it has run for at least that
 * long, and its count stays exact.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/ioctl.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/zalloc.h>
#include <perf/cpumap.h>
#include <perf/evsel.h>
#include <perf/threadmap.h>

#include "debug.h"
#include "evlist.h"
#include "evsel.h"
#include "perf-sys.h"
#include "pmu-time.h"
#include "rlimit.h"
#include "tool_pmu.h"

#define OPEN_ATTEMPTS	5

struct thread_clock {
	int fd;
	int member_fd;
	u64 now;
	u64 before;
};

struct pmu_clock {
	struct list_head node;
	const struct perf_pmu *pmu;
	int cpu;
	int nr_threads;
	struct thread_clock threads[];
};

/* Of one event on one entry of its CPU map. A pinned event misses nothing and has no clock. */
struct pmu_account {
	struct list_head node;
	struct evsel *evsel;
	int cpu_map_idx;
	struct pmu_clock *clock;
	struct {
		u64 offered;
		u64 missed;
	} threads[];
};

static LIST_HEAD(clocks);
static LIST_HEAD(accounts);

static int open_event(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd)
{
	enum rlimit_action action = NO_CHANGE;
	int fd, err;

	do {
		fd = sys_perf_event_open(attr, pid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
		err = errno;
	} while (fd < 0 && err == EMFILE && rlimit__increase_nofile(&action));

	return fd < 0 ? -err : fd;
}

static void thread_clock__close(struct thread_clock *clock)
{
	if (clock->fd >= 0)
		close(clock->fd);
	if (clock->member_fd >= 0)
		close(clock->member_fd);
	clock->fd = -1;
	clock->member_fd = -1;
}

/* Both events take after @model, which is open, and so need no more privilege than it did. */
static int thread_clock__open(struct thread_clock *clock, struct evsel *model, pid_t pid, int cpu)
{
	struct perf_event_attr member = model->core.attr, dummy;

	member.disabled = 1;
	member.enable_on_exec = 0;
	member.exclusive = 0;
	member.precise_ip = 0;
	member.read_format = PERF_FORMAT_GROUP;

	dummy = member;
	dummy.type = PERF_TYPE_SOFTWARE;
	dummy.config = PERF_COUNT_SW_DUMMY;
	dummy.pinned = 1;
	dummy.enable_on_exec = evsel__leader(model)->core.attr.enable_on_exec;
	dummy.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;

	for (int attempt = 1; ; attempt++) {
		u64 group[3];

		clock->fd = open_event(&dummy, pid, cpu, -1);
		if (clock->fd < 0)
			return clock->fd;
		if (cpu != -1)
			break;

		clock->member_fd = open_event(&member, pid, cpu, clock->fd);
		if (clock->member_fd < 0)
			return clock->member_fd;

		/* In a child that was forked between the two, the clock would run everywhere. */
		if (read(clock->member_fd, group, sizeof(group)) > 0 || attempt == OPEN_ATTEMPTS)
			break;
		thread_clock__close(clock);
	}

	return !dummy.enable_on_exec && ioctl(clock->fd, PERF_EVENT_IOC_ENABLE, 0) ? -errno : 0;
}

static void warn_no_clock(struct evsel *evsel, int err)
{
	static bool warned;

	/* A thread that has gone needs none. */
	if (warned || err == -ESRCH)
		return;

	warned = true;
	errno = -err;
	pr_warning("WARNING: %s is scaled for time on other CPUs, which cannot be measured: %m\n",
		   evsel__name(evsel));
}

static struct pmu_clock *pmu_clock__findnew(struct evsel *model, int cpu)
{
	const struct perf_pmu *pmu = cpu == -1 ? model->pmu : NULL;
	int nr_threads = perf_thread_map__nr(model->core.threads);
	struct pmu_clock *clock;

	list_for_each_entry(clock, &clocks, node) {
		if (clock->pmu == pmu && clock->cpu == cpu)
			return clock;
	}

	clock = zalloc(sizeof(*clock) + nr_threads * sizeof(clock->threads[0]));
	if (!clock)
		return NULL;

	clock->pmu = pmu;
	clock->cpu = cpu;
	clock->nr_threads = nr_threads;
	list_add_tail(&clock->node, &clocks);

	for (int t = 0; t < nr_threads; t++) {
		pid_t pid = perf_thread_map__pid(model->core.threads, t);
		int err;

		clock->threads[t].member_fd = -1;
		err = thread_clock__open(&clock->threads[t], model, pid, cpu);
		if (err) {
			thread_clock__close(&clock->threads[t]);
			warn_no_clock(model, err);
		}
	}

	return clock;
}

/* The event that keeps the group of @evsel to one kind of core, if any does. */
static struct evsel *evsel__hybrid_member(struct evsel *evsel)
{
	struct evsel *member;

	evlist__for_each_entry(evsel->evlist, member) {
		if (evsel__leader(member) == evsel__leader(evsel) && member->supported &&
		    evsel__is_hybrid(member))
			return member;
	}

	return NULL;
}

/* The times of a CPU's or a cgroup's event, and bperf's, are those of its own CPU already. */
static bool evsel__follows_task(struct evsel *evsel)
{
	return !evsel->cgrp && !evsel->core.system_wide && !evsel__is_bpf(evsel) &&
	       !evsel__is_tool(evsel) && perf_thread_map__pid(evsel->core.threads, 0) != -1;
}

static bool evsel__names_no_pmu(struct evsel *evsel)
{
	struct evsel *other;

	evlist__for_each_entry(evsel->evlist, other) {
		if (other->first_wildcard_match == evsel)
			return true;
	}

	return evsel->first_wildcard_match;
}

static void evsel__leave_group(struct evsel *evsel)
{
	struct evsel *leader = evsel__leader(evsel), *member, *heir = NULL;

	if (evsel != leader) {
		evsel__remove_from_group(evsel, leader);
		return;
	}

	evlist__for_each_entry(evsel->evlist, member) {
		if (member == leader || evsel__leader(member) != leader)
			continue;
		heir = heir ?: member;
		evsel__set_leader(member, heir);
	}

	if (heir) {
		heir->core.nr_members = leader->core.nr_members - 1;
		heir->core.attr.pinned = leader->core.attr.pinned;
		heir->core.attr.exclusive = leader->core.attr.exclusive;
	}
	leader->core.nr_members = 0;
}

/*
 * A group that names no PMU becomes one for each kind of core, but only one of
 * them gets its software events, which would miss the task's time on the rest.
 * Let them count on their own.
 */
void evlist__ungroup_from_hybrid(struct evlist *evlist)
{
	struct evsel *evsel, *member;

	evlist__for_each_entry(evlist, evsel) {
		/* A metric wants the events of its group to cover the same time. */
		if (evsel->core.is_pmu_core || evsel->metric_id || !evsel__follows_task(evsel))
			continue;

		evlist__for_each_entry(evlist, member) {
			if (evsel__leader(member) == evsel__leader(evsel) &&
			    evsel__is_hybrid(member) && evsel__names_no_pmu(member)) {
				evsel__leave_group(evsel);
				break;
			}
		}
	}
}

static int pmu_account__add(struct evsel *evsel, int cpu_map_idx)
{
	int cpu = perf_cpu_map__cpu(evsel__cpus(evsel), cpu_map_idx).cpu;
	struct evsel *model = cpu == -1 ? evsel__hybrid_member(evsel) : evsel;
	int nr_threads = perf_thread_map__nr(evsel->core.threads);
	struct evsel *leader = evsel__leader(evsel);
	struct pmu_clock *clock = NULL;
	struct pmu_account *account;

	if (!model)
		return 0;

	/* What its group keeps from other cores still happens there. A metric wants just these. */
	if (cpu == -1 && !evsel__is_hybrid(evsel) && !evsel->metric_id)
		return 0;

	if (!leader->core.attr.pinned) {
		clock = pmu_clock__findnew(model, cpu);
		if (!clock)
			return -ENOMEM;
	}

	account = zalloc(sizeof(*account) + nr_threads * sizeof(account->threads[0]));
	if (!account)
		return -ENOMEM;

	account->evsel = evsel;
	account->cpu_map_idx = cpu_map_idx;
	account->clock = clock;
	list_add_tail(&account->node, &accounts);

	/* Enabling and disabling keep this true from here on. */
	leader->disabled = !leader->core.attr.enable_on_exec;
	return 0;
}

/* Call once the events of @evlist are open, and before they are enabled. */
void pmu_time__open(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (!evsel->supported || !evsel__follows_task(evsel))
			continue;

		for (int idx = 0; idx < evsel__nr_cpus(evsel); idx++) {
			int err = pmu_account__add(evsel, idx);

			if (err)
				warn_no_clock(evsel, err);
		}
	}
}

void pmu_time__close(void)
{
	struct pmu_account *account, *next_account;
	struct pmu_clock *clock, *next_clock;

	list_for_each_entry_safe(account, next_account, &accounts, node) {
		list_del(&account->node);
		free(account);
	}

	list_for_each_entry_safe(clock, next_clock, &clocks, node) {
		for (int t = 0; t < clock->nr_threads; t++)
			thread_clock__close(&clock->threads[t]);
		list_del(&clock->node);
		free(clock);
	}
}

/* Call after enabling events: the time since the last tally is offered to none. */
void pmu_time__resume(void)
{
	struct pmu_clock *clock;

	list_for_each_entry(clock, &clocks, node) {
		for (int t = 0; t < clock->nr_threads; t++) {
			struct thread_clock *thread = &clock->threads[t];
			u64 values[2];

			thread->before = thread->now;
			if (thread->fd < 0)
				continue;

			/* Only an exclusive pinned event can push it off. */
			if (read(thread->fd, values, sizeof(values)) != sizeof(values))
				thread_clock__close(thread);
			else
				thread->now = max(thread->now, values[1]);
		}
	}
}

/* Call before reading, enabling or disabling events. */
void pmu_time__tally(void)
{
	struct pmu_account *account;

	pmu_time__resume();

	list_for_each_entry(account, &accounts, node) {
		const struct pmu_clock *clock = account->clock;

		if (!clock || evsel__leader(account->evsel)->disabled)
			continue;

		for (int t = 0; t < clock->nr_threads; t++)
			account->threads[t].offered += clock->threads[t].now -
						       clock->threads[t].before;
	}
}

/* Take the time on other CPUs out of the enabled time in @count, which has just been read. */
void pmu_time__adjust(struct evsel *evsel, int cpu_map_idx, int thread,
		      struct perf_counts_values *count)
{
	struct pmu_account *account;

	list_for_each_entry(account, &accounts, node) {
		u64 offered, *missed;

		if (account->evsel != evsel || account->cpu_map_idx != cpu_map_idx)
			continue;

		offered = account->threads[thread].offered;
		missed = &account->threads[thread].missed;
		if (offered > count->ena ||
		    (account->clock && account->clock->threads[thread].fd < 0))
			offered = count->ena;

		/* It never shrinks, so that no interval runs for longer than it is enabled. */
		if (offered > count->run + *missed)
			*missed = offered - count->run;

		count->ena = count->run + *missed;
		return;
	}
}
