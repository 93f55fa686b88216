// SPDX-License-Identifier: GPL-2.0
#include "../lib/dormant.h"
#include "../lib/stress_random.h"
#include "../lib/stress_run.h"
#include "check.h"
#include "episode.h"
#include "event_ops.h"
#include "generate.h"
#include "machine_ops.h"
#include "task_ops.h"

#define EPISODE_SECONDS	600

static const struct {
	bool (*run)(const struct op *op, struct event *e);
	bool needs_event;
} handlers[NR_OPS] = {
	[OP_OPEN]	= { op_open },
	[OP_CLOSE]	= { op_close, true },
	[OP_ENABLE]	= { op_enable, true },
	[OP_DISABLE]	= { op_disable, true },
	[OP_RESET]	= { op_reset, true },
	[OP_PERIOD]	= { op_period, true },
	[OP_READ]	= { op_read, true },
	[OP_STATUS]	= { op_status, true },
	[OP_MAP]	= { op_map, true },
	[OP_UNMAP]	= { op_unmap, true },
	[OP_PAGE]	= { op_page, true },
	[OP_DRAIN]	= { op_drain, true },
	[OP_PAUSE]	= { op_pause, true },
	[OP_WORK]	= { op_work },
	[OP_BPF]	= { op_bpf, true },
	[OP_FORK]	= { op_fork },
	[OP_EXIT]	= { op_exit },
	[OP_MOVE]	= { op_move },
	[OP_CROWD]	= { op_crowd },
	[OP_SYSCTL]	= { op_sysctl },
	[OP_DOWN]	= { op_hotplug },
	[OP_UP]		= { op_hotplug },
	[OP_SUSPEND]	= { op_suspend },
};

/* Run @op and add it to @done, if it makes sense. */
static void episode_try(const struct op *op, struct sequence *done)
{
	struct event *e = &model.slot[op->arg[F_EVENT]];

	if ((e->leader || !handlers[op->type].needs_event) && handlers[op->type].run(op, e)) {
		done->op[done->nr++] = *op;
		reached.ops++;
	}
}

static void episode_begin(struct sequence *done)
{
	alarm(EPISODE_SECONDS);
	failure[0] = '\0';
	done->nr = 0;
	memset(&model, 0, sizeof(model));
	workers_start();
	model.now = wall_ns();
}

/* Bring the CPUs back, check every event once more, and clear up. */
static void episode_end(void)
{
	struct event *e;

	for (int cpu = 1; cpu < machine.nr_cpus; cpu++)
		op_hotplug(&(struct op) { .type = OP_UP, .arg[F_CPU] = cpu }, NULL);
	for (e = model.events; e && !failed(); e = e->next) {
		if (!op_drain(NULL, e))
			check_read(e);
	}

	for (e = model.events; e; e = e->next)
		event_release(e);
	for (int cpu = 0; cpu < machine.nr_cpus; cpu++) {
		for (int crowd = 0; crowd < NR_CROWDS; crowd++)
			rivals_close(&model.rivals[cpu][crowd]);
	}
	workers_stop();
	if (model.sysctl)
		must(write_file(DORMANT_SYSCTL, "0"), DORMANT_SYSCTL);
}

void episode_random(unsigned long number, struct sequence *done)
{
	struct taste taste;

	random_start(number);
	taste_choose(&taste);

	episode_begin(done);
	while (done->nr < EPISODE_OPS && !failed()) {
		struct op op = generate(&taste);

		episode_try(&op, done);
	}
	episode_end();
}

void episode_replay(const struct sequence *ops, struct sequence *done)
{
	episode_begin(done);
	for (int i = 0; i < ops->nr && !failed(); i++)
		episode_try(&ops->op[i], done);
	episode_end();
}
