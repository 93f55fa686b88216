// SPDX-License-Identifier: GPL-2.0
#include "pebs_check.h"

bool same_count(struct group *g, __u64 a, __u64 b)
{
	return llabs((long long)(a - b)) <= g->pmu->slack;
}

bool count_is(struct group *g, __u64 want, __u64 got, const char *what)
{
	if (same_count(g, want, got))
		return true;
	ksft_print_msg("%s is %llu, not %llu\n", what, got, want);
	return false;
}

void check_monotonic(struct group *g, const struct sample *total)
{
	__u64 last[GROUP_SIZE] = {};

	require(g->samples > 0, "there is no sample");
	for (int i = 0; i <= g->samples; i++) {
		const struct sample *s = i < g->samples ? &g->sample[i] : total;

		for (int n = 0; n < g->size; n++) {
			if (!(s->present & 1 << n))
				continue;
			require(s->count[n] - last[n] < TOO_MANY,
				"sample %d: member %d went from %llu to %llu", i, n, last[n],
				s->count[n]);
			last[n] = s->count[n];
		}
	}
}

void check_ratio_from(struct group *g, int first, int a, int b, unsigned int ratio)
{
	static const struct sample zero;
	int checked = 0;

	for (int i = first; i < g->samples && g->sample[i].present & 1 << b; i++, checked++) {
		const struct sample *s = &g->sample[i], *before = i ? s - 1 : &zero;
		__u64 gain_a = s->count[a] - before->count[a];
		__u64 gain_b = s->count[b] - before->count[b];

		require(ratio ? same_count(g, gain_a * ratio, gain_b) : gain_b || gain_a < 500,
			"sample %d: member %d gained %llu, and member %d %llu", i, a, gain_a, b,
			gain_b);
	}
	require(checked, "no sample from %d on has member %d", first, b);
}

void check_ratio(struct group *g, int a, int b, unsigned int ratio)
{
	check_ratio_from(g, 0, a, b, ratio);
}

void check_period(struct group *g, int member, __u64 period, __u64 total)
{
	bool exact = g->pmu->emulated && !g->pmu->late;
	__u64 margin = g->pmu->emulated ? period / 50 + g->pmu->late : g->pmu->slack;
	int samples = 0, too_long = 0;
	__u64 last = 0;

	for (int i = 0; i < g->samples; i++) {
		__u64 span = g->sample[i].count[member] - last;

		if (g->sample[i].from != member)
			continue;
		last += span;
		samples++;

		if (exact) {
			/* The driver never starts a counter just one event from overflow. */
			require(span - period <= 1, "sample %d spans %llu", i, span);
			too_long += span > period;
		} else if (span > period * 3 / 2) {
			/* It was stopped between an overflow and the record that trails it. */
			too_long++;
		} else {
			require(llabs((long long)(span - period)) <= margin,
				"sample %d spans %llu", i, span);
		}
	}
	require(samples, "member %d has no sample", member);
	require(too_long <= (exact ? 3 : samples / 10 + 1), "%d of %d samples span too much",
		too_long, samples);
	require(total - last <= (exact ? period : 3 * period),
		"the last sample is at %llu, and the total %llu", last, total);
}
