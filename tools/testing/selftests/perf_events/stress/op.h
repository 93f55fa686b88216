/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An operation, and its text: "open,event=2,kind=cycles,cpu=1,disabled". A field
 * that is left out is 0. Any sequence of operations can be run, since one that
 * makes no sense where it stands is passed over; shrinking depends on that.
 */
#ifndef PERF_EVENTS_STRESS_OP_H
#define PERF_EVENTS_STRESS_OP_H

#include "../lib/event.h"

#define MAX_EVENTS	16
#define MAX_WORKERS	4

enum op_type {
	OP_OPEN, OP_CLOSE, OP_ENABLE, OP_DISABLE, OP_RESET, OP_PERIOD, OP_READ, OP_STATUS, OP_MAP,
	OP_UNMAP, OP_PAGE, OP_DRAIN, OP_PAUSE, OP_WORK, OP_BPF, OP_FORK, OP_EXIT, OP_MOVE, OP_CROWD,
	OP_SYSCTL, OP_DOWN, OP_UP, OP_SUSPEND, NR_OPS
};

enum field {
	F_EVENT, F_KIND, F_LEADER, F_WORKER, F_CHILD, F_CPU, F_CGROUP, F_HITS, F_SPIN, F_PAGES,
	F_LEVEL, F_FAIL, F_SIBLING, F_TASK, F_BOUND, F_INHERIT, F_DISABLED, F_PINNED, F_DORMANT,
	F_RECORDS, F_SAMPLING, F_PRECISE, F_GROUP, NR_FIELDS
};

struct field_range {
	const char *name;
	int limit;	/* the values lie below it */
};

struct op {
	enum op_type type;
	unsigned char arg[NR_FIELDS];
};

extern const char *const op_name[NR_OPS];

extern const struct field_range fields[NR_FIELDS];

void op_print(const struct op *op);

/* This cuts @text up. */
bool op_parse(struct op *op, char *text);

#endif /* PERF_EVENTS_STRESS_OP_H */
