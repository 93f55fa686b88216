// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>

#include "stress_run.h"

unsigned long seed = 1;
struct totals wanted = { .ops = 10000, .hotplugs = 30 };
struct totals reached;

char failure[FAILURE_SIZE];

unsigned long ops_so_far(void)
{
	return __atomic_load_n(&reached.ops, __ATOMIC_RELAXED);
}

bool is_due(unsigned long done, unsigned long total)
{
	return done < total && (double)done * wanted.ops <= (double)ops_so_far() * total;
}

bool run_is_complete(void)
{
	return ops_so_far() >= wanted.ops && reached.hotplugs >= wanted.hotplugs &&
	       reached.suspends >= wanted.suspends;
}

bool failed(void)
{
	return __atomic_load_n(&failure[0], __ATOMIC_RELAXED);
}

bool fail(const char *format, ...)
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

bool must(long result, const char *what)
{
	return result >= 0 || fail("%s: %s", what, strerror(errno));
}
