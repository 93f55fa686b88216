/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The instruction meter of an emulated PMU, which the kernel knows nothing of.
 * No real CPU has one.
 */
#ifndef PERF_EVENTS_SCENES_METER_H
#define PERF_EVENTS_SCENES_METER_H

#include "../lib/event.h"

bool have_meter(void);

/* The most instructions that @cpu has run with interrupts off since the previous call */
__u64 longest_stretch(int cpu);

#endif /* PERF_EVENTS_SCENES_METER_H */
