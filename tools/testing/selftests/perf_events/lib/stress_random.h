/* SPDX-License-Identifier: GPL-2.0 */
/* Random numbers that depend on nothing but a seed. Each thread has its own stream. */
#ifndef PERF_EVENTS_STRESS_RANDOM_H
#define PERF_EVENTS_STRESS_RANDOM_H

#include "event.h"

unsigned int below(unsigned int limit);
bool one_in(unsigned int n);

/* Start stream number @stream of the run's seed. */
void random_start(unsigned long stream);

/* An index into @weights, each as likely as its weight. Not all of them may be 0. */
int weighted(const int *weights, int nr);

#endif /* PERF_EVENTS_STRESS_RANDOM_H */
