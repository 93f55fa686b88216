/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Judge a count by known work and by the event's own times, with no model of
 * when the kernel stops an event: if it ran throughout it has all of the work,
 * and if it never ran it has none.
 *
 * A read does not take the count and the times at one instant. So there are two
 * on each side of the work, and the inner counts go with the outer times.
 */
#ifndef PERF_EVENTS_SCENES_COUNTER_H
#define PERF_EVENTS_SCENES_COUNTER_H

#include "scene.h"

enum target { ON_TASK, ON_TASK_AND_CPU, ON_CPU, NR_TARGETS };

struct counter {
	int kind;
	enum target target;
	struct perf_event_attr attr;
	struct counter *leader;
	bool may_wait;		/* there is a reason for which it could be stopped */

	int fd;
	struct finding *finding;
	struct reading outer, inner;
	__u64 outer_ns, inner_ns;
};

struct span {
	long long count, enabled, running;
	long long least_ns, most_ns;
};

extern const char *const target_name[NR_TARGETS];

/* Any kind that the machine lacks gives way to one that every machine has. */
int available(int kind);

bool is_clock(int kind);

/* A sibling takes its target from @leader. */
void counter_init(struct counter *c, int kind, enum target target, struct counter *leader);

/* @pid is the task, if the target is one. */
void counter_open(struct counter *c, pid_t pid);

/* Open @nr counters on the caller, each a subject of its own, and start them. */
void counters_start(struct counter *counters, int nr);

struct reading counter_read(struct counter *c);

/* One hit of each kind that can be hit exactly */
void hit_all(void);

void before_work(struct counter *c);
struct span after_work(struct counter *c);

/* During @seen the target of @c called hit_all() from @least to @most times. */
void judge(struct counter *c, struct span seen, long long least, long long most);

#endif /* PERF_EVENTS_SCENES_COUNTER_H */
