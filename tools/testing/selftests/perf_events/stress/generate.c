// SPDX-License-Identifier: GPL-2.0
/*
 * Make up operations. Each episode has a taste of its own: few events or many,
 * some kinds and not others, one CPU or all. An even mix would hardly ever leave
 * a context empty, or fill one.
 */
#include "../lib/stress_random.h"
#include "../lib/stress_run.h"
#include "generate.h"
#include "machine.h"

static const int op_weight[NR_OPS] = {
	[OP_OPEN] = 120, [OP_CLOSE] = 40, [OP_ENABLE] = 130, [OP_DISABLE] = 80, [OP_RESET] = 25,
	[OP_PERIOD] = 40, [OP_READ] = 450, [OP_STATUS] = 40, [OP_MAP] = 40, [OP_UNMAP] = 8,
	[OP_PAGE] = 120, [OP_DRAIN] = 150, [OP_PAUSE] = 15, [OP_WORK] = 90, [OP_BPF] = 6,
	[OP_FORK] = 6, [OP_EXIT] = 3, [OP_MOVE] = 8, [OP_CROWD] = 6, [OP_SYSCTL] = 3,
};

static bool eighths(int chance)
{
	return (int)below(8) < chance;
}

/* Inherited samplers that outlive their children. Only one that is bound can be mapped. */
static void taste_for_families(struct taste *taste)
{
	taste->chance[F_TASK] = 8;
	taste->chance[F_BOUND] = 7;
	taste->chance[F_INHERIT] = 7;
	taste->chance[F_SAMPLING] = 7;
	taste->ops[OP_FORK] *= 4;
	taste->ops[OP_EXIT] *= 6;
	taste->ops[OP_MAP] *= 3;
	taste->ops[OP_CLOSE] /= 3;
	taste->workers = 2 + below(MAX_WORKERS - 1);
	taste->other_cpus = 1;
}

/* Pinned hardware events that find the PMU full when their cgroup comes in */
static void taste_for_scarcity(struct taste *taste)
{
	taste->kinds[CYCLES] = have_kind[CYCLES] * 4 * kind_weight[CYCLES];
	taste->chance[F_TASK] = 1;
	taste->chance[F_PINNED] = 4;
	taste->ops[OP_CROWD] = 4 * op_weight[OP_CROWD];
	taste->ops[OP_MOVE] *= 3;
	taste->cgroups = 5;
	taste->other_cpus = 1;
}

void taste_choose(struct taste *taste)
{
	for (int type = 0; type < NR_OPS; type++)
		taste->ops[type] = op_weight[type] * (1 + below(3));
	if (one_in(2))
		taste->ops[OP_BPF] = 0;
	if (one_in(2))
		taste->ops[OP_CROWD] = 0;

	for (int kind = 0; kind < NR_KINDS; kind++)
		taste->kinds[kind] = have_kind[kind] && one_in(2) ? kind_weight[kind] : 0;
	taste->kinds[TRACE] += kind_weight[TRACE] / 4;

	taste->events = 2 << below(4);
	taste->workers = 1 + below(MAX_WORKERS);
	taste->favourite_cpu = below(machine.nr_cpus);
	taste->other_cpus = 1 << below(4);
	taste->cgroups = 3 * below(3);
	for (int f = 0; f < NR_FIELDS; f++)
		taste->chance[f] = 1 + below(6);
	taste->chance[F_TASK] = 4 * below(3);
	taste->chance[F_PINNED] = 2 * below(3);

	if (one_in(8))
		taste_for_families(taste);
	else if (one_in(8))
		taste_for_scarcity(taste);
}

static void generate_open(const struct taste *taste, unsigned char *arg)
{
	for (int f = F_SIBLING; f < NR_FIELDS; f++)
		arg[f] = eighths(taste->chance[f]);
	arg[F_KIND] = weighted(taste->kinds, NR_KINDS);
	arg[F_LEADER] = below(taste->events);
	arg[F_CGROUP] = eighths(taste->cgroups) ? 1 + below(NR_CGROUPS - 1) : CGROUP_HOME;

	/* A sampler that runs all the time slows everything else down. */
	if (is_continuous(arg[F_KIND]) && !one_in(3))
		arg[F_SAMPLING] = 0;
}

/* Hotplugs and suspends keep pace with the totals that are wanted. */
static enum op_type generate_type(const struct taste *taste)
{
	if (is_due(reached.suspends, wanted.suspends) && one_in(200))
		return OP_SUSPEND;
	if (is_due(reached.hotplugs, wanted.hotplugs) && one_in(16))
		return one_in(2) ? OP_DOWN : OP_UP;
	return weighted(taste->ops, NR_OPS);
}

struct op generate(const struct taste *taste)
{
	struct op op = { .type = generate_type(taste) };
	unsigned char *arg = op.arg;

	arg[F_EVENT] = below(taste->events);
	arg[F_WORKER] = below(taste->workers);
	arg[F_CPU] = eighths(taste->other_cpus) ? below(machine.nr_cpus) : taste->favourite_cpu;

	switch (op.type) {
	case OP_OPEN:
		generate_open(taste, arg);
		break;
	case OP_ENABLE:
	case OP_DISABLE:
	case OP_RESET:
		arg[F_GROUP] = one_in(4);
		break;
	case OP_MAP:
		arg[F_PAGES] = one_in(6) ? 0 : 1 + below(2);
		break;
	case OP_PAUSE:
		arg[F_LEVEL] = one_in(3);
		break;
	case OP_PERIOD:
	case OP_CROWD:
	case OP_SYSCTL:
		arg[F_LEVEL] = below(fields[F_LEVEL].limit);
		break;
	case OP_WORK:
	case OP_BPF:
		arg[F_HITS] = below(one_in(60) ? fields[F_HITS].limit : 3);
		arg[F_SPIN] = one_in(30) ? below(fields[F_SPIN].limit) : 0;
		break;
	case OP_FORK:
		arg[F_CHILD] = below(taste->workers);
		break;
	case OP_MOVE:
		arg[F_CGROUP] = below(NR_CGROUPS);
		break;
	case OP_DOWN:
	case OP_UP:
		arg[F_FAIL] = one_in(6) ? below(NR_FAILS) : FAIL_NOWHERE;
		break;
	default:
		break;
	}
	return op;
}
