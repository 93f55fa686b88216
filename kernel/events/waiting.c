// SPDX-License-Identifier: GPL-2.0
/*
 * Count what is done on behalf of a task that is not running here. Part of
 * core.c, which includes it.
 *
 * The task's events are INACTIVE, and that does not say why. They are to count
 * if it is only because the task is switched out, and not if their group would
 * be off anyway.
 */

/*
 * Whether the enabled, INACTIVE group of @leader is on. A group that left the
 * PMU together with its context is as it was then. Any other was not on the
 * PMU when the task stopped, which only a software group can do without.
 */
static bool perf_group_is_on(struct perf_event *leader)
{
	struct perf_event_context *ctx = leader->ctx;

	lockdep_assert_held(&ctx->lock);

	if (!ctx->is_active && leader->left_at == ctx->nr_stops)
		return !leader->left_held;

	return leader->group_caps & PERF_EV_CAP_SOFTWARE;
}

static bool is_migration_event(struct perf_event *event)
{
	return event->pmu == &perf_swevent && event->attr.config == PERF_COUNT_SW_CPU_MIGRATIONS;
}

static bool counts_while_waiting(struct perf_event *event)
{
	if (event->cpu == -1)
		return is_migration_event(event);

	return event->attr.type == PERF_TYPE_TRACEPOINT;
}

/* @event joins a group as a sibling. */
static void perf_group_gate_attach(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader;

	if (!event->ctx->task)
		return;

	if (counts_while_waiting(event) || counts_while_waiting(leader))
		event->ctx->has_gated_group = true;

	/* That the group fitted without a new member no longer says anything. */
	if (!is_software_event(event) && !event->parent)
		leader->left_at = 0;
}

static void perf_group_gates_copy(struct list_head *active, struct perf_event_context *to)
{
	struct perf_event *leader, *twin;

	list_for_each_entry(leader, active, active_list) {
		/* Clones keep their groups in no common order. */
		perf_event_groups_for_cpu_pmu(twin, get_event_groups(leader, to),
					      leader->cpu, leader->pmu_ctx->pmu) {
			if (perf_event_origin(twin) == perf_event_origin(leader)) {
				twin->left_at = to->nr_stops;
				twin->left_held = READ_ONCE(leader->held);
				break;
			}
		}
	}
}

/*
 * Two tasks have swapped equivalent contexts in place of a switch: @running
 * stays on the PMU, and the task that stops takes @stopped. After this,
 * @stopped looks as if it had been on the PMU and had just left it.
 */
static void perf_group_gates_swap(struct perf_event_context *running,
				  struct perf_event_context *stopped)
{
	struct perf_event_pmu_context *epc;

	running->nr_stops++;
	stopped->nr_stops++;

	if (!running->has_gated_group)
		return;

	list_for_each_entry(epc, &running->pmu_ctx_list, pmu_ctx_entry) {
		perf_group_gates_copy(&epc->pinned_active, stopped);
		perf_group_gates_copy(&epc->flexible_active, stopped);
	}
}

typedef void (*waiting_f)(struct perf_event *event, void *data);

static __always_inline void
visit_waiting_groups(struct perf_event_groups *groups, int cpu, struct pmu *pmu,
		     waiting_f func, void *data)
{
	struct perf_event *leader, *event;

	perf_event_groups_for_cpu_pmu(leader, groups, cpu, pmu) {
		if (leader->state != PERF_EVENT_STATE_INACTIVE)
			continue;

		for (event = leader; event; event = next_group_member(event, leader)) {
			if (event->state == PERF_EVENT_STATE_INACTIVE)
				func(event, data);
		}
	}
}

/* Call @func for each enabled event on @cpu whose group is enabled and INACTIVE. */
static __always_inline void
visit_waiting(struct perf_event_context *ctx, int cpu, waiting_f func, void *data)
{
	struct perf_event_pmu_context *epc;

	list_for_each_entry(epc, &ctx->pmu_ctx_list, pmu_ctx_entry) {
		visit_waiting_groups(&ctx->pinned_groups, cpu, epc->pmu, func, data);
		visit_waiting_groups(&ctx->flexible_groups, cpu, epc->pmu, func, data);
	}
}

/*
 * Lock the context that @task has now, if it has one. Unlike
 * perf_lock_task_context() this takes no reference, since the scheduler's locks
 * are held and the last one could not be dropped. The caller is in RCU.
 */
static struct perf_event_context *perf_lock_waiting_context(struct task_struct *task)
{
	struct perf_event_context *ctx;

	lockdep_assert_irqs_disabled();

	while ((ctx = rcu_dereference_raw(task->perf_event_ctxp))) {
		raw_spin_lock(&ctx->lock);
		if (ctx == READ_ONCE(task->perf_event_ctxp))
			break;
		raw_spin_unlock(&ctx->lock);
	}

	return ctx;
}

/*
 * An event that follows its task counts a migration at once. One that is bound
 * to a CPU counts the task's arrival there, and a sample needs the task's own
 * context, so those are left to perf_migration_arrive().
 */
