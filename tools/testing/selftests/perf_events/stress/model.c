// SPDX-License-Identifier: GPL-2.0
#include "../lib/stress_kinds.h"
#include "../lib/stress_run.h"
#include "model.h"

struct model model;

int event_number(struct event *e)
{
	return e - model.slot;
}

bool is_cpu_wide(struct event *e)
{
	return !e->of_task && e->cgroup == CGROUP_HOME;
}

bool is_parked(struct event *e)
{
	return e->survives && model.offline[e->cpu];
}

bool is_on(struct event *e)
{
	return e->state == ENABLED && e->leader->state == ENABLED && !e->detached &&
	       (e->of_task ? e->tasks : !model.offline[e->cpu]);
}

int group_size(struct event *leader)
{
	int size = 0;

	for (struct event *e = model.events; e; e = e->next)
		size += e->leader == leader;
	return size;
}

bool is_contended(int cpu)
{
	int wanting = 0;

	for (int other = 0; other < machine.nr_cpus; other++) {
		if (model.crowd[other] && (cpu == ANY_CPU || cpu == other))
			return true;
	}
	for (struct event *e = model.events; e; e = e->next)
		wanting += is_hardware(e->kind) &&
			   (cpu == ANY_CPU || e->cpu == ANY_CPU || e->cpu == cpu);

	/* One of the counters may be a fixed one, which not every event can use. */
	return wanting >= machine.counters;
}

struct range exactly(__u64 n)
{
	return (struct range) { n, n };
}

void value_add(struct value *value, struct range gain)
{
	value->gain = gain;
	value->range.least += gain.least;
	value->range.most += gain.most;
}

bool value_allows(struct event *e, const char *what, struct value *value, __u64 seen)
{
	__u64 least = value->range.least - value->gain.least;

	if (e->undefined || (least <= seen && seen <= value->range.most))
		return true;
	return fail("event %d (%s): %s is %llu, not from %llu to %llu", event_number(e),
		    kind_name[e->kind], what, seen, least, value->range.most);
}

void value_observe(struct event *e, const char *what, struct value *value, __u64 seen)
{
	if (!value_allows(e, what, value, seen))
		return;
	value->range = (struct range) { seen, seen + value->gain.most };
	value->gain.least = 0;
}
