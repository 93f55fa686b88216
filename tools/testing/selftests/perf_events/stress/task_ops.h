/* SPDX-License-Identifier: GPL-2.0 */
/* The operations on workers. As in event_ops.h, false means that one makes no sense. */
#ifndef PERF_EVENTS_STRESS_TASK_OPS_H
#define PERF_EVENTS_STRESS_TASK_OPS_H

#include "model.h"

bool op_work(const struct op *op, struct event *unused);

/* BPF reads only the events of the current task and of the current CPU. */
bool op_bpf(const struct op *op, struct event *e);

bool op_fork(const struct op *op, struct event *unused);
bool op_exit(const struct op *op, struct event *unused);
bool op_move(const struct op *op, struct event *unused);

#endif /* PERF_EVENTS_STRESS_TASK_OPS_H */