static void perf_migration_depart(struct perf_event *event, void *unused)
{
	struct perf_event_context *ctx = event->ctx;

	if (!is_migration_event(event) || event->attr.exclude_kernel)
		return;

	/* The migrations of one wait are one. */
	if (event->migrated_at == ctx->nr_stops)
		return;

	if (event->cpu == -1) {
		if (!perf_group_is_on(event->group_leader))
			return;
		local64_inc(&event->count);
	}

	event->migrated_at = ctx->nr_stops;
	if (event->cpu != -1 || is_sampling_event(event))
		ctx->counts_arrivals = true;
}

/* The scheduler moves @task, which is not running, to @cpu. */
void __perf_event_task_migrate(struct task_struct *task, int cpu)
{
	struct perf_event_context *ctx;

	task->sched_migrated = 1;

	guard(rcu)();

	ctx = perf_lock_waiting_context(task);
	if (!ctx)
		return;

	visit_waiting(ctx, -1, perf_migration_depart, NULL);
	visit_waiting(ctx, cpu, perf_migration_depart, NULL);
	raw_spin_unlock(&ctx->lock);
}

/* The current task runs for the first time since a migration; @event is ACTIVE. */
static void perf_migration_arrive(struct perf_event *event, struct perf_sample_data *data,
				  struct pt_regs *regs)
{
	lockdep_assert_irqs_disabled();

	if (event->ctx->task && event->migrated_at != event->ctx->nr_stops)
		return;

	if (event->cpu != -1)
		perf_swevent_event(event, 1, data, regs);
	else if (is_sampling_event(event))
		perf_swevent_sample(event, 1, data, regs);
}

#ifdef CONFIG_EVENT_TRACING

struct tp_hit {
	u64			count;
	struct pt_regs		*regs;
	struct perf_raw_record	*raw;
};

/*
 * The stacks and registers at hand are those of the current task, which the
 * event's owner may have no right to. Record them as absent.
 */
static void perf_sample_omit_current(struct perf_sample_data *data, struct perf_event *event,
				     struct pt_regs *regs)
{
	const u64 omitted = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR;
	const struct perf_regs none = { .abi = PERF_SAMPLE_REGS_ABI_NONE };

	data->callchain = &__empty_callchain;
	data->regs_intr = none;
	/* Without these there is no user stack either. */
	data->regs_user = none;

	/* Each of the three still takes a word, to say that it is empty. */
	data->dyn_size += hweight64(event->attr.sample_type & omitted) * sizeof(u64);
	data->sample_flags |= omitted;

	/* The tracepoint's, and not that of a guest which the current task runs */
	data->ip = instruction_pointer(regs);
	data->sample_flags |= PERF_SAMPLE_IP;
}

/*
 * perf_swevent_event() samples only ACTIVE events, because an event that has
 * left the PMU may be freed, and nothing would finish what an overflow starts.
 * Here ctx->lock keeps the event in its context, and this function does for
 * the INACTIVE event what pmu::add, the tick and the irq_work would.
 */
static void perf_tp_sample_waiting(struct perf_event *event, struct tp_hit *hit)
{
	struct hw_perf_event *hwc = &event->hw;
	struct perf_sample_data data;

	__this_cpu_write(perf_waiting_event, event);

	hwc->last_period = hwc->sample_period;
	perf_swevent_set_period(event);

	if (hwc->interrupts_seq != __this_cpu_read(perf_throttled_seq))
		perf_event_unthrottle(event);

	perf_sample_data_init(&data, 0, 0);
	perf_sample_save_raw_data(&data, event, hit->raw);
	perf_sample_omit_current(&data, event, hit->regs);
	perf_swevent_sample(event, hit->count, &data, hit->regs);

	__this_cpu_write(perf_waiting_event, NULL);

	if (event->pending_disable) {
		event->pending_disable = 0;
		ctx_time_update(event->ctx);
		__event_disable(event, event->ctx, PERF_EVENT_STATE_OFF);
	}
}

static void perf_tp_event_waiting(struct perf_event *event, void *info)
{
	struct tp_hit *hit = info;
	struct trace_entry *entry = hit->raw->frag.data;

	if (event->pmu != &perf_tracepoint || event->attr.config != entry->type)
		return;

	/* A SIGTRAP is synchronous, so the task has to be the current one. */
	if (event->attr.sigtrap)
		return;

	if (!perf_group_is_on(event->group_leader) ||
	    !perf_tp_event_match(event, hit->raw, hit->regs))
		return;

	local64_add(hit->count, &event->count);

	/* Sampling, pausing or resuming an AUX event needs that one ACTIVE. */
	if (is_sampling_event(event) && !event->aux_event)
		perf_tp_sample_waiting(event, hit);
}

/* Only the events that are bound to this CPU may be written from it. */
static void perf_tp_event_target_task(struct task_struct *task, u64 count,
				      struct pt_regs *regs, struct perf_raw_record *raw)
{
	struct tp_hit hit = { .count = count, .regs = regs, .raw = raw };
	struct perf_event_context *ctx;

	guard(irqsave)();
	guard(rcu)();

	ctx = perf_lock_waiting_context(task);
	if (!ctx)
		return;

	visit_waiting(ctx, smp_processor_id(), perf_tp_event_waiting, &hit);
	raw_spin_unlock(&ctx->lock);
}

#endif /* CONFIG_EVENT_TRACING */
