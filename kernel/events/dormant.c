// SPDX-License-Identifier: GPL-2.0
/*
 * Park the context of a CPU that is down, and wake it when the CPU is back.
 * Part of core.c, which includes it.
 *
 * A parked context is inactive, like that of a sleeping task, so its groups,
 * its clock and every operation on its events need nothing new. Clearing
 * is_active would not be enough, since a CPU on its way down still switches
 * tasks and cgroups: ctx->parked is what keeps ctx_sched_in() away.
 *
 * Decide on ctx->parked, under ctx->mutex, and not on cpu_online(): a CPU whose
 * context is not parked is one that takes IPIs.
 */

static void perf_cgroup_follow(struct perf_cpu_context *cpuctx, struct task_struct *task)
{
#ifdef CONFIG_CGROUP_PERF
	struct perf_event_context *ctx = &cpuctx->ctx;

	perf_cgroup_set(cpuctx, smp_processor_id(),
			task && ctx->nr_cgroups ? perf_cgroup_from_task(task, ctx) : NULL);
#endif
}

#if defined CONFIG_HOTPLUG_CPU || defined CONFIG_KEXEC_CORE

static int __perf_park_context(void *unused)
{
	struct perf_cpu_context *cpuctx = this_cpu_ptr(&perf_cpu_context);
	struct perf_event_context *ctx = &cpuctx->ctx;

	guard(perf_ctx_lock)(cpuctx, NULL);

	perf_ctx_disable(ctx, 0);
	ctx_sched_out(ctx, NULL, EVENT_ALL);
	perf_ctx_enable(ctx, 0);

	/* It holds no reference, so it must not outlive the task. */
	perf_cgroup_follow(cpuctx, NULL);
	perf_set_parked(ctx, true);

	return 0;
}

/*
 * After this the context of @cpu is parked, and holds only the events that
 * survive. It may be parked already, and the CPU dead.
 */
static void perf_park_context(int cpu)
{
	struct perf_cpu_context *cpuctx = per_cpu_ptr(&perf_cpu_context, cpu);
	struct perf_event_context *ctx = &cpuctx->ctx;
	struct perf_event *event, *next;

	lockdep_assert_held(&ctx->mutex);

	if (!ctx->parked)
		WARN_ON_ONCE(cpu_function_call(cpu, __perf_park_context, NULL));

	list_for_each_entry_safe(event, next, &ctx->event_list, event_entry) {
		guard(raw_spinlock_irq)(&ctx->lock);

		if (perf_event_survives(event))
			perf_event_update_userpage(event);
		else
			__perf_remove_from_context(event, cpuctx, ctx, (void *)DETACH_GROUP);
	}
}

#endif

static int __perf_wake_context(void *unused)
{
	struct perf_cpu_context *cpuctx = this_cpu_ptr(&perf_cpu_context);

	guard(perf_ctx_lock)(cpuctx, cpuctx->task_ctx);

	perf_set_parked(&cpuctx->ctx, false);
	perf_cgroup_follow(cpuctx, current);

	/* Even if all are disabled: enabling one expects an active context. */
	if (cpuctx->ctx.nr_events)
		ctx_resched(cpuctx, cpuctx->task_ctx, NULL, EVENT_ALL | EVENT_CPU);

	return 0;
}

/* kexec may bring CPUs up after perf_reboot() has stopped the PMUs. */
static bool perf_rebooting;

static void perf_forbid_wakes(void)
{
	guard(mutex)(&pmus_lock);
	perf_rebooting = true;
}

/*
 * The kernel's pinned events, such as the NMI watchdog, are made anew whenever
 * a CPU comes up, and so would be first to it but for the events that slept.
 * After this they are first all the same.
 */
static void perf_favour_kernel_events(struct perf_event_context *ctx)
{
	struct perf_event *event;

	/* The oldest first, since equals keep the order in which they are added. */
	list_for_each_entry_reverse(event, &ctx->event_list, event_entry) {
		if (!is_kernel_event(event) || !event->attr.pinned)
			continue;

		guard(raw_spinlock_irq)(&ctx->lock);
		rb_erase(&event->group_node, &ctx->pinned_groups.tree);
		event->group_index = 0;
		rb_add(&event->group_node, &ctx->pinned_groups.tree, __group_less);
	}
}

/*
 * After this the enabled events of @cpu count, if the CPU runs. If it does not
 * yet, the IPI fails and the context stays parked. A pinned group that no longer
 * fits goes into error, as it would at any time.
 */
static void perf_wake_context(int cpu)
{
	struct perf_event_context *ctx = &per_cpu(perf_cpu_context, cpu).ctx;

	lockdep_assert_held(&pmus_lock);
	lockdep_assert_held(&ctx->mutex);

	if (!ctx->parked || perf_rebooting)
		return;

	perf_favour_kernel_events(ctx);
	cpu_function_call(cpu, __perf_wake_context, NULL);
}

