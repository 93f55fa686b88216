// SPDX-License-Identifier: GPL-2.0
#include <linux/const.h>

#include "../lib/ring.h"
#include "../lib/stress_kinds.h"
#include "../lib/stress_run.h"
#include "check.h"
#include "drain.h"
#include "event_ops.h"

#define MAX_GROUP		6
#define MAX_HARDWARE_MEMBERS	3
/* QEMU reports a write to only one of the breakpoints on its address. */
#define MAX_BREAKPOINTS		1

static void touch_group(struct event *leader)
{
	for (struct event *e = leader; e; e = e->next)
		e->touched |= e->leader == leader && e->state == ENABLED;
}

void end_step(struct step *step)
{
	__u64 word[READ_WORDS];

	for (struct event *e = model.events; e; e = e->next) {
		if (e->pinned && e->in_hardware_group && e->state == ENABLED &&
		    (e->crowded || is_contended(e->cpu)) && !read(e->fd, word, sizeof(word))) {
			touch_group(e);
			e->state = IN_ERROR;
		}
	}
	advance(step);
}

/* The model of the event that @op asks for */
static struct event event_describe(const struct op *op)
{
	const unsigned char *arg = op->arg;
	struct event *leader = &model.slot[arg[F_LEADER]];
	struct event e = { .kind = arg[F_KIND], .touched = true, .has_previous = true };

	if (arg[F_SIBLING]) {
		e.of_task = leader->of_task;
		e.worker = leader->worker;
		e.cpu = leader->cpu;
		e.cgroup = leader->cgroup;
		e.inherit = leader->inherit;
		e.dormant = leader->dormant;
		e.survives = leader->survives;
		e.opens_offline = leader->opens_offline;
		e.in_hardware_group = leader->in_hardware_group;
	} else {
		e.of_task = arg[F_TASK];
		e.worker = arg[F_WORKER];
		e.cpu = e.of_task && !arg[F_BOUND] ? ANY_CPU : arg[F_CPU];
		e.cgroup = e.of_task ? CGROUP_HOME : arg[F_CGROUP];
		e.inherit = e.of_task && arg[F_INHERIT];
		e.dormant = arg[F_DORMANT];
		e.survives = !e.of_task && (e.dormant || model.sysctl >= 1);
		e.opens_offline = e.dormant || model.sysctl >= 2;
		/* No call tells whether a copy is in error. */
		e.pinned = arg[F_PINNED] && !e.inherit;
	}
	e.tasks = e.of_task ? _BITUL(e.worker) : 0;
	e.state = arg[F_DISABLED] ? DISABLED : ENABLED;
	e.records = e.dormant && arg[F_RECORDS];
	e.sampling = arg[F_SAMPLING] && e.kind != MSR;
	e.group_format = arg[F_GROUP];
	return e;
}

static bool may_open(struct event *new, struct event *leader)
{
	int breakpoints = new->kind == BREAKPOINT, hardware = is_hardware(new->kind);

	for (struct event *e = model.events; e; e = e->next) {
		breakpoints += e->kind == BREAKPOINT;
		hardware += e->leader == leader && is_hardware(e->kind);
	}
	if (!have_kind[new->kind] || new->cpu >= machine.nr_cpus ||
	    (new->of_task && !workers[new->worker].pid) || (new->inherit && is_probe(new->kind)) ||
	    breakpoints > MAX_BREAKPOINTS || hardware > MAX_HARDWARE_MEMBERS)
		return false;

	return !leader || (leader->leader == leader && !leader->detached && !leader->forked &&
			   leader->tasks == new->tasks && group_size(leader) < MAX_GROUP);
}

static int event_open(struct event *e, bool precise, struct event *leader)
{
	struct perf_event_attr attr = kind_attr[e->kind];
	int group_fd = leader ? leader->fd : -1;

	attr.read_format = READ_FORMAT | (e->group_format ? PERF_FORMAT_GROUP : 0);
	attr.disabled = e->state == DISABLED;
	attr.inherit = e->inherit;
	attr.pinned = e->pinned;
	attr.dormant = e->dormant;
	attr.dormant_records = e->records;
	if (e->sampling) {
		attr.sample_period = kind_period(e->kind);
		attr.sample_type = SAMPLE_TYPE;
		attr.precise_ip = precise && have_precise && e->kind == INSTRUCTIONS ? 2 : 0;
	}

	if (e->cgroup)
		return cgroup_open_event(&machine.cgroup[e->cgroup], &attr, e->cpu, group_fd);
	return perf_open(&attr, e->of_task ? workers[e->worker].pid : -1, e->cpu, group_fd, 0);
}

/*
 * The first hardware member takes the whole group out of its context for a
 * moment, and the siblings come back before their leader.
 */
static void move_to_hardware(struct event *leader)
{
	touch_group(leader);
	for (struct event *e = leader; e; e = e->next) {
		e->in_hardware_group |= e->leader == leader;
		e->may_have_waited |= e->leader == leader && e != leader;
	}
}

