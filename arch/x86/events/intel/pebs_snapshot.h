/* SPDX-License-Identifier: GPL-2.0 */
/*
 * PEBS counter snapshotting: the record's layout, and the calls between
 * pebs_snapshot.c and the rest of the Intel driver.
 */
#ifndef _X86_EVENTS_INTEL_PEBS_SNAPSHOT_H
#define _X86_EVENTS_INTEL_PEBS_SNAPSHOT_H

/* In MSR_PEBS_DATA_CFG: the counters group, and the counters that it holds. */
#define PEBS_DATACFG_COUNTERS		BIT_ULL(4)
#define PEBS_DATACFG_SELECT_GP		GENMASK_ULL(47, 32)
#define PEBS_DATACFG_SELECT_FIXED	GENMASK_ULL(55, 48)

/* The last group of a format 6 record. */
struct pebs_counters {
	u64 present;	/* bits as in MSR_CORE_PERF_GLOBAL_CTRL */
	u32 metrics;	/* never asked for */
	u32 reserved;
	u64 value[];	/* one for each bit of @present, from the lowest */
};

/* The size of the counters group, for a value of MSR_PEBS_DATA_CFG. */
static inline size_t pebs_counters_size(u64 cfg)
{
	if (!(cfg & PEBS_DATACFG_COUNTERS))
		return 0;

	cfg &= PEBS_DATACFG_SELECT_GP | PEBS_DATACFG_SELECT_FIXED;
	return struct_size_t(struct pebs_counters, value, hweight64(cfg));
}

/* Whether @event's count comes from records, and must not be taken past them. */
static inline bool is_pebs_snapshot_member(struct cpu_hw_events *cpuc, struct perf_event *event)
{
	struct pebs_snapshot *snap = &cpuc->snapshot;
	u64 members = snap->members | snap->draining;
	int idx = event->hw.idx;

	return unlikely(members) && idx >= 0 && (members & BIT_ULL(idx)) &&
	       snap->event[idx] == event;
}

bool intel_pebs_snapshot_enabled(struct pmu *pmu);
bool intel_pebs_snapshot_can_batch(struct perf_event *event);
void intel_pebs_snapshot_start(struct perf_event *event);
void intel_pebs_snapshot_stop(struct perf_event *event);
void intel_pebs_snapshot_read(struct perf_event *event);
void intel_pebs_snapshot_drain(struct pt_regs *iregs, struct perf_sample_data *data);
void intel_pebs_snapshot_pause(struct cpu_hw_events *cpuc);
bool intel_pebs_snapshot_postpone_pmi(struct cpu_hw_events *cpuc);
void intel_pebs_snapshot_resend_pmi(struct cpu_hw_events *cpuc);

/* ds.c */
void intel_pmu_pebs_update_cfg(struct cpu_hw_events *cpuc);
void intel_pmu_drain_pebs_icl(struct pt_regs *iregs, struct perf_sample_data *data);
void setup_pebs_adaptive_sample_data(struct perf_event *event, struct pt_regs *iregs,
				     void *__pebs, struct perf_sample_data *data,
				     struct pt_regs *regs);

#endif /* _X86_EVENTS_INTEL_PEBS_SNAPSHOT_H */
