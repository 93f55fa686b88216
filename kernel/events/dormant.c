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

	perf_ctx_disable(ctx, false);
	ctx_sched_out(ctx, NULL, EVENT_ALL);
	perf_ctx_enable(ctx, false);

	/* It holds no reference, so it must not outlive the task. */
	perf_cgroup_follow(cpuctx, NULL);
	ctx->parked = true;

	return 0;
}

/*
 * After this the context of @cpu is parked, and holds only the events that have
 * attr.dormant. It may be parked already, and the CPU dead.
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

		if (event->attr.dormant)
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

	cpuctx->ctx.parked = false;
	perf_cgroup_follow(cpuctx, current);

	/* Even if all are disabled: enabling one expects an active context. */
	if (cpuctx->ctx.nr_events)
		ctx_resched(cpuctx, cpuctx->task_ctx, NULL, EVENT_ALL | EVENT_CPU);

	return 0;
}

/*
 * After this the enabled events of @cpu count, if the CPU runs. It does not yet
 * at CPUHP_PERF_PREPARE, where the IPI fails and the context stays parked.
 */
static void perf_wake_context(int cpu)
{
	struct perf_event_context *ctx = &per_cpu(perf_cpu_context, cpu).ctx;

	lockdep_assert_held(&ctx->mutex);

	/* kexec may bring CPUs up after perf_reboot() has stopped the PMUs. */
	if (ctx->parked && system_state <= SYSTEM_RUNNING)
		cpu_function_call(cpu, __perf_wake_context, NULL);
}
