// SPDX-License-Identifier: GPL-2.0
#include <linux/const.h>

#include "../lib/sources.h"
#include "../lib/stress_run.h"
#include "check.h"
#include "event_ops.h"
#include "task_ops.h"

static bool can_run(int worker, int cpu)
{
	return workers[worker].pid && cpu < machine.nr_cpus && !model.offline[cpu];
}

static void do_work(const struct op *op, struct worker *worker, int cpu, bool run_bpf)
{
	struct command command = {
		.hits = 1 + op->arg[F_HITS],
		.spin_ms = op->arg[F_SPIN],
		.run_bpf = run_bpf,
	};
	struct step step = {
		.worker = worker,
		.hits = command.hits,
		.migrated = worker->cpu != cpu && worker->cpu != UNKNOWN_CPU,
		.noisy = !worker->warm || worker->cpu == UNKNOWN_CPU || run_bpf || model.had_uprobe,
	};
	struct answer answer;

	for (struct event *e = model.events; e; e = e->next)
		command.sources |= _BITUL(e->kind);
	if (!worker->warm)
		command.sources = ~0U;

	answer = worker_run(worker, cpu, command);
	worker->warm = true;
	step.busy_ns = answer.busy_ns;
	step.noisy |= answer.disturbed;
	end_step(&step);
}

bool op_work(const struct op *op, struct event *unused)
{
	if (!can_run(op->arg[F_WORKER], op->arg[F_CPU]))
		return false;
	do_work(op, &workers[op->arg[F_WORKER]], op->arg[F_CPU], false);
	return true;
}

bool op_bpf(const struct op *op, struct event *e)
{
	int worker = e->of_task ? e->worker : op->arg[F_WORKER];
	int cpu = e->of_task ? op->arg[F_CPU] : e->cpu;

	/* The map delays the close, and these kinds leave a mark until then. */
	if (e->kind == BREAKPOINT || e->kind == UPROBE)
		return false;
	if (!have_bpf_reader || e->inherit || (e->of_task && !e->tasks) || !can_run(worker, cpu))
		return false;

	must(bpf_reader_set(&bpf_reader, e->fd), "putting an event in a BPF map");
	e->in_bpf_map = true;
	do_work(op, &workers[worker], cpu, true);
	check_bpf(e);
	must(bpf_element(BPF_MAP_DELETE_ELEM, bpf_reader.events, NULL), "emptying a BPF map");
	return true;
}

bool op_fork(const struct op *op, struct event *unused)
{
	int parent = op->arg[F_WORKER], child = op->arg[F_CHILD];
	struct command command = { .task = TASK_FORK, .child = child };

	if (!can_run(parent, op->arg[F_CPU]) || workers[child].pid)
		return false;
	worker_run(&workers[parent], op->arg[F_CPU], command);
	workers[parent].warm = false;

	for (struct event *e = model.events; e; e = e->next) {
		if (e->inherit && watches(e, &workers[parent])) {
			e->tasks |= _BITUL(child);
			e->most_enabled[child] = 0;
			e->most_enabled_then[child] = 0;
			e->forked = true;
		}
	}
	end_step(&(struct step) { .stirred = _BITUL(parent) | _BITUL(child) });
	return true;
}

bool op_exit(const struct op *op, struct event *unused)
{
	int worker = op->arg[F_WORKER], alive = 0;

	for (int i = 0; i < MAX_WORKERS; i++)
		alive += !!workers[i].pid;
	if (!can_run(worker, op->arg[F_CPU]) || alive == 1)
		return false;

	worker_run(&workers[worker], op->arg[F_CPU], (struct command) { .task = TASK_EXIT });
	end_step(&(struct step) { .stirred = _BITUL(worker) });

	for (struct event *e = model.events; e; e = e->next)
		e->tasks &= ~_BITUL(worker);
	advance_idle();
	return true;
}

bool op_move(const struct op *op, struct event *unused)
{
	struct worker *worker = &workers[op->arg[F_WORKER]];

	if (!worker->pid || worker->cgroup == op->arg[F_CGROUP])
		return false;
	worker->cgroup = op->arg[F_CGROUP];
	must(cgroup_enter(&machine.cgroup[worker->cgroup], worker->pid), "changing cgroup");
	advance_idle();
	return true;
}
