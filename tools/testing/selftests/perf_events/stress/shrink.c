// SPDX-License-Identifier: GPL-2.0
#include "../lib/stress_run.h"
#include "shrink.h"

#define SHRINK_NS	(90000 * MSEC)
#define REPLAYS		5

struct shrinker {
	struct sequence best;
	__u64 deadline;
};

/* Keep what @candidate ran, if it fails too. */
static bool shrink_try(struct shrinker *shrinker, const struct sequence *candidate)
{
	static struct sequence done;

	if (wall_ns() > shrinker->deadline)
		return false;
	episode_replay(candidate, &done);
	if (failed())
		shrinker->best = done;
	return failed();
}

/* Try without each run of @length operations, from the end. */
static bool shrink_runs(struct shrinker *shrinker, int length)
{
	static struct sequence candidate;
	int before = shrinker->best.nr;

	for (int end = before; end > 0; end -= length) {
		int start = end > length ? end - length : 0;

		candidate = shrinker->best;
		if (end > candidate.nr)
			continue;
		memmove(&candidate.op[start], &candidate.op[end],
			(candidate.nr - end) * sizeof(struct op));
		candidate.nr -= end - start;
		shrink_try(shrinker, &candidate);
	}
	return shrinker->best.nr < before;
}

static void shrink_fields(struct shrinker *shrinker)
{
	static struct sequence candidate;

	for (int i = 0; i < shrinker->best.nr; i++) {
		for (int f = 0; f < NR_FIELDS; f++) {
			if (f == F_KIND || !shrinker->best.op[i].arg[f])
				continue;
			candidate = shrinker->best;
			candidate.op[i].arg[f] = 0;
			shrink_try(shrinker, &candidate);
		}
	}
}

void shrink_and_print(const struct sequence *ops)
{
	static struct shrinker shrinker;
	static struct sequence done;
	int failures = 0;

	shrinker.best = *ops;
	shrinker.deadline = wall_ns() + SHRINK_NS;
	for (int length = ops->nr / 2; length > 1; length /= 2)
		shrink_runs(&shrinker, length);
	do
		shrink_fields(&shrinker);
	while (shrink_runs(&shrinker, 1));

	for (int i = 0; i < REPLAYS; i++) {
		episode_replay(&shrinker.best, &done);
		if (failed() && !failures++)
			ksft_print_msg("Shrunk: %s\n", failure);
	}
	ksft_print_msg("These %d operations failed %d of %d replays:\n", shrinker.best.nr, failures,
		       REPLAYS);
	ksft_print_msg("stress_test -t model%s replay='", wanted.suspends ? " suspends=1" : "");
	for (int i = 0; i < shrinker.best.nr; i++) {
		op_print(&shrinker.best.op[i]);
		printf("%s", i + 1 < shrinker.best.nr ? " " : "");
	}
	printf("'\n");
}

bool sequence_parse(struct sequence *ops, char *text)
{
	for (char *word = strtok(text, " \t\n"); word; word = strtok(NULL, " \t\n")) {
		if (ops->nr == EPISODE_OPS)
			return fail("replay: more than %d operations", EPISODE_OPS);
		if (!op_parse(&ops->op[ops->nr++], word))
			return false;
	}
	return true;
}
