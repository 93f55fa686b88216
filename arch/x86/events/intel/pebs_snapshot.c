// SPDX-License-Identifier: GPL-2.0
/*
 * PEBS counter snapshotting: PERF_SAMPLE_READ values taken from the record.
 *
 * A format 6 record can hold the values that chosen counters had at the sampled
 * instruction. The hardware events of a group that has a precise event with
 * PERF_SAMPLE_READ are "members": their counters are chosen, and their counts
 * are advanced record by record, with each sample written in between.
 *
 * One invariant keeps those counts exact and stops them from stepping back:
 *
 *   Every record in the buffer is newer than each member's hw.prev_count.
 *
 * So the buffer is drained, in order, before a member's counter is read or
 * written, and before an event becomes a member or ceases to be one.
 *
 * See Documentation/userspace-api/perf/pebs-snapshot.rst.
 */

#include <linux/bitfield.h>
#include <linux/init.h>
#include <linux/kstrtox.h>
#include <linux/math64.h>

#include <asm/apic.h>
#include <asm/irq_vectors.h>

#include "../perf_event.h"
#include "pebs_snapshot.h"

static bool pebs_snapshot __ro_after_init = true;

static int __init pebs_snapshot_setup(char *str)
{
	if (kstrtobool(str, &pebs_snapshot))
		pr_warn("pebs_snapshot=%s is neither on nor off, ignored\n", str);
	return 1;
}
__setup("pebs_snapshot=", pebs_snapshot_setup);

bool intel_pebs_snapshot_enabled(struct pmu *pmu)
{
	union perf_capabilities cap = hybrid(pmu, intel_cap);

	/* A hypervisor may show its host's format on an older, virtual PMU. */
	return pebs_snapshot && x86_pmu.pebs && x86_pmu.version >= 6 &&
	       cap.pebs_format == 6 && cap.pebs_baseline;
}

/* Remove the lowest counter from @set, and return its index. */
static int take_counter(u64 *set)
{
	int idx = __ffs64(*set);

	*set &= *set - 1;
	return idx;
}

static void assign_counter(u64 *set, int idx, bool value)
{
	__assign_bit(idx, (unsigned long *)set, value);
}

static s64 counter_to_s64(u64 raw)
{
	return sign_extend64(raw, x86_pmu.cntval_bits - 1);
}

/* What the CPU puts in a counter after its record: minus the period, or 0. */
static s64 reload_value(struct cpu_hw_events *cpuc, int idx)
{
	if (idx >= INTEL_PMC_IDX_FIXED)
		idx += MAX_PEBS_EVENTS - INTEL_PMC_IDX_FIXED;

	return counter_to_s64(cpuc->ds->pebs_event_reset[idx]);
}

/* Note that the counter holds @value, and count nothing for it. */
static void set_position(struct perf_event *event, s64 value)
{
	local64_set(&event->hw.prev_count, value);
	if (event->hw.flags & PERF_X86_EVENT_AUTO_RELOAD)
		local64_set(&event->hw.period_left, -value);
}

/* Count what happened up to the moment at which the counter held @raw. */
static void advance(struct cpu_hw_events *cpuc, struct perf_event *event, u64 raw)
{
	struct hw_perf_event *hwc = &event->hw;
	s64 delta = (raw - local64_read(&hwc->prev_count)) & x86_pmu.cntval_mask;

	/* It was reloaded, at least once, for a record that a full buffer lost. */
	if ((hwc->flags & PERF_X86_EVENT_AUTO_RELOAD) && counter_to_s64(delta) < 0)
		delta = max(counter_to_s64(delta) - reload_value(cpuc, hwc->idx), 0LL);

	local64_add(delta, &event->count);
	local64_sub(delta, &hwc->period_left);
	set_position(event, counter_to_s64(raw));
}

/* The part of @slots that a slots or metric event counts. */
static u64 topdown_share(struct perf_event *event, u64 slots, u64 metrics)
{
	if (!is_metric_idx(event->hw.idx))
		return slots;

	metrics >>= BITS_PER_BYTE * (event->hw.idx - INTEL_PMC_IDX_METRIC_BASE);
	return mul_u64_u32_div(slots, metrics & U8_MAX, U8_MAX);
}

