/* SPDX-License-Identifier: GPL-2.0 */
/* Make up operations, to the taste of an episode. */
#ifndef PERF_EVENTS_STRESS_GENERATE_H
#define PERF_EVENTS_STRESS_GENERATE_H

#include "../lib/stress_kinds.h"
#include "op.h"

struct taste {
	int ops[NR_OPS];
	int kinds[NR_KINDS];
	int events, workers;
	int favourite_cpu, other_cpus;	/* in eighths, as are the rest */
	int cgroups;
	int chance[NR_FIELDS];		/* of each flag */
};

void taste_choose(struct taste *taste);
struct op generate(const struct taste *taste);

#endif /* PERF_EVENTS_STRESS_GENERATE_H */
