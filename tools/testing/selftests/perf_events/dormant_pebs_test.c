// SPDX-License-Identifier: GPL-2.0
/* A precise group that takes counter snapshots stays exact while its CPU comes and goes. */
#include "../kselftest_harness.h"
#include "lib/dormant.h"
#include "lib/pebs_check.h"
#include "lib/suspend.h"

#define SAMPLES		20

FIXTURE(pebs) {
	struct core_pmu pmu;
	struct group g;
	int cpu;	/* the one that comes and goes */
};

FIXTURE_SETUP(pebs)
{
	const char *why = dormant_prepare(&self->cpu);

	if (why)
		SKIP(return, "%s", why);
	if (!pmu_enter(&self->pmu, false) || !self->pmu.emulated || self->pmu.format < 6)
		SKIP(return, "needs the emulated PMU, with PEBS format 6");
	group_init(&self->g, &self->pmu);
	self->g.pid = -1;
}

FIXTURE_TEARDOWN_PARENT(pebs)
{
	EXPECT_EQ(0, cpus_restore());
}

static void open_group(struct group *g)
{
	struct perf_event_attr attr[] = {
		precise(g, INSTRUCTIONS, PERIOD), counting(g, INSTRUCTIONS), counting(g, CYCLES),
	};

	for (int i = 0; i < ARRAY_SIZE(attr); i++)
		group_add(g, as_dormant(attr[i]));
	group_start(g);
}

static void work_there(struct __test_metadata *_metadata, struct group *g)
{
	int before = group_collect(g);

	ASSERT_EQ(0, pin_to_cpu(0, g->pmu->cpu));
	work(SAMPLES * PERIOD);

	/* To leave the CPU takes a task switch, which drains the records. */
	ASSERT_EQ(0, pin_to_cpu(0, g->pmu->cpu ? 0 : last_cpu(&found_online)));
	EXPECT_LE(before + SAMPLES - 1, group_collect(g));
	ASSERT_EQ(0, pin_to_cpu(0, 0));
}

static void check_whole_run(struct group *g)
{
	struct sample total = group_finish(g);

	check_monotonic(g, &total);
	check_period(g, 0, PERIOD, total.count[0]);
	check_ratio(g, 0, 1, 1);
	check_ratio(g, 0, 2, g->pmu->cycles_per_insn);
}

TEST_F(pebs, hotplug)
{
	self->pmu.cpu = self->cpu;
	if (core_pmu_type(self->pmu.cpu) != core_pmu_type(0))
		SKIP(return, "the last CPU is a small core");

	ASSERT_EQ(0, cpu_down(self->pmu.cpu));
	open_group(&self->g);
	for (int cycle = 0; cycle < 3; cycle++) {
		ASSERT_EQ(0, cpu_up(self->pmu.cpu));
		work_there(_metadata, &self->g);
		ASSERT_EQ(0, cpu_down(self->pmu.cpu));
	}
	check_whole_run(&self->g);
}

TEST_F(pebs, suspend)
{
	const char *why = sleep_prepare(SLEEP_S3);
	struct core_pmu other_pmu = self->pmu;
	struct group other;

	if (why)
		SKIP(return, "%s", why);
	other_pmu.cpu = self->cpu;
	if (core_pmu_type(other_pmu.cpu) != core_pmu_type(0))
		SKIP(return, "the last CPU is a small core");

	group_init(&other, &other_pmu);
	other.pid = -1;
	open_group(&self->g);
	open_group(&other);

	for (int cycle = 0; cycle < 2; cycle++) {
		if (cycle)
			ASSERT_EQ(0, sleep_once(SLEEP_S3));
		work_there(_metadata, &self->g);
		work_there(_metadata, &other);
	}
	check_whole_run(&self->g);
	check_whole_run(&other);
}

int main(int argc, char **argv)
{
	keep_sleep_settings();
	cpus_supervise();
	return test_harness_run(argc, argv);
}