bool op_open(const struct op *op, struct event *e)
{
	struct event *leader = op->arg[F_SIBLING] ? &model.slot[op->arg[F_LEADER]] : NULL;
	struct event new = event_describe(op), **last = &model.events;

	if (e->leader || !may_open(&new, leader))
		return false;

	new.fd = event_open(&new, op->arg[F_PRECISE], leader);
	if (!new.of_task && model.offline[new.cpu] && !new.opens_offline) {
		if (new.fd >= 0 || errno != ENODEV)
			fail("an open on an offline CPU gave %d, errno %d", new.fd, errno);
		if (new.fd >= 0)
			close(new.fd);
		return true;
	}
	if (!must(new.fd, "perf_event_open"))
		return true;

	*e = new;
	e->leader = leader ?: e;
	while (*last)
		last = &(*last)->next;
	*last = e;

	must(ioctl(e->fd, PERF_EVENT_IOC_ID, &e->id), "PERF_EVENT_IOC_ID");
	if (e->kind == WAKING) {
		must(with_filter(e->fd, WAKING_FILTER), "setting a filter");
		/* It has counted anybody's wakeups until now. */
		e->count.range.most = is_cpu_wide(e) ? 1000 : 0;
	}
	if (is_hardware(e->kind) && !e->in_hardware_group)
		move_to_hardware(e->leader);
	model.had_uprobe |= e->kind == UPROBE;

	end_step(&(struct step) {});
	return true;
}

void event_release(struct event *e)
{
	if (e->in_bpf_map)
		ioctl(e->fd, PERF_EVENT_IOC_DISABLE, 0);
	ring_unmap(e->ring.page);
	close(e->fd);
}

bool op_close(const struct op *op, struct event *e)
{
	struct event **link = &model.events;

	if (e->in_bpf_map && group_size(e->leader) > 1)
		return false;
	event_release(e);

	while (*link != e)
		link = &(*link)->next;
	*link = e->next;
	for (struct event *sibling = e->next; sibling; sibling = sibling->next) {
		if (sibling->leader == e)
			sibling->leader = sibling;
	}
	e->leader = NULL;

	end_step(&(struct step) {});
	return true;
}

static void model_enable(struct event *e)
{
	/* Such an event never counts again, but nothing says what its times do. */
	e->undefined |= e->detached;
	e->state = ENABLED;
}

void model_disable(struct event *e)
{
	if (e->state == ENABLED)
		e->state = DISABLED;
}

static void model_reset(struct event *e)
{
	e->count.range = exactly(0);
	e->touched |= e->was_on;
	e->has_previous = false;
	e->ring.was_reset = true;
}

static bool event_ioctl(const struct op *op, struct event *e, unsigned long request,
			void (*change)(struct event *))
{
	bool group = op->arg[F_GROUP];

	must(ioctl(e->fd, request, group ? PERF_IOC_FLAG_GROUP : 0), op_name[op->type]);
	for (struct event *member = e->leader; member; member = member->next) {
		if (member == e || (group && member->leader == e->leader))
			change(member);
	}
	end_step(&(struct step) {});
	return true;
}

bool op_enable(const struct op *op, struct event *e)
{
	return event_ioctl(op, e, PERF_EVENT_IOC_ENABLE, model_enable);
}

bool op_disable(const struct op *op, struct event *e)
{
	return event_ioctl(op, e, PERF_EVENT_IOC_DISABLE, model_disable);
}

bool op_reset(const struct op *op, struct event *e)
{
	return event_ioctl(op, e, PERF_EVENT_IOC_RESET, model_reset);
}

bool op_period(const struct op *op, struct event *e)
{
	__u64 period = kind_period(e->kind) << 2 * op->arg[F_LEVEL];

	if (!e->sampling || !is_continuous(e->kind))
		return false;
	must(set_period(e->fd, period), "PERF_EVENT_IOC_PERIOD");
	end_step(&(struct step) {});
	return true;
}

bool op_read(const struct op *op, struct event *e)
{
	check_read(e);
	return true;
}

bool op_status(const struct op *op, struct event *e)
{
	check_status(e);
	return true;
}

bool op_map(const struct op *op, struct event *e)
{
	long long lost;

	if (e->ring.page || (e->inherit && e->cpu == ANY_CPU) || e->state == IN_ERROR)
		return false;

	lost = check_read(e);
	e->ring = (struct ring) {
		.page = ring_map(e->fd, op->arg[F_PAGES]),
		.lost_before = lost,
		.parked = is_parked(e),
		.was_reset = e->ring.was_reset,
	};
	must(e->ring.page ? 0 : -1, "mmap");
	ring_raise_floor(e);
	e->changed_at = e->enabled.range.least;
	advance_idle();
	return true;
}

bool op_unmap(const struct op *op, struct event *e)
{
	if (!e->ring.page)
		return false;
	ring_unmap(e->ring.page);
	e->ring.page = NULL;
	advance_idle();
	return true;
}

bool op_page(const struct op *op, struct event *e)
{
	if (e->ring.page)
		check_page(e);
	return e->ring.page;
}

static bool has_ring(struct event *e)
{
	return e->ring.page && e->ring.page->data_size;
}

bool op_drain(const struct op *op, struct event *e)
{
	if (has_ring(e))
		check_ring(e);
	return has_ring(e);
}

bool op_pause(const struct op *op, struct event *e)
{
	if (!has_ring(e))
		return false;
	must(ioctl(e->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, op->arg[F_LEVEL]), "pausing a ring");
	advance_idle();
	return true;
}
