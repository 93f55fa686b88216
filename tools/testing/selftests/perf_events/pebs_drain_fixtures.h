/* SPDX-License-Identifier: GPL-2.0 */
/* Each kind of precise event, with each way to drain its records ahead of the PMI. */
#ifndef PERF_EVENTS_PEBS_DRAIN_FIXTURES_H
#define PERF_EVENTS_PEBS_DRAIN_FIXTURES_H

#include "../kselftest_harness.h"
#include "lib/bpf_reader.h"
#include "lib/pebs_group.h"

enum kind {
	PLAIN,		/* may be batched */
	GROUP_READ,	/* takes snapshots, where there are any */
	NO_RELOAD,	/* the driver starts each period */
};

enum drainer { READ, BPF_READ, DISABLE, SLEEP };

FIXTURE(drain) {
	struct core_pmu pmu;
	struct group g;
	struct bpf_reader reader;	/* loaded only for BPF_READ */
};

FIXTURE_VARIANT(drain) {
	enum kind kind;
	enum drainer drainer;
};

FIXTURE_VARIANT_ADD(drain, plain_read) { PLAIN, READ };
FIXTURE_VARIANT_ADD(drain, plain_bpf_read) { PLAIN, BPF_READ };
FIXTURE_VARIANT_ADD(drain, plain_disable) { PLAIN, DISABLE };
FIXTURE_VARIANT_ADD(drain, plain_sleep) { PLAIN, SLEEP };
FIXTURE_VARIANT_ADD(drain, group_read) { GROUP_READ, READ };
FIXTURE_VARIANT_ADD(drain, group_bpf_read) { GROUP_READ, BPF_READ };
FIXTURE_VARIANT_ADD(drain, group_disable) { GROUP_READ, DISABLE };
FIXTURE_VARIANT_ADD(drain, group_sleep) { GROUP_READ, SLEEP };
FIXTURE_VARIANT_ADD(drain, no_reload_disable) { NO_RELOAD, DISABLE };
FIXTURE_VARIANT_ADD(drain, no_reload_sleep) { NO_RELOAD, SLEEP };

FIXTURE_SETUP(drain)
{
	if (!pmu_enter(&self->pmu, false))
		SKIP(return, "no PMU with PEBS");
	if (geteuid() || !have_bpf())
		SKIP(return, "needs root and BPF");
	group_init(&self->g, &self->pmu);
	if (variant->drainer == BPF_READ)
		ASSERT_EQ(0, bpf_reader_load(&self->reader, BPF_PROG_TYPE_RAW_TRACEPOINT));
}

FIXTURE_TEARDOWN(drain)
{
}

FIXTURE(pending) {
	struct core_pmu pmu;
	struct group g;
};

FIXTURE_VARIANT(pending) { enum kind kind; };
FIXTURE_VARIANT_ADD(pending, plain) { PLAIN };
FIXTURE_VARIANT_ADD(pending, group) { GROUP_READ };

FIXTURE_SETUP(pending)
{
	if (!pmu_enter(&self->pmu, false))
		SKIP(return, "no PMU with PEBS");
	if (geteuid() || !have_bpf())
		SKIP(return, "needs root and BPF");
	group_init(&self->g, &self->pmu);
}

FIXTURE_TEARDOWN(pending)
{
}

static inline struct perf_event_attr sampler(struct group *g, enum kind kind)
{
	struct perf_event_attr attr = precise(g, INSTRUCTIONS, PERIOD);

	if (kind != GROUP_READ)
		attr.sample_type &= ~PERF_SAMPLE_READ;
	attr.wakeup_events = kind == NO_RELOAD;
	return attr;
}

/* Give the leader a program that reads it, counts its own runs, and drops the sample. */
static inline void attach_dropper(struct group *g, struct bpf_reader *dropper)
{
	require(!bpf_reader_load(dropper, BPF_PROG_TYPE_PERF_EVENT), "loading a program: %m");
	require(!bpf_reader_set(dropper, g->fd[0]), "giving a program its event: %m");
	group_ioctl(g, 0, PERF_EVENT_IOC_SET_BPF, dropper->program);
}

static inline long runs_of(struct bpf_reader *dropper)
{
	struct bpf_result result;

	return bpf_reader_result(dropper, &result) ? -1 : (long)result.runs;
}

static inline int new_samples(struct group *g)
{
	return ring_count(g->ring, PERF_RECORD_SAMPLE);
}

/* @attr leads, and a sibling counts the same event. */
static inline void open_pair(struct group *g, struct bpf_reader *reader,
			     struct perf_event_attr attr)
{
	group_add(g, attr);
	group_add(g, counting(g, INSTRUCTIONS));
	if (reader->program)
		require(!bpf_reader_set(reader, g->fd[0]), "giving a program its event: %m");
}

#endif /* PERF_EVENTS_PEBS_DRAIN_FIXTURES_H */
