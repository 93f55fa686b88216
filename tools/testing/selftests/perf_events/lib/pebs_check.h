/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Checks on the samples of a group. They are exact on the emulated PMU, and allow
 * hardware its slack. Those that return nothing end the test if they fail.
 */
#ifndef PERF_EVENTS_PEBS_CHECK_H
#define PERF_EVENTS_PEBS_CHECK_H

#include "pebs_group.h"

bool same_count(struct group *g, __u64 a, __u64 b);
/* The same, but it prints the counts if it returns false. */
bool count_is(struct group *g, __u64 want, __u64 got, const char *what);

#define EXPECT_COUNT(g, want, got)	EXPECT_TRUE(count_is(g, want, got, #got))

/* In ring order, and on to @total, no count steps back or jumps. */
void check_monotonic(struct group *g, const struct sample *total);

/*
 * From sample @first on, member @b gains @ratio times what member @a gains.
 * A ratio of 0 is one that is not known, and asks only that @b gains.
 */
void check_ratio_from(struct group *g, int first, int a, int b, unsigned int ratio);
void check_ratio(struct group *g, int a, int b, unsigned int ratio);

/*
 * @member's samples are @period apart by its own count, and none is missing up
 * to @total: so they hold the moment of overflow, not that of the interrupt.
 */
void check_period(struct group *g, int member, __u64 period, __u64 total);

#endif /* PERF_EVENTS_PEBS_CHECK_H */
