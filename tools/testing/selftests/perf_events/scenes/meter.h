/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The instruction meter of an emulated PMU, which the kernel knows nothing of.
 * No real CPU has one.
 */
#ifndef PERF_EVENTS_SCENES_METER_H
#define PERF_EVENTS_SCENES_METER_H

#include "../helpers.h"

#ifdef __x86_64__

#include <cpuid.h>

#define METER_SIGNATURE_LEAF	0x40000200
#define METER_IRQS_OFF_LEAF	0x40000206

static inline bool have_meter(void)
{
	unsigned int last, name[3];

	__cpuid_count(METER_SIGNATURE_LEAF, 0, last, name[0], name[1], name[2]);
	return !memcmp(name, "EmulatedPMU1", sizeof(name)) && last >= METER_IRQS_OFF_LEAF;
}

/* The most instructions that @cpu has run with interrupts off since the previous call */
static inline __u64 longest_stretch(int cpu)
{
	unsigned int low, high, ebx, ecx;

	if (!have_meter())
		return 0;
	__cpuid_count(METER_IRQS_OFF_LEAF, cpu, low, ebx, ecx, high);
	return (__u64)high << 32 | low;
}

#else

static inline bool have_meter(void)
{
	return false;
}

static inline __u64 longest_stretch(int cpu)
{
	return 0;
}

#endif

#endif /* PERF_EVENTS_SCENES_METER_H */
