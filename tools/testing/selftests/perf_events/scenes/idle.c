// SPDX-License-Identifier: GPL-2.0
/*
 * Clocks that sample well within the limit, on a CPU that is idle for long
 * enough to stop its tick. Nothing here is a reason to lose a count.
 */
#include "../lib/sources.h"
#include "counter.h"
#include "idle.h"

#define IDLE_GROUPS	2
#define IDLE_MEMBERS	3

void play_idle(void)
{
	long rate = ONE_OF(500, 1000, 2000, 4000), limit = rate * between(8, 25);
	struct counter counter[IDLE_GROUPS * IDLE_MEMBERS];
	int nr = 0;

	for (int groups = between(1, IDLE_GROUPS); groups; groups--) {
		int members = between(1, IDLE_MEMBERS), sampler = below(members);
		enum target target = nr ? below(3) : ON_CPU;
		struct counter *leader = &counter[nr];

		for (int i = 0; i < members; i++) {
			struct counter *c = &counter[nr++];
			int kind = i == sampler ? ONE_OF(CPU_CLOCK, CPU_CLOCK, TASK_CLOCK) :
						  ONE_OF(FAULT, FAULT, TRACE, CPU_CLOCK, CYCLES);

			counter_init(c, kind, target, i ? leader : NULL);
			if (i != sampler)
				continue;
			c->attr.freq = one_in(2);
			c->attr.sample_period = c->attr.freq ? rate : 1000 * MSEC / rate;
		}
	}

	describe(" limit=%ld", limit);
	limit_sample_rate(limit);
	counters_start(counter, nr);

	for (int gaps = between(2, 4); gaps; gaps--) {
		int hits = between(1, 40), gap_ms = between(10, 200);

		for (int i = 0; i < nr; i++)
			before_work(&counter[i]);
		usleep(gap_ms * 1000);
		for (int i = 0; i < hits; i++)
			hit_all();
		for (int i = 0; i < nr; i++)
			judge(&counter[i], after_work(&counter[i]), hits, hits);
	}
}
