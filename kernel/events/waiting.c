// SPDX-License-Identifier: GPL-2.0
/*
 * Count what is done on behalf of a task that is not running here.
 *
 * The task's events are INACTIVE, and that does not say why. They are to count
 * if it is only because the task is switched out, and not if their group would
 * be off anyway.
 */

#include <linux/perf_event.h>
#include <linux/sched.h>
#include <linux/trace_events.h>

#include "internal.h"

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
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_CPU_MIGRATIONS;
}

static bool counts_while_waiting(struct perf_event *event)
{
	return is_migration_event(event) ||
	       (event->attr.type == PERF_TYPE_TRACEPOINT && event->cpu != -1);
}

/*
 * ctx->waiters holds a task's events that can count while it waits. It is sorted
 * by CPU, source and primary id, and so alike in contexts that are clones.
 */
struct waiter_key {
	int	cpu;
	u64	source;
	u64	id;
};

/* The source of a migration. That of a tracepoint is its id. */
#define MIGRATION	U64_MAX

#define node_to_waiter(node)	rb_entry_safe(node, struct perf_event, hw.waiter_node)

static struct waiter_key waiter_key(struct perf_event *event)
{
	return (struct waiter_key){
		.cpu	= event->cpu,
		.source	= event->attr.type == PERF_TYPE_TRACEPOINT ? event->attr.config : MIGRATION,
		.id	= perf_event_origin(event)->id,
	};
}

static __always_inline int waiter_cmp_source(const void *key, const struct rb_node *node)
{
	const struct waiter_key *left = key, right = waiter_key(node_to_waiter(node));

	if (left->cpu != right.cpu)
		return left->cpu < right.cpu ? -1 : 1;

	return left->source < right.source ? -1 : left->source > right.source;
}

static __always_inline int waiter_cmp(const void *key, const struct rb_node *node)
{
	u64 left = ((const struct waiter_key *)key)->id;
	u64 right = perf_event_origin(node_to_waiter(node))->id;

	return waiter_cmp_source(key, node) ?: left < right ? -1 : left > right;
}

static __always_inline bool waiter_less(struct rb_node *a, const struct rb_node *b)
{
	struct waiter_key key = waiter_key(node_to_waiter(a));

	return waiter_cmp(&key, b) < 0;
}

/* These two go through the events of @ctx that have the CPU and the source of @key. */
static __always_inline struct perf_event *
first_waiter(struct perf_event_context *ctx, const struct waiter_key *key)
{
	return node_to_waiter(rb_find_first(key, &ctx->waiters, waiter_cmp_source));
}

static __always_inline struct perf_event *
next_waiter(struct perf_event *event, const struct waiter_key *key)
{
	return node_to_waiter(rb_next_match(key, &event->hw.waiter_node, waiter_cmp_source));
}

/* The copy of @event in the equivalent context @ctx. It has none if it is being closed. */
static struct perf_event *waiter_in(struct perf_event_context *ctx, struct perf_event *event)
{
	struct waiter_key key = waiter_key(event);

	return node_to_waiter(rb_find(&key, &ctx->waiters, waiter_cmp));
}

void perf_waiter_add(struct perf_event *event, struct perf_event_context *ctx)
{
	if (!ctx->task || !counts_while_waiting(event))
		return;

	rb_add(&event->hw.waiter_node, &ctx->waiters, waiter_less);
	event->group_leader->waiter = event;
}

void perf_waiter_del(struct perf_event *event, struct perf_event_context *ctx)
{
	if (ctx->task && counts_while_waiting(event))
		rb_erase(&event->hw.waiter_node, &ctx->waiters);
}

/* @event joins a group as a sibling. */
void perf_group_gate_attach(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader;

	if (!event->ctx->task)
		return;

	/* That the group fitted without a new member no longer says anything. */
	if (!is_software_event(event) && !event->parent)
		leader->left_at = 0;
}

/* @sibling has been unlinked from its group, and is about to lead its own. */
void perf_group_gate_detach(struct perf_event *sibling)
{
	struct perf_event *member, *leader = sibling->group_leader;

	if (!sibling->ctx->task)
		return;

	sibling->left_at = leader->left_at;
	sibling->left_held = leader->left_held;
	sibling->waiter = counts_while_waiting(sibling) ? sibling : NULL;

	if (leader->waiter != sibling)
		return;

	member = leader;
	while (member && !counts_while_waiting(member))
		member = next_group_member(member, leader);
	leader->waiter = member;
}

static void perf_group_gates_copy(struct list_head *active, struct perf_event_context *to)
{
	struct perf_event *leader, *twin;

	list_for_each_entry(leader, active, active_list) {
		bool held = READ_ONCE(leader->held);

		if (!leader->waiter || (!held && (leader->group_caps & PERF_EV_CAP_SOFTWARE)))
			continue;

		twin = waiter_in(to, leader->waiter);
		if (twin) {
			twin->group_leader->left_at = to->nr_stops;
			twin->group_leader->left_held = held;
		}
	}
}

/* The task that takes over @running has migrated, as its old context @from knows. */
static void perf_migration_hand_over(struct perf_event_context *from,
				     struct perf_event_context *running, int cpu)
{
	struct waiter_key key = { .cpu = cpu, .source = MIGRATION };
	struct perf_event *event, *twin;

