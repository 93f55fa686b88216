/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Make a set of events, children and cgroups from a list of words, each one of:
 *
 *	MEMBER[+MEMBER...]	a group
 *	+MEMBER...		more siblings for the group before
 *	COUNT*child		tasks that sleep, made after all of the events
 *	COUNT*nest		levels of cgroups, below which the others are made
 *
 * A MEMBER is [COUNT*]EVENT[:FLAG...], with names from named_event() and
 * apply_flag(). A leader's count repeats the whole group. A sibling has its
 * leader's target, and is inherited if that is.
 */
#ifndef GROWTH_SET_H
#define GROWTH_SET_H

#include "bench.h"

#include <errno.h>
#include <sys/stat.h>

/* A CPU on which the tasks never run */
#define AWAY		2

/* A period that does not run out: under -icount, a counter's interrupt aborts QEMU. */
#define NEVER		1000000000

#define MAX_EVENTS	8192
#define MAX_CHILDREN	2048

#define SHARE_ALL	(CLONE_VM | CLONE_FILES | CLONE_FS | SIGCHLD)

struct set {
	char **words;
	int nr_words;
	int fds[MAX_EVENTS];
	int nr_fds;
	pid_t children[MAX_CHILDREN];
	int nr_children;
};

struct member {
	struct perf_event_attr attr;
	int pid, cpu, flags;
	int pages;
	bool is_subject;
};

static pid_t measured_task;

/* The event that is marked "this" */
static int subject = -1;

static struct member last_leader;
static int last_leader_fd = -1;

static int cgroup_parent = -1, last_cgroup = -1;

static bool is(const char *text, const char *name)
{
	return !strcmp(text, name);
}

/* Cgroups are slow to make and to remove, so one run leaves them for the next. */
static int open_cgroup(const char *name)
{
	if (cgroup_parent < 0)
		cgroup_parent = must(open("/sys/fs/cgroup", O_RDONLY));
	if (mkdirat(cgroup_parent, name, 0755) && errno != EEXIST)
		err(1, "cgroup %s", name);
	return must(openat(cgroup_parent, name, O_RDONLY));
}

static void next_cgroup(void)
{
	static int number;
	char name[16];

	snprintf(name, sizeof(name), "%d", number++);
	last_cgroup = open_cgroup(name);
}

static void join_last_cgroup(void)
{
	int procs = must(openat(last_cgroup, "cgroup.procs", O_WRONLY));

	must(write(procs, "0", 1));
	close(procs);
}

static struct perf_event_attr tracepoint(const char *name, int *id)
{
	char path[128];
	FILE *file;

	if (!*id) {
		snprintf(path, sizeof(path), "/sys/kernel/tracing/events/%s/id", name);
		file = fopen(path, "r");
		if (!file || fscanf(file, "%d", id) != 1)
			err(1, "%s", path);
		fclose(file);
	}
	return event(PERF_TYPE_TRACEPOINT, *id);
}

static struct perf_event_attr named_event(const char *name)
{
	static int waking, syscall_entry;

	if (is(name, "dummy"))
		return SOFTWARE(DUMMY);
	if (is(name, "clock"))
		return SOFTWARE(TASK_CLOCK);
	if (is(name, "faults"))
		return SOFTWARE(PAGE_FAULTS);
	if (is(name, "migrations"))
		return SOFTWARE(CPU_MIGRATIONS);
	if (is(name, "instructions"))
		return HARDWARE(INSTRUCTIONS);
	/* It takes one of the general counters, and the model never counts one. */
	if (is(name, "misses"))
		return HARDWARE(CACHE_MISSES);
	if (is(name, "waking"))
		return tracepoint("sched/sched_waking", &waking);
	if (is(name, "syscall"))
		return tracepoint("syscalls/sys_enter_getppid", &syscall_entry);
	errx(2, "no event is called '%s'", name);
}

static bool apply_target(struct member *member, const char *flag)
{
	if (is(flag, "here")) {
		member->cpu = CPU;
	} else if (is(flag, "away")) {
		member->cpu = AWAY;
	} else if (is(flag, "wide")) {
		member->pid = -1;
		member->cpu = CPU;
	} else if (is(flag, "cgroup") || is(flag, "same_cgroup")) {
		if (is(flag, "cgroup"))
			next_cgroup();
		member->pid = last_cgroup;
		member->cpu = CPU;
		member->flags = PERF_FLAG_PID_CGROUP;
	} else {
		return false;
	}
	return true;
}

static bool apply_sampling(struct perf_event_attr *attr, const char *flag)
{
	if (is(flag, "sample")) {
		attr->sample_period = attr->type == PERF_TYPE_HARDWARE ? NEVER : 1;
	} else if (is(flag, "throttled")) {
		/* For a clock: ten times the highest rate */
		attr->sample_period = 100000;
	} else if (is(flag, "freq")) {
		attr->freq = 1;
		attr->sample_freq = 100;
	} else if (is(flag, "precise")) {
		attr->precise_ip = 2;
		attr->sample_period = NEVER;
		attr->exclude_kernel = 1;
	} else {
		return false;
	}
	attr->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	return true;
}

/* Enough for a sample, of a large group if it reads one */
static int ring_pages(const struct perf_event_attr *attr)
{
	if (attr->sample_type & PERF_SAMPLE_READ)
		return 8;
	return attr->sample_period ? 1 : 0;
}

