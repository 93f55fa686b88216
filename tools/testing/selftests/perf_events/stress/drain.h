/* SPDX-License-Identifier: GPL-2.0 */
/* Hold the records in an event's ring against the model. */
#ifndef PERF_EVENTS_STRESS_DRAIN_H
#define PERF_EVENTS_STRESS_DRAIN_H

#include "model.h"

#define SAMPLE_TYPE	(PERF_SAMPLE_TID | PERF_SAMPLE_READ)

void ring_raise_floor(struct event *e);
void check_ring(struct event *e);

#endif /* PERF_EVENTS_STRESS_DRAIN_H */
