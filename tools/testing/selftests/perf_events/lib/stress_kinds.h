/* SPDX-License-Identifier: GPL-2.0 */
/* The kinds of event that the randomized tests open, and which of them this machine has. */
#ifndef PERF_EVENTS_STRESS_KINDS_H
#define PERF_EVENTS_STRESS_KINDS_H

#include "sources.h"

#define WORKER_NAME	"stress-worker"
#define WAKING_FILTER	"comm == \"" WORKER_NAME "\""

/* These follow enum source. */
enum { MIGRATION = NR_SOURCES, WAKING, INSTRUCTIONS, MSR, DUMMY, NR_KINDS };

extern const char *const kind_name[NR_KINDS];

/* Probes are rare because registering one takes as long as a hundred other operations. */
extern const int kind_weight[NR_KINDS];

extern struct perf_event_attr kind_attr[NR_KINDS];
extern bool have_kind[NR_KINDS], have_precise;

bool is_hardware(int kind);
bool is_probe(int kind);

/* It is sampled with a period, and so can be throttled. Any other is sampled at every hit. */
bool is_continuous(int kind);

/* It counts for a task that is not running. */
bool counts_while_waiting(int kind);

__u64 kind_period(int kind);
struct perf_event_attr new_kind_attr(int kind);

/* A kind is used if CPUs 0 to @nr_cpus - 1 all have it. */
void kinds_find(int nr_cpus);

/*
 * The first and the last event of a kind patch the kernel's code and wait for
 * RCU. These disabled events, on a task that sleeps, save the others that.
 */
void kinds_hold(struct rivals *holders);

#endif /* PERF_EVENTS_STRESS_KINDS_H */