/* @nth counts the repeats of the member. */
static void apply_flag(struct member *member, const char *flag, int nth)
{
	struct perf_event_attr *attr = &member->attr;

	if (is(flag, "this")) {
		member->is_subject = true;
	} else if (is(flag, "off")) {
		attr->disabled = 1;
	} else if (is(flag, "half_off")) {
		attr->disabled = nth % 2;
	} else if (is(flag, "pinned")) {
		attr->pinned = 1;
	} else if (is(flag, "inherit")) {
		attr->inherit = 1;
	} else if (is(flag, "stat")) {
		attr->inherit = 1;
		attr->inherit_stat = 1;
	} else if (is(flag, "enable_on_exec")) {
		attr->disabled = 1;
		attr->enable_on_exec = 1;
	} else if (is(flag, "remove_on_exec")) {
		attr->remove_on_exec = 1;
	} else if (is(flag, "group")) {
		attr->read_format |= PERF_FORMAT_GROUP;
		if (attr->sample_period)
			attr->sample_type |= PERF_SAMPLE_READ;
	} else if (is(flag, "mapped")) {
		member->pages = 1 + ring_pages(attr);
	} else if (!apply_target(member, flag) && !apply_sampling(attr, flag)) {
		errx(2, "no flag is called '%s'", flag);
	}
}

/* Step over the count that @text may start with. */
static int take_count(const char **text)
{
	char *end;
	int count = strtol(*text, &end, 10);

	if (*end != '*')
		return 1;
	*text = end + 1;
	return count;
}

/* Open the member that @text starts with, as a leader or as a sibling of the last one. */
static void open_member(struct set *set, const char *text, int nth, bool leads)
{
	struct member member = { .pid = measured_task, .cpu = -1 };
	char copy[128], *rest = copy;
	int fd;

	snprintf(copy, sizeof(copy), "%.*s", (int)strcspn(text, "+"), text);
	if (!leads)
		member = (struct member) {
			.pid = last_leader.pid, .cpu = last_leader.cpu, .flags = last_leader.flags,
		};
	member.attr = named_event(strsep(&rest, ":"));
	member.attr.inherit = !leads && last_leader.attr.inherit;
	while (rest)
		apply_flag(&member, strsep(&rest, ":"), nth);

	if (set->nr_fds == MAX_EVENTS)
		errx(2, "too many events");
	fd = open_event(member.attr, member.pid, member.cpu, leads ? -1 : last_leader_fd,
			member.flags);
	set->fds[set->nr_fds++] = fd;

	/* A ring that cannot be written to is overwritten, and so is never full. */
	if (member.pages)
		must(mmap(NULL, member.pages * PAGE, PROT_READ, MAP_SHARED, fd, 0));
	if (member.is_subject)
		subject = fd;
	if (leads) {
		last_leader = member;
		last_leader_fd = fd;
	}
}

static void open_group(struct set *set, const char *text, int nth)
{
	if (*text != '+')
		open_member(set, text, nth, true);

	while ((text = strchr(text, '+'))) {
		int count;

		text++;
		count = take_count(&text);
		for (int i = 0; i < count; i++)
			open_member(set, text, i, false);
	}
}

static int open_events(void *data)
{
	struct set *set = data;

	for (int w = 0; w < set->nr_words; w++) {
		const char *text = set->words[w];
		int count = take_count(&text);

		for (int i = 0; i < count; i++) {
			if (is(text, "nest"))
				cgroup_parent = open_cgroup("nest");
			else if (!is(text, "child"))
				open_group(set, text, i);
		}
	}
	return 0;
}

static void wait_for_success(pid_t task)
{
	int status;

	must(waitpid(task, &status, 0));
	if (status)
		errx(1, "a task ended with status %#x", status);
}

static int sleep_for_good(void *unused)
{
	return syscall(__NR_pause);
}

static void start_children(struct set *set)
{
	static char stacks[MAX_CHILDREN + 1][256];

	for (int w = 0; w < set->nr_words; w++) {
		const char *text = set->words[w];
		int count = take_count(&text);

		while (is(text, "child") && count--) {
			int nth = set->nr_children++;

			if (nth == MAX_CHILDREN)
				errx(2, "too many children");
			set->children[nth] = must(clone(sleep_for_good, stacks[nth + 1], SHARE_ALL,
							NULL));
		}
	}
	sched_yield();
}

/*
 * Each event that is opened on a running task reschedules all those before it.
 * So another task opens them, while this one sleeps.
 */
static void make_set(struct set *set)
{
	static char stack[16 * PAGE];

	wait_for_success(must(clone(open_events, stack + sizeof(stack), SHARE_ALL | CLONE_VFORK,
				    set)));
	if (last_cgroup >= 0)
		join_last_cgroup();
	start_children(set);
}

static void end_task(pid_t task)
{
	must(kill(task, SIGKILL));
	must(waitpid(task, NULL, 0));
}

/* Close the events, the newest first, and end the children. */
static void undo_set(struct set *set)
{
	while (set->nr_fds)
		close(set->fds[--set->nr_fds]);
	while (set->nr_children)
		end_task(set->children[--set->nr_children]);
}

#endif
