/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CPU_GAPS_H
#define __PERF_CPU_GAPS_H

#include <stdbool.h>
#include <linux/types.h>

struct perf_sample;

/* From the last sample before a CPU went offline to the first after it was back */
struct cpu_gap {
	u64 start, end;
};

bool cpu_gaps__sample(struct perf_sample *sample);
void cpu_gaps__exit(void);

struct cpu_gap cpu_gaps__last(u32 cpu);
bool cpu_gaps__is_down(u32 cpu);
u64 cpu_gaps__overlap(u32 cpu, u64 from, u64 to);
u64 cpu_gaps__hidden_until(const char *comm);

#endif /* __PERF_CPU_GAPS_H */