/*
 * As advance(), for the slots and metric events in @set.
 *
 * A record can hold MSR_PERF_METRICS too, but whether it then clears that MSR
 * and the slots counter is not known, and the values do not tell. So it is not
 * asked to: @slots is exact, and is split in the proportions that hold now.
 */
static void advance_topdown(struct pebs_snapshot *snap, u64 set, u64 slots)
{
	u64 metrics;

	rdpmcl(INTEL_PMC_FIXED_RDPMC_METRICS, metrics);

	while (set) {
		struct perf_event *event = snap->event[take_counter(&set)];
		struct hw_perf_event *hwc = &event->hw;
		u64 before = topdown_share(event, hwc->saved_slots, hwc->saved_metric);
		u64 now = topdown_share(event, slots, metrics);

		if (now > before)
			local64_add(now - before, &event->count);
		hwc->saved_slots = slots;
		hwc->saved_metric = metrics;
	}
}

/* Bring the topdown events in @set up to now, and start their counters afresh. */
static void settle_topdown(struct pebs_snapshot *snap, u64 set)
{
	u64 slots;

	rdpmcl(INTEL_PMC_FIXED_RDPMC_BASE | 3, slots);
	advance_topdown(snap, set, slots);

	wrmsrl(MSR_CORE_PERF_FIXED_CTR3, 0);
	wrmsrl(MSR_PERF_METRICS, 0);
	while (set) {
		struct perf_event *event = snap->event[take_counter(&set)];

		event->hw.saved_slots = 0;
		event->hw.saved_metric = 0;
		perf_event_update_userpage(event);
	}
}

/*
 * The counter has overflowed, and no record has come of that: the buffer was
 * full, or the record trails the overflow, and a stop or this write cancels it.
 * Have it overflow again at once, so that the sample is late and not lost.
 */
static void retake(struct perf_event *event)
{
	struct hw_perf_event *hwc = &event->hw;

	local64_set(&hwc->period_left, 1);
	x86_perf_event_set_period(event);
	/* The CPU may have needed more than that. */
	local64_set(&hwc->period_left, -local64_read(&hwc->prev_count));
}

/*
 * A PMI does not pause PEBS, so a record that trails is still to come. If it were
 * cancelled, an event that is rarer than the PMIs would never have one.
 */
static bool may_have_lost_records(struct cpu_hw_events *cpuc)
{
	return cpuc->pebs_paused ||
	       cpuc->ds->pebs_index + cpuc->pebs_record_size > cpuc->ds->pebs_absolute_maximum;
}

/*
 * With every record applied, bring the members in @set up to now. Afterwards
 * each precise one has a record due or a counter that will overflow again, even
 * if it was stopped during the drain. Those in @recorded have had a record.
 */
static void settle(struct cpu_hw_events *cpuc, u64 set, u64 recorded)
{
	struct pebs_snapshot *snap = &cpuc->snapshot;

	if (set & snap->topdown)
		settle_topdown(snap, snap->draining & snap->topdown);

	set &= ~snap->topdown;
	while (set) {
		int idx = take_counter(&set);
		struct perf_event *event = snap->event[idx];
		u64 raw;

		rdpmcl(event->hw.event_base_rdpmc, raw);
		advance(cpuc, event, raw);
		if (!event->attr.precise_ip)
			continue;

		if (counter_to_s64(raw) < 0)
			perf_event_update_userpage(event);
		else if ((recorded & BIT_ULL(idx)) && !reload_value(cpuc, idx))
			x86_perf_event_set_period(event);
		else if (may_have_lost_records(cpuc))
			retake(event);
	}
}

/* Whether PERF_SAMPLE_READ leaves @event fit for large PEBS, whatever its group. */
bool intel_pebs_snapshot_can_batch(struct perf_event *event)
{
	const u64 times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

	return intel_pebs_snapshot_enabled(event->pmu) && !event->attr.aux_output &&
	       !(event->attr.read_format & times);
}

/* Whether @event's group needs its samples taken at once, as they are without snapshots. */
static bool needs_prompt_pmi(struct perf_event *event)
{
	struct perf_event *sibling, *leader = event->group_leader;

	if (!event->attr.precise_ip || !(event->attr.sample_type & PERF_SAMPLE_READ))
		return false;

	/* A record has no other PMU's counts, and no metrics. */
	if (!is_x86_event(leader) || is_topdown_count(leader))
		return true;

	for_each_sibling_event(sibling, leader) {
		if (!is_x86_event(sibling))
			return true;
	}
	return false;
}