/* Every driver has set the CPU up, and the next state lets user tasks on it. */
static int perf_event_wake_cpu(unsigned int cpu)
{
	guard(mutex)(&pmus_lock);
	guard(mutex)(&per_cpu(perf_cpu_context, cpu).ctx.mutex);
	perf_wake_context(cpu);

	return 0;
}

/*
 * The CPU that takes the system to sleep stays online, but loses its registers
 * like any other. It is alone, with interrupts off from suspend to resume, so
 * whoever holds ctx->mutex never sees the context parked.
 */
static bool perf_suspended;

static bool perf_has_survivor(struct perf_event_context *ctx)
{
	struct perf_event *event;

	guard(raw_spinlock)(&ctx->lock);

	list_for_each_entry(event, &ctx->event_list, event_entry) {
		if (perf_event_survives(event))
			return true;
	}

	return false;
}

/* The groups that the suspend took off, in the order in which they were on */
static LIST_HEAD(perf_suspended_groups);

/* Devices are suspended, so a driver gets no call that it has not asked for. */
static bool perf_group_can_suspend(struct perf_event *leader)
{
	struct perf_event *member;

	for (member = leader; member; member = next_group_member(member, leader)) {
		if (!(member->pmu->capabilities & PERF_PMU_CAP_DORMANT))
			return false;
	}

	return leader->pmu_ctx->pmu->capabilities & PERF_PMU_CAP_DORMANT;
}

static void perf_suspend_groups(struct list_head *active)
{
	struct perf_event *leader, *next;

	list_for_each_entry_safe(leader, next, active, active_list) {
		if (!perf_group_can_suspend(leader))
			continue;

		perf_pmu_disable(leader->pmu_ctx->pmu);
		group_sched_out(leader, leader->ctx);
		perf_pmu_enable(leader->pmu_ctx->pmu);
		list_add_tail(&leader->active_list, &perf_suspended_groups);
	}
}

static void perf_suspend_context(struct perf_event_context *ctx)
{
	struct perf_event_pmu_context *epc;

	ctx_sched_out(ctx, NULL, EVENT_TIME);

	list_for_each_entry(epc, &ctx->pmu_ctx_list, pmu_ctx_entry) {
		perf_suspend_groups(&epc->pinned_active);
		perf_suspend_groups(&epc->flexible_active);
	}
}

/*
 * After this, if the CPU has an event that is to survive, its clocks stand still
 * and the PMUs that can lie dormant are empty, but for groups that span others.
 */
static int perf_suspend(void *unused)
{
	struct perf_cpu_context *cpuctx = this_cpu_ptr(&perf_cpu_context);

	perf_suspended = !cpuctx->ctx.parked && perf_has_survivor(&cpuctx->ctx);
	if (!perf_suspended)
		return 0;

	perf_ctx_lock(cpuctx, cpuctx->task_ctx);
	perf_suspend_context(&cpuctx->ctx);
	/* The task's events go too: drivers shadow the registers that events share. */
	if (cpuctx->task_ctx)
		perf_suspend_context(cpuctx->task_ctx);
	perf_set_parked(&cpuctx->ctx, true);
	perf_ctx_unlock(cpuctx, cpuctx->task_ctx);

	/* The interrupt for a wakeup that this has queued would be lost. */
	irq_work_run();

	return 0;
}

static void perf_resume(void *unused)
{
	struct perf_cpu_context *cpuctx = this_cpu_ptr(&perf_cpu_context);
	struct perf_event *leader, *next;

	if (!perf_suspended)
		return;

	guard(perf_ctx_lock)(cpuctx, cpuctx->task_ctx);

	perf_set_parked(&cpuctx->ctx, false);
	ctx_sched_in(&cpuctx->ctx, NULL, EVENT_TIME);
	if (cpuctx->task_ctx)
		ctx_sched_in(cpuctx->task_ctx, NULL, EVENT_TIME);

	list_for_each_entry_safe(leader, next, &perf_suspended_groups, active_list) {
		list_del_init(&leader->active_list);
		perf_group_sched_in_alone(leader);
	}
}

static const struct syscore_ops perf_syscore_ops = {
	.suspend	= perf_suspend,
	.resume		= perf_resume,
};

static struct syscore perf_syscore = {
	.ops		= &perf_syscore_ops,
};

/* Late, so that the clocks and the drivers are there at both ends. */
static int __init perf_syscore_init(void)
{
	register_syscore(&perf_syscore);
	return 0;
}
late_initcall(perf_syscore_init);
