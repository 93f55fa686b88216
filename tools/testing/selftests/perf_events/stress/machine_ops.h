/* SPDX-License-Identifier: GPL-2.0 */
/* The operations on CPUs. As in event_ops.h, false means that one makes no sense. */
#ifndef PERF_EVENTS_STRESS_MACHINE_OPS_H
#define PERF_EVENTS_STRESS_MACHINE_OPS_H

#include "model.h"

/* Make the hardware groups of a CPU take turns, keep them off, or leave them alone. */
bool op_crowd(const struct op *op, struct event *unused);

bool op_sysctl(const struct op *op, struct event *unused);
bool op_hotplug(const struct op *op, struct event *unused);
bool op_suspend(const struct op *op, struct event *unused);

#endif /* PERF_EVENTS_STRESS_MACHINE_OPS_H */
