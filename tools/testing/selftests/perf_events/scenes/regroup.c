// SPDX-License-Identifier: GPL-2.0
/*
 * Groups that gain and lose members, and move between PMUs, while their task
 * works and switches on another CPU. After each change, every event that is on
 * has to count all that the task does.
 */
#include <sys/prctl.h>

#include "../lib/stress_kinds.h"
#include "counter.h"
#include "regroup.h"

#define REGROUP_SLOTS	5	/* so all the hardware events fit */
#define REGROUP_CHANGES	60

/* The rounds of hit_all() that the task has begun, and ended */
struct progress {
	long begun, ended;
};

struct regroup {
	struct counter slot[REGROUP_SLOTS];	/* free while it has no leader */
	struct progress *progress;
	enum target target;
	pid_t pid;
};

static long load(long *rounds)
{
	return __atomic_load_n(rounds, __ATOMIC_SEQ_CST);
}

static void regroup_work(struct progress *progress, int nap_us)
{
	need(pin_to_cpu(0, STAGE_CPU), "moving to the stage");
	prctl(PR_SET_TIMERSLACK, 1);
	settle_memory();
	for (;;) {
		__atomic_add_fetch(&progress->begun, 1, __ATOMIC_SEQ_CST);
		hit_all();
		__atomic_add_fetch(&progress->ended, 1, __ATOMIC_SEQ_CST);
		usleep(between(1, nap_us));
	}
}

static void regroup_open(struct regroup *r, struct counter *c)
{
	struct counter *leader = r->slot[below(REGROUP_SLOTS)].leader;
	int kind = ONE_OF(FAULT, TRACE, BREAKPOINT, BREAKPOINT, CPU_CLOCK, TASK_CLOCK, DUMMY,
			  CYCLES, INSTRUCTIONS);

	/* QEMU reports a write to only one of the breakpoints on its address. */
	for (int i = 0; i < REGROUP_SLOTS; i++) {
		if (kind == BREAKPOINT && r->slot[i].leader && r->slot[i].kind == BREAKPOINT)
			kind = CYCLES;
	}
	/* A group that starts in software has a move ahead of it. */
	if (!leader && is_hardware(kind) && !one_in(4))
		kind = DUMMY;

	counter_init(c, kind, r->target, leader);
	c->attr.disabled = one_in(8);
	c->finding = finding_of("%s", kind_name[c->kind]);
	counter_open(c, r->pid);

	/* What is installed while its task is switching out stays off for the rest of that. */
	for (int i = 0; i < REGROUP_SLOTS; i++)
		r->slot[i].may_wait |= r->slot[i].leader == c->leader && r->target != ON_CPU;
}

static void regroup_close(struct regroup *r, struct counter *c)
{
	close(c->fd);
	for (struct counter *sibling = r->slot; sibling < r->slot + REGROUP_SLOTS; sibling++) {
		if (sibling->leader == c)
			sibling->leader = sibling;
	}
	c->leader = NULL;
}

static void regroup_change(struct regroup *r)
{
	struct counter *c = &r->slot[below(REGROUP_SLOTS)];

	if (!c->leader) {
		regroup_open(r, c);
	} else if (c->attr.disabled || one_in(6)) {
		c->attr.disabled ^= 1;
		need(ioctl(c->fd, c->attr.disabled ? PERF_EVENT_IOC_DISABLE :
						     PERF_EVENT_IOC_ENABLE, 0), "toggling");
	} else {
		regroup_close(r, c);
	}
}

static void regroup_check(struct regroup *r)
{
	struct counter *c, *end = r->slot + REGROUP_SLOTS;
	long ended_before = load(&r->progress->ended), begun, least;

	for (c = r->slot; c < end; c++) {
		if (c->leader)
			before_work(c);
	}
	begun = load(&r->progress->begun);
	while ((least = load(&r->progress->ended) - begun) < 1)
		usleep(100);

	for (c = r->slot; c < end; c++) {
		struct span span;

		if (!c->leader)
			continue;
		span = after_work(c);
		if (!c->attr.disabled && !c->leader->attr.disabled)
			judge(c, span, least, load(&r->progress->begun) - ended_before);
		else if (span.count || span.enabled || span.running)
			grade(c->finding, WRONG, "off, yet count +%lld, enabled +%lld",
			      span.count, span.enabled);
		c->may_wait = false;
	}
}

void play_regroup(void)
{
	struct regroup r = { .target = ONE_OF(ON_TASK, ON_TASK, ON_TASK_AND_CPU, ON_CPU) };
	int nap_us = ONE_OF(100, 300, 1000);

	describe(" %s nap=%dus", target_name[r.target], nap_us);
	scene_begin();

	r.progress = shared_memory(sizeof(*r.progress));
	need(r.progress ? 0 : -1, "mmap");
	need(pin_to_cpu(0, HOME_CPU), "leaving the stage");
	r.pid = fork_helper();
	if (!r.pid)
		regroup_work(r.progress, nap_us);
	while (load(&r.progress->ended) < 2)
		usleep(1000);

	for (int i = 0; i < REGROUP_CHANGES; i++) {
		regroup_change(&r);
		if (one_in(2))
			regroup_check(&r);
	}
	end_helper(r.pid);
}
