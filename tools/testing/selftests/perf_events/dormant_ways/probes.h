/* SPDX-License-Identifier: GPL-2.0 */
/* One of every kind of per-CPU event, and a check that each still works. */
#ifndef PERF_EVENTS_PROBES_H
#define PERF_EVENTS_PROBES_H

#include "../lib/bpf_reader.h"
#include "../lib/cgroup.h"

#define MAX_KINDS	12

/* No counter gets this far in a test, but one that has lost its register does. */
#define JUMP		0x10000000000LL

struct probe {
	int cpu;
	bool bit;			/* attr.dormant; without it, only the sysctl applies */
	struct cgroup *cgroup;		/* the caller's, or all zeroes */

	bool opened;
	int fd;
	struct perf_event_mmap_page *ring;
	struct bpf_reader bpf;		/* or, in its program, what writes to the ring */
	long long seen;			/* its value after the latest check */
};

/* Every kind that the machine has, on one CPU. The first is a tracepoint. */
struct probes {
	int cpu;
	struct probe probe[MAX_KINDS];
};

/* It names no PMU, and the kernel finds the one that the CPU has. */
struct perf_event_attr user_cycles_attr(__u64 period);

/* The name of a kind that the machine lacks, or NULL */
const char *missing_kind(struct cgroup *cgroup);

/* False, with a message, if a kind that the machine has does not open on @cpu */
bool probes_open(struct probes *probes, int cpu, bool bit, struct cgroup *cgroup);
/* False, with a message, unless every kind counts known work if @alive, and none if not */
bool probes_check(struct probes *probes, bool alive);

#endif /* PERF_EVENTS_PROBES_H */
