// SPDX-License-Identifier: GPL-2.0
#include "pebs_pmu.h"
#include "task.h"

/* CPUID leaves of the emulated PMU */
#define LEAF_SETTINGS	0x40000201
#define LEAF_RATES	0x40000202

/* A few times what the widest core retires in a cycle */
#define HARDWARE_SLACK	64

#ifdef __x86_64__

/* Returns false unless the CPU is Intel's. */
static bool pmu_identify(struct core_pmu *pmu)
{
	unsigned int unused;

	pmu->emulated = have_emulated_pmu(LEAF_RATES);
	if (pmu->emulated) {
		__cpuid_count(LEAF_SETTINGS, 0, pmu->skid, pmu->late, unused, pmu->format);
		__cpuid_count(LEAF_RATES, 0, pmu->cycles_per_insn, pmu->ref_cycles_per_insn,
			      pmu->slots_per_insn, unused);
	} else {
		pmu->slack = HARDWARE_SLACK;
	}
	return __builtin_cpu_is("intel");
}

void work_end(void);

asm(".pushsection .text\n"
"	.globl work\n"
"work:	nop; nop; nop; nop; nop; nop\n"
"	sub $8, %rdi\n"
"	jg work\n"
"	ret\n"
"work_end:\n"
"	.popsection");

bool in_work(__u64 ip)
{
	return ip >= (unsigned long)work && ip < (unsigned long)work_end;
}

void sparse_work_end(void);

asm(".pushsection .text\n"
"	.globl sparse_work\n"
"sparse_work:\n"
"	.fill 8192, 1, 0x90\n"
"	dec %rdi\n"
"	jg sparse_work\n"
"	ret\n"
"sparse_work_end:\n"
"	.popsection");

bool in_sparse_work(__u64 ip)
{
	return ip >= (unsigned long)sparse_work && ip < (unsigned long)sparse_work_end;
}

#else

/* With no PMU found, no test gets as far as the others. */
static bool pmu_identify(struct core_pmu *pmu)
{
	return false;
}

void work(long insns)
{
}

bool in_work(__u64 ip)
{
	return false;
}

void sparse_work(long branches)
{
}

bool in_sparse_work(__u64 ip)
{
	return false;
}

#endif

bool pmu_enter(struct core_pmu *pmu, bool small)
{
	*pmu = (struct core_pmu) { .name = small ? "cpu_atom" : "cpu_core" };

	pmu->cpu = read_number(PMU_SYSFS "/%s/cpus", pmu->name);
	if (pmu->cpu < 0 && !small) {
		pmu->name = "cpu";
		pmu->cpu = sched_getcpu();
	}
	pmu->type = pmu_type(pmu->name);
	if (read_number(PMU_SYSFS "/%s/caps/max_precise", pmu->name) < 2 ||
	    !can_open(user_faults_attr(), 0, -1) || pin_to_cpu(0, pmu->cpu) || !pmu_identify(pmu))
		return false;

	/* A task switch between an overflow and a record that trails it loses that sample. */
	if (pmu->late)
		set_priority(0, 1);
	return true;
}

long pmi_count(void)
{
	FILE *file = fopen("/proc/interrupts", "r");
	char *line = NULL, *at, *end;
	long total = -1;
	size_t size;

	while (file && getline(&line, &size, file) > 0) {
		at = line + strspn(line, " ");
		if (strncmp(at, "PMI:", strlen("PMI:")))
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
