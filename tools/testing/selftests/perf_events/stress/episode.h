/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Run a sequence of operations against the model. An episode starts with no
 * event, one worker and all CPUs online, so it can be repeated by itself.
 */
#ifndef PERF_EVENTS_STRESS_EPISODE_H
#define PERF_EVENTS_STRESS_EPISODE_H

#include "op.h"

#define EPISODE_OPS	500

struct sequence {
	int nr;
	struct op op[EPISODE_OPS];
};

/* These two leave in @done what they ran, up to the failure if there is one. */
void episode_random(unsigned long number, struct sequence *done);

void episode_replay(const struct sequence *ops, struct sequence *done);

#endif /* PERF_EVENTS_STRESS_EPISODE_H */
