/* SPDX-License-Identifier: GPL-2.0 */
/* What a randomized run is asked to do, how far it has got, and its first failure. */
#ifndef PERF_EVENTS_STRESS_RUN_H
#define PERF_EVENTS_STRESS_RUN_H

#include "event.h"

#define FAILURE_SIZE	512

struct totals {
	unsigned long ops;
	unsigned long hotplugs;	/* a CPU went offline and came back */
	unsigned long suspends;
};

extern unsigned long seed;
extern struct totals wanted;
extern struct totals reached;

extern char failure[FAILURE_SIZE];

unsigned long ops_so_far(void);

/* Has something that is wanted @total times in the run fallen behind the operations? */
bool is_due(unsigned long done, unsigned long total);

bool run_is_complete(void);
bool failed(void);

/* Only the first failure is kept, whichever thread has it. Returns false. */
__printf(1, 2) bool fail(const char *format, ...);

/* @result is that of a call that has no reason to fail. */
bool must(long result, const char *what);

#endif /* PERF_EVENTS_STRESS_RUN_H */
