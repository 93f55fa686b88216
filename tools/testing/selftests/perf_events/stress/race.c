// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>

#include "../lib/stress_kinds.h"
#include "../lib/stress_random.h"
#include "../lib/stress_run.h"
#include "bad_input.h"
#include "inject.h"
#include "machine.h"
#include "race.h"
#include "witness.h"

#define ROUND_OPS	10000
#define ROUND_SECONDS	900

static const struct {
	void (*run)(struct racer *self);
	int weight;
	int allocations;	/* about how many it makes, if one is worth failing */
} race_ops[] = {
	{ race_open, 45, 12 },
	{ race_spoilt_attr, 15, 12 },
	{ race_bad_open, 10 },
	{ race_bad_ioctl, 100 },
	{ race_close, 5, 2 },
	{ race_toggle, 400 },
	{ race_adjust, 100, 6 },
	{ race_read, 700, 1 },
	{ race_status, 120 },
	{ race_map, 8, 8 },
	{ race_work, 500 },
	{ race_migrate, 10 },
	{ race_change_cgroup, 1 },
	{ race_sysctl, 1 },
	{ race_fork, 2, 40 },
};

static bool round_is_over;

static bool machine_is_behind(void)
{
	struct totals now = {
		.hotplugs = __atomic_load_n(&reached.hotplugs, __ATOMIC_RELAXED),
		.suspends = __atomic_load_n(&reached.suspends, __ATOMIC_RELAXED),
	};

	return is_due(now.hotplugs + 2, wanted.hotplugs) ||
	       is_due(now.suspends + 2, wanted.suspends) || ops_so_far() >= wanted.ops;
}

static void racer_step(struct racer *self, int op)
{
	int allocations = race_ops[op].allocations;

	self->injecting = self->inject_file >= 0 && allocations && one_in(allocations > 1 ? 4 : 99);
	if (self->injecting)
		inject_arm(self->inject_file, 1 + below(allocations));
	race_ops[op].run(self);
	if (self->injecting)
		inject_disarm(self->inject_file);
	__atomic_fetch_add(&reached.ops, 1, __ATOMIC_RELAXED);
}

static void *racer_main(void *argument)
{
	int weights[ARRAY_SIZE(race_ops)];
	struct racer *self = argument;

	for (size_t i = 0; i < ARRAY_SIZE(race_ops); i++)
		weights[i] = race_ops[i].weight;
	random_start(self->stream);
	race_migrate(self);
	self->inject_file = inject_open();
	/* The C library's call would change the user of every thread. */
	if (self->unprivileged)
		must(syscall(__NR_setresuid, NOBODY, NOBODY, NOBODY), "dropping privilege");
	__atomic_store_n(&self->tid, gettid(), __ATOMIC_RELAXED);

	while (!__atomic_load_n(&round_is_over, __ATOMIC_RELAXED) && !failed()) {
		racer_step(self, weighted(weights, ARRAY_SIZE(weights)));
		/* Leave the machine to a hotplug that the totals are waiting for. */
		if (machine_is_behind())
			usleep(10000);
	}

	race_unmap(self);
	if (self->inject_file >= 0)
		close(self->inject_file);
	return NULL;
}

static void race_hotplug(bool *offline, int cpu, int fail_at)
{
	if (!machine_hotplug(cpu, offline[cpu], fail_at))
		return;
	__atomic_fetch_add(&reached.hotplugs, offline[cpu], __ATOMIC_RELAXED);
	offline[cpu] = !offline[cpu];
}

static void race_machine(void)
{
	unsigned long end = ops_so_far() + ROUND_OPS;
	bool offline[MAX_CPUS] = {};

	while (ops_so_far() < end && !run_is_complete() && !failed()) {
		witnesses_drain();
		if (is_due(reached.suspends, wanted.suspends) && machine_may_suspend(offline)) {
			if (must(sleep_once(machine.sleep), "suspending"))
				__atomic_fetch_add(&reached.suspends, 1, __ATOMIC_RELAXED);
		} else if (is_due(reached.hotplugs, wanted.hotplugs) ||
			   is_due(reached.suspends, wanted.suspends)) {
			race_hotplug(offline, 1 + below(machine.nr_cpus - 1),
				     one_in(6) ? below(NR_FAILS) : FAIL_NOWHERE);
		} else {
			usleep(20000);
		}
	}
	for (int cpu = 1; cpu < machine.nr_cpus; cpu++) {
		if (offline[cpu])
			race_hotplug(offline, cpu, FAIL_NOWHERE);
	}
}

void race_round(unsigned long number)
{
	struct rivals holders = {};
	int started = 0;

	alarm(ROUND_SECONDS);
	random_start(number * (NR_RACERS + 1));
	if (number % 8 != 7)
		kinds_hold(&holders);
	witnesses_open(number % 4 != 3);

	round_is_over = false;
	for (; started < NR_RACERS; started++) {
		struct racer *racer = &racers[started];

		*racer = (struct racer) {
			.stream = number * (NR_RACERS + 1) + 1 + started,
			.unprivileged = started == NR_RACERS - 1,
		};
		errno = pthread_create(&racer->thread, NULL, racer_main, racer);
		if (!must(-errno, "starting a racer"))
			break;
	}
	race_machine();
	__atomic_store_n(&round_is_over, true, __ATOMIC_RELAXED);
	while (started--)
		pthread_join(racers[started].thread, NULL);

	witnesses_close();
	for (int slot = 0; slot < RACE_SLOTS; slot++)
		close(FIRST_SLOT + slot);
	rivals_close(&holders);
	must(cgroup_enter(&machine.cgroup[CGROUP_HOME], 0), "changing cgroup");
}
