// SPDX-License-Identifier: GPL-2.0
#include <limits.h>

#include "../lib/stress_kinds.h"
#include "counter.h"

const char *const target_name[NR_TARGETS] = { "task", "bound", "cpu" };

int available(int kind)
{
	if (have_kind[kind])
		return kind;
	return is_hardware(kind) ? CPU_CLOCK : DUMMY;
}

bool is_clock(int kind)
{
	return kind == CPU_CLOCK || kind == TASK_CLOCK;
}

void counter_init(struct counter *c, int kind, enum target target, struct counter *leader)
{
	kind = available(kind);
	*c = (struct counter) {
		.kind = kind,
		.target = leader ? leader->target : target,
		.attr = kind_attr[kind],
		.leader = leader ?: c,
	};
}

static void counter_describe(struct counter *c, bool ends_group)
{
	if (c->leader == c)
		describe(" %s{", target_name[c->target]);
	describe("%s%s", kind_name[c->kind],
		 is_hardware(c->kind) && c->attr.exclude_kernel ? ":u" : "");
	if (c->attr.sample_period)
		describe("/%llu%s", c->attr.sample_period, c->attr.freq ? "Hz" : "");
	describe(ends_group ? "}" : ",");
}

void counter_open(struct counter *c, pid_t pid)
{
	c->fd = need(perf_open(&c->attr, c->target == ON_CPU ? -1 : pid,
			       c->target == ON_TASK ? -1 : STAGE_CPU,
			       c->leader == c ? -1 : c->leader->fd, 0), "perf_event_open");
}

void counters_start(struct counter *counters, int nr)
{
	for (int i = 0; i < nr; i++)
		counter_describe(&counters[i], i == nr - 1 ||
				 counters[i + 1].leader != counters[i].leader);
	scene_begin();

	for (struct counter *c = counters; c < counters + nr; c++) {
		c->attr.disabled = c->leader == c;
		c->finding = finding_of("%td.%s", c - counters, kind_name[c->kind]);
		counter_open(c, 0);
	}
	settle_memory();
	for (struct counter *c = counters; c < counters + nr; c++)
		need(ioctl(c->fd, PERF_EVENT_IOC_ENABLE, 0), "enabling");
}

struct reading counter_read(struct counter *c)
{
	struct reading r;

	need(read_event(c->fd, &r), "read");
	return r;
}

void hit_all(void)
{
	fire(FAULT);
	fire(TRACE);
	fire(BREAKPOINT);
}

void before_work(struct counter *c)
{
	c->outer_ns = wall_ns();
	c->outer = counter_read(c);
	c->inner = counter_read(c);
	c->inner_ns = wall_ns();
}

struct span after_work(struct counter *c)
{
	long long inner_ns = wall_ns() - c->inner_ns;
	struct reading inner = counter_read(c), outer = counter_read(c);
	long long outer_ns = wall_ns() - c->outer_ns;

	/* perf's clock and the wall clock are calibrated apart: allow them 0.2%. */
	return (struct span) {
		.count = inner.count - c->inner.count,
		.enabled = outer.enabled - c->outer.enabled,
		.running = outer.running - c->outer.running,
		.least_ns = inner_ns - inner_ns / 512,
		.most_ns = outer_ns + outer_ns / 512,
	};
}

void judge(struct counter *c, struct span seen, long long least, long long most)
{
	bool steady = is_continuous(c->kind) || c->kind == MSR;
	bool waited = seen.running < seen.enabled;
	enum grade given = WRONG;
	const char *why;

	if (steady) {
		least = is_clock(c->kind) && c->target == ON_CPU ? seen.least_ns : least > 0;
		most = is_clock(c->kind) ? seen.most_ns : LLONG_MAX;
	} else if (c->kind == DUMMY) {
		least = 0;
		most = 0;
	} else if (c->kind == FAULT && c->target == ON_CPU) {
		most = LLONG_MAX;
	}

	if (seen.running < 0 || seen.running > seen.enabled) {
		why = "its times disagree";
	} else if (seen.count < 0 || seen.count > most) {
		why = "it counted what did not happen";
	} else if (seen.count && !seen.running) {
		why = "it counted without running";
	} else if (seen.count >= least && !(steady && waited)) {
		return;
	} else if (!waited) {
		why = "it stopped in silence";
	} else if (!c->may_wait) {
		why = "it was stopped for no reason";
	} else {
		why = "it waited";
		given = DECLARED;
	}
	grade(c->finding, given, "%s: count +%lld of %lld, enabled +%lld, running +%lld", why,
	      seen.count, least, seen.enabled, seen.running);
}
