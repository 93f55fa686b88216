/* SPDX-License-Identifier: GPL-2.0 */
/* Find an Intel core PMU, tell whether it is emulated, and give it work. */
#ifndef PERF_EVENTS_PEBS_PMU_H
#define PERF_EVENTS_PEBS_PMU_H

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "helpers.h"

#define PMU_FOLDER	"/sys/bus/event_source/devices/"

/* Raw event codes */
#define CYCLES		0x003c
#define INSTRUCTIONS	0x00c0
#define BRANCHES	0x00c4
#define REF_CYCLES	0x013c	/* on fixed counter 2, or a general one */
#define REF_CYCLES_ONLY	0x0300	/* on fixed counter 2 alone */
#define SLOTS		0x0400
#define SLOTS_GENERAL	0x01a4
#define METRIC(n)	(0x8000 + 0x100 * (n))

/* CPUID leaves of the emulated PMU */
#define LEAF_SIGNATURE	0x40000200
#define LEAF_SETTINGS	0x40000201
#define LEAF_RATES	0x40000202

struct core_pmu {
	const char *name;
	int type, cpu;

	/* The emulated PMU counts exactly. The rest is known only for it. */
	bool emulated;
	unsigned int format, skid, late;
	unsigned int cycles_per_insn, ref_cycles_per_insn, slots_per_insn;
};

/* Returns false unless the CPU is Intel's. */
static inline bool pmu_identify(struct core_pmu *pmu)
{
#ifdef __x86_64__
	unsigned int unused, name[3];

	__cpuid(LEAF_SIGNATURE, unused, name[0], name[1], name[2]);
	pmu->emulated = !memcmp(name, "EmulatedPMU1", sizeof(name));
	if (pmu->emulated) {
		__cpuid(LEAF_SETTINGS, pmu->skid, pmu->late, unused, pmu->format);
		__cpuid(LEAF_RATES, pmu->cycles_per_insn, pmu->ref_cycles_per_insn,
			pmu->slots_per_insn, unused);
	}
	return __builtin_cpu_is("intel");
#else
	return false;
#endif
}

/*
 * Move to a CPU of the small cores, or else of the big or only ones. Returns
 * false if there is none that has PEBS.
 */
static inline bool pmu_enter(struct core_pmu *pmu, bool small)
{
	*pmu = (struct core_pmu) { .name = small ? "cpu_atom" : "cpu_core" };

	pmu->cpu = read_number(PMU_FOLDER "%s/cpus", pmu->name);
	if (pmu->cpu < 0 && !small) {
		pmu->name = "cpu";
		pmu->cpu = sched_getcpu();
	}
	pmu->type = read_number(PMU_FOLDER "%s/type", pmu->name);
	return read_number(PMU_FOLDER "%s/caps/max_precise", pmu->name) >= 2 &&
	       !pin_to_cpu(0, pmu->cpu) && pmu_identify(pmu);
}

/* PMIs so far, on all CPUs */
static inline long pmi_count(void)
{
	FILE *file = fopen("/proc/interrupts", "r");
	char *line = NULL, *at, *end;
	long total = -1;
	size_t size;

	while (file && getline(&line, &size, file) > 0) {
		at = strstr(line, "PMI:");
		if (!at)
			continue;
		for (total = 0, end = at + strlen("PMI:"); at != end; ) {
			at = end;
			total += strtol(at, &end, 10);
		}
	}
	free(line);
	if (file)
		fclose(file);
	return total;
}

/* The count of the caller's running event, by RDPMC; 0 if it cannot be read so. */
static inline __u64 user_count(struct perf_event_mmap_page *page)
{
	__u64 count = 0;
#ifdef __x86_64__
	int shift = 64 - page->pmc_width;
	__u32 lock, index;

	do {
		lock = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		index = page->index;
		if (!page->cap_user_rdpmc || !index)
			return 0;
		count = page->offset + ((__s64)(__builtin_ia32_rdpmc(index - 1) << shift) >> shift);
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (__atomic_load_n(&page->lock, __ATOMIC_RELAXED) != lock);
#endif
	return count;
}

#define WORK_ROUND	8	/* instructions, of which one is a branch */

/* Retire @insns instructions, rounded up to a round, and one more. */
#ifdef __x86_64__
void work(long insns);
void work_end(void);

asm(".pushsection .text\n"
"work:	nop; nop; nop; nop; nop; nop\n"
"	sub $8, %rdi\n"
"	jg work\n"
"	ret\n"
"work_end:\n"
"	.popsection");

static inline bool in_work(__u64 ip)
{
	return ip >= (unsigned long)work && ip < (unsigned long)work_end;
}
#else
/* Never reached, since pmu_enter() finds no PMU. */
static inline void work(long insns) { }
static inline bool in_work(__u64 ip) { return false; }
#endif

#define MAX_SAMPLE_RATE	"/proc/sys/kernel/perf_event_max_sample_rate"
#define MAX_PERCENT	"/proc/sys/kernel/perf_cpu_time_max_percent"

/* Returns the old rate, or -1. The kernel takes none while the percentage is 0 or 100. */
static inline long set_max_sample_rate(long rate)
{
	long percent = read_number(MAX_PERCENT), old = read_number(MAX_SAMPLE_RATE);

	if (write_file(MAX_PERCENT, "25"))
		return -1;
	if (write_file(MAX_SAMPLE_RATE, "%ld", rate))
		old = -1;
	return write_file(MAX_PERCENT, "%ld", percent) ? -1 : old;
}

#endif /* PERF_EVENTS_PEBS_PMU_H */
