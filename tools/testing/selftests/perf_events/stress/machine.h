/* SPDX-License-Identifier: GPL-2.0 */
/* The CPUs, cgroups and settings that the tester works on. */
#ifndef PERF_EVENTS_STRESS_MACHINE_H
#define PERF_EVENTS_STRESS_MACHINE_H

#include "../cgroup.h"
#include "../gate.h"
#include "../suspend.h"
#include "kinds.h"

#define DORMANT_SYSCTL	SYSCTL "perf_event_dormant"
#define MAX_CPUS	4

/* Few enough samples a tick that every sampler with a period is throttled */
#define SAMPLE_RATE	500

/* The tester itself stays in CGROUP_HOME, which no event of the model watches. */
enum { CGROUP_HOME, CGROUP_OUTER, CGROUP_INNER, CGROUP_OTHER, NR_CGROUPS };

/* Where a hotplug can be made to fail, in the order in which a CPU comes up */
enum { FAIL_NOWHERE, FAIL_PREPARE, FAIL_THREADS, FAIL_ONLINE, FAIL_AFTER_ONLINE, FAIL_WAKE,
	FAIL_ACTIVE, NR_FAILS };

static struct {
	int nr_cpus;	/* those from 0 up that are online and, but for 0, can go offline */
	int counters;	/* that can count cycles, or 0 */
	int fail_state[NR_FAILS];
	enum sleep sleep;
	struct cgroup top, cgroup[NR_CGROUPS];
	struct sysctls sysctls;
} machine;

static inline bool cgroup_contains(int outer, int inner)
{
	return outer == inner || (outer == CGROUP_OUTER && inner == CGROUP_INNER);
}

/*
 * Take @cpu up or down, and have that fail at @fail_at if the kernel lets it.
 * Returns whether the CPU changed state.
 */
static inline bool machine_hotplug(int cpu, bool up, int fail_at)
{
	bool armed = fail_at && !cpu_write(cpu, "hotplug/fail", machine.fail_state[fail_at]);
	int result = cpu_write(cpu, "online", up);

	if (!armed)
		return must(result, up ? "bringing a CPU up" : "taking a CPU down");
	must(cpu_write(cpu, "hotplug/fail", -1), "disarming hotplug/fail");
	return !result;
}

/* After a real suspend, QEMU leaves a CPU that is offline spinning in the firmware. */
static inline bool machine_may_suspend(const bool *offline)
{
	return machine.sleep != SLEEP_S3 || !memchr(offline, true, machine.nr_cpus);
}

static inline bool machine_make_cgroups(void)
{
	struct cgroup *cgroup = machine.cgroup;

	return !cgroup_create(&machine.top, NULL) &&
	       !cgroup_create(&cgroup[CGROUP_HOME], &machine.top) &&
	       !cgroup_create(&cgroup[CGROUP_OUTER], &machine.top) &&
	       !cgroup_create(&cgroup[CGROUP_INNER], &cgroup[CGROUP_OUTER]) &&
	       !cgroup_create(&cgroup[CGROUP_OTHER], &machine.top) &&
	       !cgroup_enter(&cgroup[CGROUP_HOME], 0);
}

/* Returns why the tester cannot run here, if it cannot. */
static inline const char *machine_set_up(void)
{
	static const char *const states[NR_FAILS] = {
		"", "perf:prepare", "smpboot/threads:online", "perf:online", "workqueue:online",
		"perf:wake", "sched:active"
	};
	struct rivals rivals = {};

	if (write_file(DORMANT_SYSCTL, "0") || sysctls_save(&machine.sysctls))
		return "needs root, and a kernel with dormant events";

	machine.nr_cpus = 1;
	while (machine.nr_cpus < MAX_CPUS && CPU_ISSET(machine.nr_cpus, &found_online))
		machine.nr_cpus++;
	if (machine.nr_cpus < 2 || pin_to_cpu(0, 0))
		return "needs CPU 0, and a CPU 1 that can go offline";
	if (!machine_make_cgroups())
		return "needs cgroup events on cgroup2";

	for (int i = FAIL_PREPARE; i < NR_FAILS; i++)
		machine.fail_state[i] = hotplug_state(states[i]);

	kinds_find(machine.nr_cpus);
	if (!have_kind[TRACE])
		return "needs system call tracepoints";
	if (have_kind[CYCLES] && must(pmu_fill(&rivals, 0), "filling the PMU"))
		machine.counters = rivals.nr;
	rivals_close(&rivals);

	must(set_sample_rate(&machine.sysctls, SAMPLE_RATE), "setting the sample rate");
	must(write_file(SYSCTL "perf_event_paranoid", "2"), "setting perf_event_paranoid");

	machine.sleep = getenv("PERF_TEST_SUSPEND") ? SLEEP_S3 : SLEEP_PM_TEST;
	return wanted.suspends ? sleep_prepare(machine.sleep) : NULL;
}

static inline void machine_tear_down(void)
{
	for (int cpu = 1; cpu < machine.nr_cpus; cpu++)
		cpu_up(cpu);
	for (int i = NR_CGROUPS - 1; i >= 0; i--)
		cgroup_destroy(&machine.cgroup[i]);
	cgroup_destroy(&machine.top);
	sysctls_restore(&machine.sysctls);
}

#endif /* PERF_EVENTS_STRESS_MACHINE_H */
