// SPDX-License-Identifier: GPL-2.0
/*
 * Find the stretches of a trace during which a CPU was offline.
 *
 * Events that outlive their CPU are parked by its thread cpuhp/N, and woken by
 * the same thread. No switch is seen in between, so that thread seems to have
 * run all along, and whatever else of the CPU was woken to have waited.
 *
 * Any perf can record such a file, so this goes by sched_switch alone. A CPU is
 * taken down under stop_machine(). Hence it is down if another CPU runs its
 * stopper while this one is silent in cpuhp/N. The other CPUs may not be in the
 * trace, so a long silence in that thread counts too.
 */
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "cpu-gaps.h"
#include "evsel.h"
#include "perf.h"
#include "sample.h"

/* Two ticks at the lowest HZ */
#define LONG_SILENCE	(20 * NSEC_PER_MSEC)

static struct cpu_trace {
	/* The times of its samples so far */
	u64		first, last;
	bool		has_switched;
	bool		in_cpuhp;
	unsigned int	nr_gaps;
	struct cpu_gap	*gaps;
} cpus[MAX_NR_CPUS];

/* Of the first sample, and the last switch to a stopper, on any CPU */
static u64 first_time, stop_time;

/* The N of a kernel thread that is named like "ksoftirqd/N" or "kworker/N:1", or -1. */
static int bound_cpu(const char *comm)
{
	const char *slash = strchr(comm, '/');
	unsigned long cpu;
	char *end;

	if (!slash || !isdigit(slash[1]))
		return -1;

	cpu = strtoul(slash + 1, &end, 10);
	return cpu < MAX_NR_CPUS && (!*end || *end == ':') ? (int)cpu : -1;
}

static bool is_thread(const char *comm, const char *prefix, int cpu)
{
	return comm && !strncmp(comm, prefix, strlen(prefix)) && bound_cpu(comm) == cpu;
}

static bool add_gap(struct cpu_trace *trace, u64 start, u64 end)
{
	struct cpu_gap *gaps = realloc(trace->gaps, (trace->nr_gaps + 1) * sizeof(*gaps));

	if (!gaps)
		return false;

	gaps[trace->nr_gaps++] = (struct cpu_gap){ .start = start, .end = end };
	trace->gaps = gaps;
	return true;
}

/* Give it every sample, in order. Returns whether this one shows a new gap of its CPU. */
bool cpu_gaps__sample(struct perf_sample *sample)
{
	struct cpu_trace *trace;
	bool found = false;
	const char *next;

	if (sample->cpu >= MAX_NR_CPUS || sample->time < cpus[sample->cpu].last)
		return false;

	trace = &cpus[sample->cpu];
	if (cpu_gaps__is_down(sample->cpu) ||
	    (trace->in_cpuhp && sample->time - trace->last > LONG_SILENCE))
		found = add_gap(trace, trace->last, sample->time);

	first_time = first_time ?: sample->time;
	trace->first = trace->first ?: sample->time;
	trace->last = sample->time;

	if (!sample->raw_data || !evsel__name_is(sample->evsel, "sched:sched_switch"))
		return found;

	/* It was offline when the trace began. */
	if (!trace->has_switched && first_time < trace->first &&
	    is_thread(perf_sample__strval(sample, "prev_comm"), "cpuhp/", sample->cpu))
		found = add_gap(trace, first_time, trace->first);

	next = perf_sample__strval(sample, "next_comm");
	trace->has_switched = true;
	trace->in_cpuhp = is_thread(next, "cpuhp/", sample->cpu);
	if (is_thread(next, "migration/", sample->cpu))
		stop_time = sample->time;

	return found;
}

void cpu_gaps__exit(void)
{
	for (int cpu = 0; cpu < MAX_NR_CPUS; cpu++)
		free(cpus[cpu].gaps);

	memset(cpus, 0, sizeof(cpus));
	first_time = 0;
	stop_time = 0;
}

/* The latest gap that has ended, or zeros. */
struct cpu_gap cpu_gaps__last(u32 cpu)
{
	if (cpu >= MAX_NR_CPUS || !cpus[cpu].nr_gaps)
		return (struct cpu_gap){};

	return cpus[cpu].gaps[cpus[cpu].nr_gaps - 1];
}

/* Whether @cpu is in a gap that has not ended yet. */
bool cpu_gaps__is_down(u32 cpu)
{
	return cpu < MAX_NR_CPUS && cpus[cpu].in_cpuhp && stop_time > cpus[cpu].last;
}

/* How much of the time between @from and @to lies in gaps of @cpu. */
u64 cpu_gaps__overlap(u32 cpu, u64 from, u64 to)
{
	struct cpu_trace *trace;
	u64 sum = 0;

	if (cpu >= MAX_NR_CPUS || from >= to)
		return 0;

	trace = &cpus[cpu];
	if (cpu_gaps__is_down(cpu) && trace->last < to)
		sum = to - max(from, trace->last);

	for (unsigned int i = trace->nr_gaps; i-- && trace->gaps[i].end > from;) {
		if (trace->gaps[i].start < to)
			sum += min(to, trace->gaps[i].end) - max(from, trace->gaps[i].start);
	}

	return sum;
}

/*
 * A CPU's own threads run on it after the park and before the wake. Returns the
 * time up to which the task @comm may have done so, or 0. What the trace said of
 * its state before then no longer holds.
 */
u64 cpu_gaps__hidden_until(const char *comm)
{
	return comm ? cpu_gaps__last(bound_cpu(comm)).end : 0;
}
