/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a racing thread does. All racers share one table of events, so a call may
 * find its event closed, replaced or in any state, and most errors are in order.
 */
#ifndef PERF_EVENTS_STRESS_RACER_H
#define PERF_EVENTS_STRESS_RACER_H

#include <pthread.h>

#include "../lib/event.h"

#define NR_RACERS	4
#define RACE_SLOTS	24
/* A slot is a descriptor, far above any that the tester opens for itself. */
#define FIRST_SLOT	200
/* The argument with which a child runs this program again */
#define EXIT_AT_ONCE	"--exit"

struct racer {
	pthread_t thread;
	pid_t tid;
	unsigned long stream;
	bool unprivileged;
	int inject_file;
	bool injecting;
	struct perf_event_mmap_page *ring;
	size_t ring_size;
	struct {
		__u64 id, enabled, running;
	} seen[RACE_SLOTS];
};

extern struct racer racers[NR_RACERS];

int any_slot(void);

/* Open an event, and put it in a slot in place of whatever is there. */
void race_open_with(struct racer *self, void (*spoil)(struct perf_event_attr *));

void race_open(struct racer *self);
void race_close(struct racer *self);
void race_toggle(struct racer *self);
void race_adjust(struct racer *self);

/* However the others interfere, the times of one event never step back. */
void race_read(struct racer *self);

void race_status(struct racer *self);
void race_unmap(struct racer *self);
void race_map(struct racer *self);
void race_work(struct racer *self);
void race_migrate(struct racer *self);
void race_change_cgroup(struct racer *self);
void race_sysctl(struct racer *self);

/* The child inherits the events, and shares the memory so that its hit is added up. */
void race_fork(struct racer *self);

#endif /* PERF_EVENTS_STRESS_RACER_H */
