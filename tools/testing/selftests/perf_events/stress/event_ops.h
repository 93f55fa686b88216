/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The operations on one event, each done to the kernel and to the model. They
 * return false, having done nothing, where they make no sense.
 */
#ifndef PERF_EVENTS_STRESS_EVENT_OPS_H
#define PERF_EVENTS_STRESS_EVENT_OPS_H

#include "advance.h"

/* Whether a pinned group has found room is the kernel's to say, if it was short. */
void end_step(struct step *step);

bool op_open(const struct op *op, struct event *e);
void event_release(struct event *e);
bool op_close(const struct op *op, struct event *e);
void model_disable(struct event *e);
bool op_enable(const struct op *op, struct event *e);
bool op_disable(const struct op *op, struct event *e);
bool op_reset(const struct op *op, struct event *e);
bool op_period(const struct op *op, struct event *e);
bool op_read(const struct op *op, struct event *e);
bool op_status(const struct op *op, struct event *e);
bool op_map(const struct op *op, struct event *e);
bool op_unmap(const struct op *op, struct event *e);
bool op_page(const struct op *op, struct event *e);
bool op_drain(const struct op *op, struct event *e);

/* A paused ring loses its records as a full one does. */
bool op_pause(const struct op *op, struct event *e);

#endif /* PERF_EVENTS_STRESS_EVENT_OPS_H */
