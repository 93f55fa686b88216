/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of PEBS counter snapshots share. A failure ends the test. */
#ifndef PERF_EVENTS_PEBS_SNAPSHOT_H
#define PERF_EVENTS_PEBS_SNAPSHOT_H

#include "pebs_check.h"

/* The members of the usual group */
enum { SAMPLER, TWIN, CLOCK };

/* On the kernel's command line */
bool snapshots_turned_off(void);
/* What the kernel says in caps/pebs_snapshot, or -1 */
long snapshot_capability(const struct core_pmu *pmu);
/* The emulated PMU says for itself what the kernel should make of it. */
bool should_snapshot(const struct core_pmu *pmu);

/* A sampler of instructions, with siblings that count instructions and cycles */
void add_usual(struct group *g, struct perf_event_attr sampler);
/* In each sample, and in @total, the siblings agree with the sampler. */
void check_siblings(struct group *g, const struct sample *total);
/* That, and the samples are PERIOD apart. */
void check_usual(struct group *g, const struct sample *total);

/* The successor gets the counters that a group has left, and must count only its own. */
void run_successor(struct group *next, __u64 config, unsigned int ratio);
/* Wait for @child, which has to succeed. */
void reap(pid_t child);

#endif /* PERF_EVENTS_PEBS_SNAPSHOT_H */
