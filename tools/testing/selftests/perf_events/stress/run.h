/* SPDX-License-Identifier: GPL-2.0 */
/* What a run is asked to do, how far it has got, and its first failure. */
#ifndef PERF_EVENTS_STRESS_RUN_H
#define PERF_EVENTS_STRESS_RUN_H

#include <linux/const.h>

#include "../helpers.h"

struct totals {
	unsigned long ops;
	unsigned long hotplugs;	/* a CPU went offline and came back */
	unsigned long suspends;
};

static unsigned long seed = 1;
static struct totals wanted = { .ops = 10000, .hotplugs = 30 };
static struct totals reached;
static char *replay;

static char failure[512];

/* Take a NAME=VALUE argument of the program. */
static inline void set_option(char *argument)
{
	const struct {
		const char *name;
		unsigned long *value;
	} options[] = {
		{ "seed=", &seed },
		{ "ops=", &wanted.ops },
		{ "hotplugs=", &wanted.hotplugs },
		{ "suspends=", &wanted.suspends },
	};
	char *value = strchr(argument, '=') + 1, *end;

	if (!strncmp(argument, "replay=", value - argument)) {
		replay = value;
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (strncmp(argument, options[i].name, value - argument))
			continue;
		errno = 0;
		*options[i].value = strtoul(value, &end, 10);
		if (*value < '0' || *value > '9' || *end || errno)
			ksft_exit_fail_msg("%s: not a whole number\n", argument);
		return;
	}
	ksft_exit_fail_msg("%s: the options are seed, ops, hotplugs, suspends and replay\n",
			   argument);
}

static inline unsigned long ops_so_far(void)
{
	return __atomic_load_n(&reached.ops, __ATOMIC_RELAXED);
}

/* Has something that is wanted @total times in the run fallen behind the operations? */
static inline bool is_due(unsigned long done, unsigned long total)
{
	return done < total && (double)done * wanted.ops <= (double)ops_so_far() * total;
}

static inline bool run_is_complete(void)
{
	return ops_so_far() >= wanted.ops && reached.hotplugs >= wanted.hotplugs &&
	       reached.suspends >= wanted.suspends;
}

static inline bool failed(void)
{
	return __atomic_load_n(&failure[0], __ATOMIC_RELAXED);
}

/* Only the first failure is kept, whichever thread has it. Returns false. */
static inline __printf(1, 2) bool fail(const char *format, ...)
{
	va_list args;
	char none = 0;

	if (!__atomic_compare_exchange_n(&failure[0], &none, '?', false, __ATOMIC_RELAXED,
					 __ATOMIC_RELAXED))
		return false;
	va_start(args, format);
	vsnprintf(failure, sizeof(failure), format, args);
	va_end(args);
	return false;
}

/* @result is that of a call that has no reason to fail. */
static inline bool must(long result, const char *what)
{
	return result >= 0 || fail("%s: %s", what, strerror(errno));
}

#endif /* PERF_EVENTS_STRESS_RUN_H */
