// SPDX-License-Identifier: GPL-2.0
#include "../lib/hardware.h"
#include "meter.h"

#define METER_IRQS_OFF_LEAF	0x40000206

bool have_meter(void)
{
	return have_emulated_pmu(METER_IRQS_OFF_LEAF);
}

__u64 longest_stretch(int cpu)
{
#ifdef __x86_64__
	unsigned int low, high, ebx, ecx;

	if (have_meter()) {
		__cpuid_count(METER_IRQS_OFF_LEAF, cpu, low, ebx, ecx, high);
		return (__u64)high << 32 | low;
	}
#endif
	return 0;
}