/* Interrupt after each record, for as long as the member on counter @idx runs. */
static void stop_batching(struct cpu_hw_events *cpuc, int idx)
{
	assign_counter(&cpuc->snapshot.prompt, idx, true);
	cpuc->ds->pebs_interrupt_threshold = cpuc->ds->pebs_buffer_base + cpuc->pebs_record_size;
}

enum sample_outcome {
	SAMPLE_DONE,
	SAMPLE_UNACCOUNTED,	/* its interrupt counts once, after the last record */
	SAMPLE_WAS_LAST,	/* the event is throttled, or has reached its limit */
};

/* Write @event's sample for @record. */
static enum sample_outcome
output_sample(struct cpu_hw_events *cpuc, struct perf_event *event, void *record,
	      struct pt_regs *iregs, struct perf_sample_data *data)
{
	static struct pt_regs no_regs;
	bool watched = overflow_is_watched(event);
	struct x86_perf_regs regs;

	setup_pebs_adaptive_sample_data(event, iregs ?: &no_regs, record, data, &regs.regs);

	/*
	 * A group that may be batched has no count but those in the record. Of
	 * an event that has been stopped during this drain, that is not known.
	 */
	if (cpuc->snapshot.members & ~cpuc->snapshot.prompt & BIT_ULL(event->hw.idx))
		data->sample_flags |= PERF_SAMPLE_READ;

	if (!iregs || !watched) {
		intel_pmu_pebs_output(event, data, &regs.regs);
		return iregs ? SAMPLE_UNACCOUNTED : SAMPLE_DONE;
	}

	if (!intel_pmu_pebs_overflow(event, data, &regs.regs))
		return SAMPLE_DONE;

	x86_pmu_stop(event, 0);
	return SAMPLE_WAS_LAST;
}

/* Advance every member to the moment of @record. */
static void apply_counters(struct cpu_hw_events *cpuc, struct pebs_basic *record)
{
	size_t size = pebs_counters_size(cpuc->active_pebs_data_cfg);
	struct pebs_counters *counters = (void *)record + cpuc->pebs_record_size - size;
	struct pebs_snapshot *snap = &cpuc->snapshot;
	u64 present, *value = counters->value;

	if (!size)
		return;

	if (WARN_ONCE(record->format_size != cpuc->pebs_record_size ||
		      struct_size(counters, value, hweight64(counters->present)) != size,
		      "PEBS record of size %u has counters %llx, config %llx\n",
		      (unsigned int)record->format_size, counters->present,
		      cpuc->active_pebs_data_cfg))
		return;

	for (present = counters->present; present; value++) {
		int idx = take_counter(&present);

		if (!(snap->draining & BIT_ULL(idx)))
			continue;

		if (snap->topdown & BIT_ULL(idx))
			advance_topdown(snap, snap->draining & snap->topdown, *value);
		else
			advance(cpuc, snap->event[idx], *value);
	}
}

/* Apply the records in buffer order, and write the members' samples. Returns who had any. */
static u64 apply_records(struct cpu_hw_events *cpuc, struct pt_regs *iregs,
			 struct perf_sample_data *data)
{
	void *at = (void *)(unsigned long)cpuc->ds->pebs_buffer_base;
	void *top = (void *)(unsigned long)cpuc->ds->pebs_index;
	struct pebs_snapshot *snap = &cpuc->snapshot;
	u64 precise = snap->draining & cpuc->pebs_enabled, recorded = 0;
	u64 unaccounted = 0, silent = 0;

	for (; at < top; at += cpuc->pebs_record_size) {
		struct pebs_basic *record = at;
		u64 triggers = record->applicable_counters & precise;

		apply_counters(cpuc, record);
		recorded |= triggers;

		while (triggers) {
			int idx = take_counter(&triggers);
			enum sample_outcome outcome;

			/* The record has the counter as it was before its reload. */
			set_position(snap->event[idx], reload_value(cpuc, idx));
			if (silent & BIT_ULL(idx))
				continue;

			outcome = output_sample(cpuc, snap->event[idx], record, iregs, data);
			if (outcome == SAMPLE_UNACCOUNTED)
				unaccounted |= BIT_ULL(idx);
			else if (outcome == SAMPLE_WAS_LAST)
				silent |= BIT_ULL(idx);
		}
	}

