/* SPDX-License-Identifier: GPL-2.0 */
/* Bring the reference model up to date after an operation. */
#ifndef PERF_EVENTS_STRESS_ADVANCE_H
#define PERF_EVENTS_STRESS_ADVANCE_H

#include "model.h"
#include "worker.h"

/* What has happened since the previous step, beyond the changes made to the model */
struct step {
	/* One worker was woken, did known work on one CPU and went back to sleep. */
	struct worker *worker;
	int hits;
	__u64 busy_ns;
	bool migrated;
	bool noisy;		/* it may also have faulted, slept or moved */

	unsigned int stirred;	/* a bit for each worker that may have run, anywhere */
	int parks[MAX_CPUS];	/* how often each CPU was parked or woken */
	int wakes[MAX_CPUS];
	__u64 asleep_ns;	/* the most for which the machine was suspended */

	struct range ns;	/* filled in by advance() */
};

bool watches(struct event *e, struct worker *worker);

/* Account for the time since the previous step. Every operation ends with this. */
void advance(struct step *step);

void advance_idle(void);

#endif /* PERF_EVENTS_STRESS_ADVANCE_H */
