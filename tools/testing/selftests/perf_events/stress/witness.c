// SPDX-License-Identifier: GPL-2.0
#include "../lib/ring.h"
#include "../lib/stress_kinds.h"
#include "../lib/stress_run.h"
#include "machine.h"
#include "witness.h"

#define WITNESS_PAGES	4

enum { BY_TASK, BY_CPU, BY_CGROUP, NR_VIEWS };

static struct {
	struct rivals view[NR_VIEWS];
	struct perf_event_mmap_page *ring[MAX_CPUS];	/* of those BY_CPU */
	long long samples, announced;
	long long fired;
} witnesses;

void fire_witnessed(void)
{
	fire(TRACE);
	__atomic_fetch_add(&witnesses.fired, 1, __ATOMIC_RELAXED);
}

static void witness_add(int view, struct perf_event_attr attr, int pid, int cpu)
{
	struct rivals *set = &witnesses.view[view];
	int fd = perf_open(&attr, pid, cpu, -1, view == BY_CGROUP ? PERF_FLAG_PID_CGROUP : 0);

	if (must(fd, "opening a witness"))
		set->fd[set->nr++] = fd;
}

void witnesses_open(bool on_cpus)
{
	struct perf_event_attr counter = kind_attr[TRACE], inherited, sampler;

	memset(&witnesses, 0, sizeof(witnesses));
	counter.read_format = PERF_FORMAT_LOST;
	counter.dormant = 1;
	inherited = counter;
	inherited.inherit = 1;
	sampler = counter;
	sampler.sample_period = 1;

	witness_add(BY_TASK, inherited, 0, -1);
	for (int cpu = 0; on_cpus && cpu < machine.nr_cpus && !failed(); cpu++) {
		witness_add(BY_CGROUP, counter, machine.top.fd, cpu);
		witness_add(BY_CPU, sampler, -1, cpu);
		witnesses.ring[cpu] = ring_map(witnesses.view[BY_CPU].fd[cpu], WITNESS_PAGES);
		must(witnesses.ring[cpu] ? 0 : -1, "mapping a witness");
	}
}

void witnesses_drain(void)
{
	static struct record record;

	for (int cpu = 0; cpu < MAX_CPUS && witnesses.ring[cpu]; cpu++) {
		while (!failed() && ring_next(witnesses.ring[cpu], &record)) {
			if (record.header.type == PERF_RECORD_SAMPLE)
				witnesses.samples++;
			else if (record.header.type == PERF_RECORD_LOST)
				witnesses.announced += record.word[1];
			else
				fail("a witness has a record of type %u", record.header.type);
		}
	}
}

static long long witnesses_count(struct rivals *set)
{
	long long sum = 0;
	__u64 value[2];

	for (int i = 0; i < set->nr; i++) {
		if (must(read_bytes(set->fd[i], value, sizeof(value)), "reading a witness"))
			sum += value[0];
	}
	return sum;
}

void witnesses_close(void)
{
	static const char *const names[NR_VIEWS] = { "task", "CPU", "cgroup" };

	/* One more sample on each CPU brings out any loss that is yet to be announced. */
	witnesses_drain();
	for (int cpu = machine.nr_cpus - 1; cpu >= 0; cpu--) {
		must(pin_to_cpu(0, cpu), "visiting a CPU");
		fire_witnessed();
	}
	witnesses_drain();

	for (int view = 0; view < NR_VIEWS; view++) {
		long long count = witnesses_count(&witnesses.view[view]);

		if (witnesses.view[view].nr && count != witnesses.fired)
			fail("the %s witnesses counted %lld of %lld hits", names[view], count,
			     witnesses.fired);
		rivals_close(&witnesses.view[view]);
	}
	if (witnesses.ring[0] && witnesses.samples + witnesses.announced != witnesses.fired)
		fail("%lld hits gave %lld samples and %lld announced as lost", witnesses.fired,
		     witnesses.samples, witnesses.announced);
	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		ring_unmap(witnesses.ring[cpu]);
}
