// SPDX-License-Identifier: GPL-2.0
#include "stress_random.h"
#include "stress_run.h"

static __thread unsigned short random_state[3];

unsigned int below(unsigned int limit)
{
	return nrand48(random_state) % limit;
}

bool one_in(unsigned int n)
{
	return !below(n);
}

void random_start(unsigned long stream)
{
	__u64 mixed = (seed * 0x9e3779b97f4a7c15ULL + stream) * 0xd1342543de82ef95ULL;

	for (int i = 0; i < 3; i++)
		random_state[i] = mixed >> (16 + 16 * i);
}

int weighted(const int *weights, int nr)
{
	int sum = 0, i;

	for (i = 0; i < nr; i++)
		sum += weights[i];
	sum = below(sum);
	for (i = 0; sum >= weights[i]; i++)
		sum -= weights[i];
	return i;
}