	for (event = first_waiter(from, &key); event; event = next_waiter(event, &key)) {
		if (event->migrated_at != from->nr_stops ||
		    (cpu == -1 && !is_sampling_event(event)))
			continue;

		twin = waiter_in(running, event);
		if (twin)
			twin->migrated_at = running->nr_stops;
	}
}

/*
 * Two tasks have swapped equivalent contexts in place of a switch: @running
 * stays on the PMU, and the task that stops takes @stopped. After this,
 * @stopped looks as if it had been on the PMU and had just left it.
 */
void perf_group_gates_swap(struct perf_event_context *running,
			   struct perf_event_context *stopped)
{
	struct perf_event_pmu_context *epc;

	running->nr_stops++;

	if (unlikely(stopped->counts_arrivals)) {
		stopped->counts_arrivals = false;
		perf_migration_hand_over(stopped, running, -1);
		perf_migration_hand_over(stopped, running, smp_processor_id());
	}

	stopped->nr_stops++;

	if (RB_EMPTY_ROOT(&running->waiters))
		return;

	list_for_each_entry(epc, &running->pmu_ctx_list, pmu_ctx_entry) {
		/* A software group is on unless a note says that it was held. */
		if (epc->pmu->task_ctx_nr == perf_sw_context &&
		    !(__this_cpu_read(perf_throttled_kinds) & THROTTLED_WAITER))
			continue;

		perf_group_gates_copy(&epc->pinned_active, stopped);
		perf_group_gates_copy(&epc->flexible_active, stopped);
	}
}

/* Whether @event and its leader are both enabled, and off the PMU */
static bool is_waiting(struct perf_event *event)
{
	return event->state == PERF_EVENT_STATE_INACTIVE &&
	       event->group_leader->state == PERF_EVENT_STATE_INACTIVE;
}

/*
 * Lock the context that @task has now, in *@locked, if it has one. Unlike
 * perf_lock_task_context() this takes no reference, since the scheduler's locks
 * are held and the last one could not be dropped. The caller is in RCU.
 */
static inline bool perf_lock_waiting_context(struct task_struct *task,
					     struct perf_event_context **locked)
{
	struct perf_event_context *ctx;

	lockdep_assert_irqs_disabled();

	while ((ctx = rcu_dereference_raw(task->perf_event_ctxp))) {
		raw_spin_lock(&ctx->lock);
		if (ctx == READ_ONCE(task->perf_event_ctxp)) {
			*locked = ctx;
			return true;
		}
		raw_spin_unlock(&ctx->lock);
	}

	return false;
}

/*
 * An event that follows its task counts a migration at once. One that is bound
 * to a CPU counts the task's arrival there, and a sample needs the task's own
 * context, so those are left to perf_migration_arrive().
 */
static void perf_migration_depart(struct perf_event *event)
{
	struct perf_event_context *ctx = event->ctx;

	if (!is_waiting(event) || event->attr.exclude_kernel)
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
	struct waiter_key anywhere = { .cpu = -1, .source = MIGRATION };
	struct waiter_key there = { .cpu = cpu, .source = MIGRATION };
	struct perf_event_context *ctx;
	struct perf_event *event;

	task->sched_migrated = 1;

	guard(rcu)();

	if (!perf_lock_waiting_context(task, &ctx))
		return;

	for (event = first_waiter(ctx, &anywhere); event; event = next_waiter(event, &anywhere))
		perf_migration_depart(event);
	for (event = first_waiter(ctx, &there); event; event = next_waiter(event, &there))
		perf_migration_depart(event);
	raw_spin_unlock(&ctx->lock);
}

/* The current task runs for the first time since a migration; @event is ACTIVE. */
void perf_migration_arrive(struct perf_event *event, struct perf_sample_data *data,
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
	static struct perf_callchain_entry no_callchain;

	data->callchain = &no_callchain;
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

static void perf_tp_event_waiting(struct perf_event *event, struct tp_hit *hit)
{
	/* A SIGTRAP is synchronous, so the task has to be the current one. */
	if (event->attr.sigtrap)
		return;

	/* A stop by a REFRESH limit lasts until the next pmu::add. */
	event->hw.state = 0;

	if (!perf_group_is_on(event->group_leader) ||
	    !perf_tp_event_match(event, hit->raw, hit->regs))
		return;

	local64_add(hit->count, &event->count);

	/* Sampling, pausing or resuming an AUX event needs that one ACTIVE. */
	if (is_sampling_event(event) && !event->aux_event)
		perf_tp_sample_waiting(event, hit);
}

/* Only the events that are bound to this CPU may be written from it. */
void perf_tp_event_target_task(struct task_struct *task, u64 count,
			       struct pt_regs *regs, struct perf_raw_record *raw)
{
	struct tp_hit hit = { .count = count, .regs = regs, .raw = raw };
	struct trace_entry *entry = raw->frag.data;
	struct waiter_key key = { .cpu = smp_processor_id(), .source = entry->type };
	struct perf_event_context *ctx;
	struct perf_event *event;

	guard(irqsave)();
	guard(rcu)();

	if (!perf_lock_waiting_context(task, &ctx))
		return;

	for (event = first_waiter(ctx, &key); event; event = next_waiter(event, &key)) {
		if (is_waiting(event))
			perf_tp_event_waiting(event, &hit);
	}
	raw_spin_unlock(&ctx->lock);
}

#endif /* CONFIG_EVENT_TRACING */