	while (unaccounted) {
		struct perf_event *event = snap->event[take_counter(&unaccounted)];

		if (!(event->hw.state & PERF_HES_STOPPED) && perf_event_account_interrupt(event))
			x86_pmu_stop(event, 0);
	}

	return recorded;
}

static bool buffer_is_empty(struct cpu_hw_events *cpuc)
{
	return cpuc->ds->pebs_index == cpuc->ds->pebs_buffer_base;
}

/*
 * Afterwards the buffer is empty, and the members in @refresh are up to date,
 * as are all of them if there was a record. @iregs is NULL outside the PMI.
 *
 * Writing a sample reads the group, and may throttle it, and both lead back
 * here. While snap->draining is set they leave counts and counters alone, and
 * it still names the members that have been stopped meanwhile.
 */
static void drain(struct cpu_hw_events *cpuc, u64 refresh, struct pt_regs *iregs,
		  struct perf_sample_data *data)
{
	struct pebs_snapshot *snap = &cpuc->snapshot;
	u64 recorded = 0;

	WARN_ON_ONCE(cpuc->enabled);
	if (snap->draining)
		return;

	snap->draining = snap->members;

	if (!buffer_is_empty(cpuc)) {
		recorded = apply_records(cpuc, iregs, data);
		refresh = snap->draining;
	}
	settle(cpuc, refresh & snap->draining, recorded);

	/* This takes the other events' samples, and rewinds the buffer. */
	intel_pmu_drain_pebs_icl(iregs, data);

	snap->draining = 0;
}

/* x86_pmu::drain_pebs() for adaptive PEBS. */
void intel_pebs_snapshot_drain(struct pt_regs *iregs, struct perf_sample_data *data)
{
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);
	struct pebs_snapshot *snap = &cpuc->snapshot;

	if (snap->members | snap->draining)
		drain(cpuc, snap->members, iregs, data);
	else
		intel_pmu_drain_pebs_icl(iregs, data);
}

/*
 * Pausing PEBS cancels a record that trails its overflow. Unless a drain follows,
 * that counter would never overflow again, and no PMI would come to restart it.
 */
void intel_pebs_snapshot_pause(struct cpu_hw_events *cpuc)
{
	u64 raw, precise = cpuc->snapshot.members & cpuc->pebs_enabled;

	while (precise) {
		rdpmcl(cpuc->snapshot.event[take_counter(&precise)]->hw.event_base_rdpmc, raw);
		if (counter_to_s64(raw) >= 0) {
			intel_pmu_drain_pebs_buffer();
			return;
		}
	}
}

/*
 * A PMI that was on its way when the PMU was disabled can arrive in the middle
 * of a drain, when it can neither read a member nor wait, or of a member's stop,
 * when it must not throttle it. Returns true if this NMI is such a PMI. It then
 * keeps its status bits, and gets a little more skid.
 */
bool intel_pebs_snapshot_postpone_pmi(struct cpu_hw_events *cpuc)
{
	u64 status;

	if (cpuc->enabled)
		return false;

	rdmsrl(MSR_CORE_PERF_GLOBAL_STATUS, status);
	if (!status)
		return false;

	cpuc->snapshot.pmi_postponed = true;
	apic_write(APIC_LVTPC, APIC_DM_NMI);
	return true;
}

/* The PMU is being enabled, so a PMI is safe again. */
void intel_pebs_snapshot_resend_pmi(struct cpu_hw_events *cpuc)
{
	struct pebs_snapshot *snap = &cpuc->snapshot;
	u64 status;

	snap->in_use = snap->members;
	if (!snap->pmi_postponed)
		return;

	snap->pmi_postponed = false;
	rdmsrl(MSR_CORE_PERF_GLOBAL_STATUS, status);
#ifdef CONFIG_X86_LOCAL_APIC
	if (status)
		__apic_send_IPI(smp_processor_id(), NMI_VECTOR);
#endif
}

/* The bit of MSR_PEBS_DATA_CFG that puts counter @idx in a record, if any does. */
static u64 select_counter(int idx)
{
	if (is_metric_idx(idx))
		idx = INTEL_PMC_IDX_FIXED_SLOTS;

	if (idx < INTEL_PMC_IDX_FIXED)
		return FIELD_PREP(PEBS_DATACFG_SELECT_GP, BIT_ULL(idx));
	return FIELD_PREP(PEBS_DATACFG_SELECT_FIXED, BIT_ULL(idx - INTEL_PMC_IDX_FIXED));
}

