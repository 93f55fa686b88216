// SPDX-License-Identifier: GPL-2.0
#include "../lib/stress_kinds.h"
#include "../lib/stress_run.h"
#include "machine.h"
#include "op.h"

const char *const op_name[NR_OPS] = {
	"open", "close", "enable", "disable", "reset", "period", "read", "status", "map",
	"unmap", "page", "drain", "pause", "work", "bpf", "fork", "exit", "move", "crowd",
	"sysctl", "down", "up", "suspend"
};

const struct field_range fields[NR_FIELDS] = {
	[F_EVENT]	= { "event", MAX_EVENTS },
	[F_KIND]	= { "kind", NR_KINDS },
	[F_LEADER]	= { "leader", MAX_EVENTS },
	[F_WORKER]	= { "worker", MAX_WORKERS },
	[F_CHILD]	= { "child", MAX_WORKERS },
	[F_CPU]		= { "cpu", MAX_CPUS },
	[F_CGROUP]	= { "cgroup", NR_CGROUPS },
	[F_HITS]	= { "hits", 100 },	/* of each source, beyond the first */
	[F_SPIN]	= { "spin", 10 },	/* milliseconds */
	[F_PAGES]	= { "pages", 3 },
	[F_LEVEL]	= { "level", 3 },
	[F_FAIL]	= { "fail", NR_FAILS },
	[F_SIBLING]	= { "sibling", 2 },	/* of @leader, whose target it takes */
	[F_TASK]	= { "task", 2 },	/* @worker, and not @cpu or @cgroup on it */
	[F_BOUND]	= { "bound", 2 },	/* that task only on @cpu */
	[F_INHERIT]	= { "inherit", 2 },
	[F_DISABLED]	= { "disabled", 2 },
	[F_PINNED]	= { "pinned", 2 },
	[F_DORMANT]	= { "dormant", 2 },
	[F_RECORDS]	= { "records", 2 },
	[F_SAMPLING]	= { "sampling", 2 },
	[F_PRECISE]	= { "precise", 2 },
	[F_GROUP]	= { "group", 2 },	/* PERF_FORMAT_GROUP, or PERF_IOC_FLAG_GROUP */
};

void op_print(const struct op *op)
{
	printf("%s", op_name[op->type]);
	for (int f = 0; f < NR_FIELDS; f++) {
		if (f == F_KIND && op->type == OP_OPEN)
			printf(",kind=%s", kind_name[op->arg[f]]);
		else if (op->arg[f] && fields[f].limit == 2)
			printf(",%s", fields[f].name);
		else if (op->arg[f])
			printf(",%s=%d", fields[f].name, op->arg[f]);
	}
}

static int find_name(const char *const *names, int nr, const char *name)
{
	while (nr-- && strcmp(names[nr], name))
		;
	return nr;
}

static bool op_parse_field(struct op *op, char *text)
{
	char *name = strsep(&text, "="), *end = "";
	long value = 1;
	int f = 0;

	while (f < NR_FIELDS && strcmp(fields[f].name, name))
		f++;
	if (f == NR_FIELDS)
		return fail("replay: there is no field \"%s\"", name);

	if (text && f == F_KIND)
		value = find_name(kind_name, NR_KINDS, text);
	else if (text)
		value = strtol(text, &end, 10);
	if (*end || value < 0 || value >= fields[f].limit)
		return fail("replay: \"%s\" is no value for %s", text, name);
	op->arg[f] = value;
	return true;
}

bool op_parse(struct op *op, char *text)
{
	char *name = strsep(&text, ",");
	int type = find_name(op_name, NR_OPS, name);

	if (type < 0)
		return fail("replay: there is no operation \"%s\"", name);
	*op = (struct op) { .type = type };
	while (text) {
		if (!op_parse_field(op, strsep(&text, ",")))
			return false;
	}
	return true;
}
