/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Events that watch a race and that no racer can reach. Whatever the racers do
 * to other events and to the CPUs, each set of witnesses has to end with exactly
 * the number of times that the racers fired the tracepoint.
 */
#ifndef PERF_EVENTS_STRESS_WITNESS_H
#define PERF_EVENTS_STRESS_WITNESS_H

#include "../lib/event.h"

void fire_witnessed(void);

/* The racers are yet to be started. Without @on_cpus, the CPUs' contexts can fall empty. */
void witnesses_open(bool on_cpus);

void witnesses_drain(void);

/* The racers have ended, and all CPUs are online. */
void witnesses_close(void);

#endif /* PERF_EVENTS_STRESS_WITNESS_H */