/*
 * What MSR_PEBS_DATA_CFG needs for @event's group, or 0 if it takes no
 * snapshots. This goes by the events on the PMU and not by flags set at open,
 * so the order in which a group was built or taken apart does not matter.
 */
static u64 group_cfg(struct cpu_hw_events *cpuc, struct perf_event *event)
{
	bool wanted = false;
	u64 cfg = 0;

	for (int i = 0; i < cpuc->n_events; i++) {
		struct perf_event *other = cpuc->event_list[i];

		if (other->group_leader != event->group_leader)
			continue;

		cfg |= select_counter(cpuc->assign[i]);
		if (other->attr.precise_ip && (other->attr.sample_type & PERF_SAMPLE_READ))
			wanted = true;

		/* Members outlast their sampler, and a group is never split. */
		if (is_pebs_snapshot_member(cpuc, other))
			wanted = true;
	}
	return wanted ? cfg | PEBS_DATACFG_COUNTERS : 0;
}

/*
 * @event has a programmed counter, and is about to be enabled. If its group
 * takes snapshots it becomes a member, and every later record has its counter.
 */
void intel_pebs_snapshot_start(struct perf_event *event)
{
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);
	struct pebs_snapshot *snap = &cpuc->snapshot;
	int enabled, idx = event->hw.idx;
	u64 cfg;

	if (!intel_pebs_snapshot_enabled(event->pmu) || cpuc->n_pebs_via_pt ||
	    !x86_pmu.pebs_active || !select_counter(idx))
		return;

	cfg = group_cfg(cpuc, event);
	if (!cfg)
		return;

	enabled = __intel_pmu_quiesce();
	WRITE_ONCE(snap->in_use, true);
	barrier();

	/* Older records have what the counter's last owner left in it. */
	if (!buffer_is_empty(cpuc))
		intel_pmu_drain_pebs_buffer();

	/* As with the other groups, the record shrinks only when PEBS falls idle. */
	if (cfg & ~cpuc->pebs_data_cfg)
		cpuc->pebs_data_cfg |= cfg | PEBS_UPDATE_DS_SW;
	intel_pmu_pebs_update_cfg(cpuc);

	snap->event[idx] = event;
	assign_counter(&snap->topdown, idx, is_topdown_count(event));
	assign_counter(&snap->members, idx, true);

	if (needs_prompt_pmi(event))
		stop_batching(cpuc, idx);

	__intel_pmu_resume(enabled);
}

/*
 * Afterwards @event is no member, its count is current or will be when the
 * drain in progress ends, and no record has a claim on its counter. The caller
 * keeps the PMU disabled until it has disabled the event.
 */
void intel_pebs_snapshot_stop(struct perf_event *event)
{
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);
	struct pebs_snapshot *snap = &cpuc->snapshot;
	struct perf_sample_data data;
	int idx = event->hw.idx;

	/* Even in a PMI, a stop cancels a record that is due. */
	cpuc->pebs_paused = true;
	drain(cpuc, BIT_ULL(idx), NULL, &data);

	assign_counter(&snap->members, idx, false);
	if (snap->prompt & BIT_ULL(idx)) {
		assign_counter(&snap->prompt, idx, false);
		cpuc->pebs_data_cfg |= PEBS_UPDATE_DS_SW;
		if (!snap->draining)
			intel_pmu_pebs_update_cfg(cpuc);
	}
}

/* pmu::read() of a member. During a drain, its count is that of the record in hand. */
void intel_pebs_snapshot_read(struct perf_event *event)
{
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);
	struct perf_event *leader = event->group_leader;
	int enabled;

	if (cpuc->snapshot.draining)
		return;

	/* A group read starts with the leader, which brought all members up to date. */
	if ((cpuc->txn_flags & PERF_PMU_TXN_READ) && event != leader &&
	    is_x86_event(leader) && is_pebs_snapshot_member(cpuc, leader))
		return;

	enabled = __intel_pmu_quiesce();
	intel_pmu_drain_pebs_buffer();
	__intel_pmu_resume(enabled);
}
