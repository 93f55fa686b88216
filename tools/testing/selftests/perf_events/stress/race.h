/* SPDX-License-Identifier: GPL-2.0 */
/* One round of a race: the racers run while this thread takes CPUs down and suspends. */
#ifndef PERF_EVENTS_STRESS_RACE_H
#define PERF_EVENTS_STRESS_RACE_H

#include "../lib/event.h"

void race_round(unsigned long number);

#endif /* PERF_EVENTS_STRESS_RACE_H */
