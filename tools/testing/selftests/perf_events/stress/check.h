/* SPDX-License-Identifier: GPL-2.0 */
/* Hold what read(2), BPF, the mapped page and the status ioctl say against the model. */
#ifndef PERF_EVENTS_STRESS_CHECK_H
#define PERF_EVENTS_STRESS_CHECK_H

#include "model.h"

#define READ_FORMAT	(READ_TIMES | PERF_FORMAT_ID | PERF_FORMAT_LOST)
#define READ_WORDS	(3 + 3 * MAX_EVENTS)

struct member {
	__u64 count, id, lost;
};

/* READ_FORMAT, with or without PERF_FORMAT_GROUP */
struct values {
	__u64 nr, enabled, running;
	struct member member[MAX_EVENTS];
};

bool event_fails(struct event *e, const char *why);
void values_parse(struct values *v, const __u64 *word, bool group);
struct member *find_member(struct values *v, struct event *e);

/* A step of its own. Returns the event's PERF_FORMAT_LOST, or -1 if it gave none. */
long long check_read(struct event *e);

/* The worker of the latest step read @e once it had done its work. */
void check_bpf(struct event *e);

/* The page is exact as of the event's latest change of state. */
void check_page(struct event *e);

void check_status(struct event *e);

#endif /* PERF_EVENTS_STRESS_CHECK_H */
