// SPDX-License-Identifier: GPL-2.0
/*
 * Throttle a group as one. Part of core.c, which includes it.
 *
 * When a member overflows too often, every member is held until the next tick,
 * or until the group is scheduled in again. All of it happens on the CPU that
 * the group is active on, with interrupts off.
 *
 * The throttle may come from an NMI, which cannot cancel a timer, so software
 * events are not stopped: they look at perf_event::held. That mark is on each
 * member and not on the leader, so it stays right when the group breaks up.
 */

static bool is_clock_event(struct perf_event *event)
{
	return event->pmu == &perf_cpu_clock || event->pmu == &perf_task_clock;
}

/*
 * Only the drivers of sampling core PMUs expect a stop from an overflow, and a
 * pmu::del after it. The counters of any other run on.
 */
static bool perf_event_can_stop(struct perf_event *event)
{
	struct pmu *pmu = event->pmu;

	return pmu->task_ctx_nr == perf_hw_context &&
	       !(pmu->capabilities & PERF_PMU_CAP_NO_INTERRUPT) &&
	       !(event->hw.state & PERF_HES_STOPPED);
}

/* After this @member does not count, or its driver is about to stop it. */
static void perf_event_hold(struct perf_event *member, bool overflowed)
{
	u8 held = PERF_HELD;

	if (member->state != PERF_EVENT_STATE_ACTIVE || member->held)
		return;

	if (is_clock_event(member)) {
		member->pmu->read(member);
	} else if (!overflowed && perf_event_can_stop(member)) {
		/*
		 * Some drivers reprogram a counter at any start, so bring the
		 * count up to date. Not on x86, where the counter keeps its
		 * value and PEBS may yet have older ones to report.
		 */
		member->pmu->stop(member, IS_ENABLED(CONFIG_X86) ? 0 : PERF_EF_UPDATE);
		held = PERF_HELD_STOPPED;
	}

	WRITE_ONCE(member->held, held);
}

/*
 * Whoever reprograms an event disables its PMU first. If an overflow finds one
 * of the group's PMUs disabled, it may have interrupted a pmu::add or pmu::del.
 * And a software event in NMI context may be inside the PMU's own handler.
 */
static bool perf_group_can_hold(struct perf_event *event)
{
	struct perf_event *member, *leader = event->group_leader;

	if (is_software_event(event) && in_nmi())
		return false;

	for (member = leader; member; member = next_group_member(member, leader)) {
		if (!perf_pmu_enabled(member->pmu))
			return false;
	}

	return perf_pmu_enabled(leader->pmu_ctx->pmu);
}

/*
 * @event has overflowed too often: hold its group. Returns false if the
 * throttle has to wait for the next overflow. That is no option for a software
 * event, whose overflows can come in a loop that only the throttle ends.
 *
 * A discrete software event that is throttled alone has no other count to
 * agree with, so it loses only its samples.
 */
static bool perf_group_throttle(struct perf_event *event)
{
	struct perf_event *member, *leader = event->group_leader;
	bool grouped = leader->nr_siblings && event->state == PERF_EVENT_STATE_ACTIVE;
	bool software = is_software_event(event);

	if (!grouped || !perf_group_can_hold(event)) {
		if (is_clock_event(event))
			perf_event_hold(event, true);
		return !grouped || software;
	}

	/* A hardware overflow comes from the handler, which has done this. */
	if (software)
		perf_pmu_disable(leader->pmu_ctx->pmu);

	perf_event_hold(event, true);
	for (member = leader; member; member = next_group_member(member, leader))
		perf_event_hold(member, false);

	if (software)
		perf_pmu_enable(leader->pmu_ctx->pmu);

	return true;
}

/* Leave the time for which a clock was held out of its count and its period. */
static void perf_clock_skip_held(struct perf_event *event)
{
	struct hw_perf_event *hwc = &event->hw;
	u64 skipped, now = perf_clock();

	if (event->pmu == &perf_task_clock)
		now += event->ctx->time - event->ctx->timestamp;

	skipped = now - local64_xchg(&hwc->prev_count, now);

	if (is_sampling_event(event))
		hrtimer_start(&hwc->hrtimer,
			      ktime_add_ns(hrtimer_get_expires(&hwc->hrtimer), skipped),
			      HRTIMER_MODE_ABS_PINNED_HARD);
}

/*
 * After this @event is neither throttled nor held. The caller does it for the
 * whole group, with the group's PMU disabled so that all start together.
 */
static void perf_event_unthrottle(struct perf_event *event)
{
	bool throttled = event->hw.interrupts == MAX_INTERRUPTS;
	u8 held = event->held;

	lockdep_assert_held(&event->ctx->lock);

	if (event->state < PERF_EVENT_STATE_INACTIVE || (!throttled && !held))
		return;

	if (throttled) {
		event->hw.interrupts = 0;
		perf_log_throttle(event, 1);
	}

	if (is_clock_event(event))
		perf_clock_skip_held(event);
	else if (throttled || held == PERF_HELD_STOPPED)
		event->pmu->start(event, 0);

	WRITE_ONCE(event->held, 0);
}
