/* SPDX-License-Identifier: GPL-2.0 */
/* Find an Intel core PMU, tell whether it is emulated, and give it work. */
#ifndef PERF_EVENTS_PEBS_PMU_H
#define PERF_EVENTS_PEBS_PMU_H

#include "hardware.h"

/* Raw event codes */
#define CYCLES		0x003c
#define INSTRUCTIONS	0x00c0
#define BRANCHES	0x00c4
#define REF_CYCLES	0x013c	/* on fixed counter 2, or a general one */
#define REF_CYCLES_ONLY	0x0300	/* on fixed counter 2 alone */
#define SLOTS		0x0400
#define SLOTS_GENERAL	0x01a4
#define METRIC(n)	(0x8000 + 0x100 * (n))

#define WORK_ROUND	8	/* instructions, of which one is a branch */

struct core_pmu {
	const char *name;
	int type, cpu;

	/*
	 * The instructions by which a record may trail its overflow, or two counters
	 * of them disagree. It does not grow with the count, so no period hides in it.
	 */
	unsigned int slack;

	/* The emulated PMU counts exactly. The rest is known only for it, and else 0. */
	bool emulated;
	unsigned int format, skid, late;
	unsigned int cycles_per_insn, ref_cycles_per_insn, slots_per_insn;
};

/*
 * Move to a CPU of the small cores, or else of the big or only ones. Returns
 * false if there is none that has PEBS, or if the caller may open no event.
 */
bool pmu_enter(struct core_pmu *pmu, bool small);
/* PMIs so far, on all CPUs */
long pmi_count(void);

/* Retire @insns instructions, rounded up to a round, and one more. */
void work(long insns);
bool in_work(__u64 ip);

/* Retire @branches branches, each after 8192 other instructions. */
void sparse_work(long branches);
bool in_sparse_work(__u64 ip);

#endif /* PERF_EVENTS_PEBS_PMU_H */
