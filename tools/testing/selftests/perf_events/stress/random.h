/* SPDX-License-Identifier: GPL-2.0 */
/* Random numbers that depend on nothing but a seed. Each thread has its own stream. */
#ifndef PERF_EVENTS_STRESS_RANDOM_H
#define PERF_EVENTS_STRESS_RANDOM_H

#include "run.h"

static __thread unsigned short random_state[3];

static inline unsigned int below(unsigned int limit)
{
	return nrand48(random_state) % limit;
}

static inline bool one_in(unsigned int n)
{
	return !below(n);
}

/* Start stream number @stream of the run's seed. */
static inline void random_start(unsigned long stream)
{
	__u64 mixed = (seed * 0x9e3779b97f4a7c15ULL + stream) * 0xd1342543de82ef95ULL;

	for (int i = 0; i < 3; i++)
		random_state[i] = mixed >> (16 + 16 * i);
}

/* An index into @weights, each as likely as its weight. Not all of them may be 0. */
static inline int weighted(const int *weights, int nr)
{
	int sum = 0, i;

	for (i = 0; i < nr; i++)
		sum += weights[i];
	sum = below(sum);
	for (i = 0; sum >= weights[i]; i++)
		sum -= weights[i];
	return i;
}

#endif /* PERF_EVENTS_STRESS_RANDOM_H */
