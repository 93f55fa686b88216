// SPDX-License-Identifier: GPL-2.0
/* What a CPU's offline cycle must not do to ordinary events. */
#include <glob.h>

#include "../kselftest_harness.h"
#include "lib/hardware.h"
#include "lib/hotplug.h"

/* Where a kernel has this, an event dies with its CPU only at 0. */
#define DORMANT_SYSCTL	SYSCTL "perf_event_dormant"

/* The multiplexing interval of the PMU of the CPU that the tests take down */
static char mux_interval[PATH_MAX];

static void find_mux_interval(int cpu)
{
	long type = core_pmu_type(cpu) ?: PERF_TYPE_RAW;
	glob_t pmus;

	if (glob(PMU_SYSFS "/*", 0, NULL, &pmus))
		return;
	for (size_t i = 0; i < pmus.gl_pathc; i++) {
		if (read_number("%s/type", pmus.gl_pathv[i]) == type)
			snprintf(mux_interval, sizeof(mux_interval),
				 "%s/perf_event_mux_interval_ms", pmus.gl_pathv[i]);
	}
	globfree(&pmus);
}

FIXTURE(hotplug) {
	int cpu;
};

FIXTURE_SETUP(hotplug)
{
	self->cpu = last_cpu(&found_online);
	if (self->cpu < 0 || !have_hardware(self->cpu))
		SKIP(return, "no CPU with a PMU that this user can hotplug");
	ASSERT_EQ(0, pin_to_cpu(0, 0));
	ASSERT_TRUE(!write_file(DORMANT_SYSCTL, "0") || errno == ENOENT);
}

FIXTURE_TEARDOWN(hotplug)
{
	cpus_restore();
}

static void expect_fork_works(struct __test_metadata *_metadata)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	ASSERT_LT(0, child) TH_LOG("fork: %m");
	EXPECT_EQ(child, waitpid(child, NULL, 0));
}

TEST_F(hotplug, fork_with_an_event_for_the_offline_cpu)
{
	struct perf_event_attr attr = hardware_attr(self->cpu);

	attr.inherit = 1;
	ASSERT_LE(0, perf_open(&attr, 0, self->cpu, -1, 0));
	ASSERT_EQ(0, cpu_down(self->cpu));
	expect_fork_works(_metadata);
}

TEST_F(hotplug, fork_with_every_cpu_of_a_type_offline)
{
	long type = core_pmu_type(self->cpu);
	/* Any raw event: a generic one would fall back on the other PMU. */
	struct perf_event_attr attr = event_attr(type, 0x3c);

	if (type == core_pmu_type(0))
		SKIP(return, "the machine is not hybrid");

	attr.inherit = 1;
	ASSERT_LE(0, perf_open(&attr, 0, -1, -1, 0));
	for (int cpu = 1; cpu <= self->cpu; cpu++) {
		if (core_pmu_type(cpu) == type)
			ASSERT_EQ(0, cpu_down(cpu));
	}
	expect_fork_works(_metadata);
}

TEST_F(hotplug, sibling_outlives_a_leader_that_died_with_its_cpu)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_PAGE_FAULTS);
	int leader = perf_open(&attr, -1, self->cpu, -1, 0), sibling;
	struct group_reading group;
	__u64 id;

	ASSERT_LE(0, leader);
	ASSERT_EQ(0, cpu_cycle(self->cpu));
	attr.read_format = READ_GROUP;
	attr.disabled = 1;
	sibling = perf_open(&attr, -1, self->cpu, leader, 0);
	ASSERT_EQ(0, ioctl(sibling, PERF_EVENT_IOC_ID, &id));
	ASSERT_EQ(0, close(leader));

	ASSERT_EQ(0, ioctl(sibling, PERF_EVENT_IOC_ENABLE, 0));
	ASSERT_EQ(0, pin_to_cpu(0, self->cpu));
	ASSERT_EQ(0, fault_pages(10));

	/* It leads a group of its own. */
	ASSERT_EQ(0, read_group(sibling, &group));
	EXPECT_EQ(1, group.nr);
	EXPECT_EQ(id, group.member[0].id);
	EXPECT_LE(10, group.member[0].count);
}

/* The CPU goes down with a timer that is not due until long after the deadline. */
TEST_F(hotplug, rotation_after_a_quick_cycle)
{
	struct rivals rivals;

	if (write_file(mux_interval, "1"))
		SKIP(return, "cannot set the multiplexing interval");
	ASSERT_EQ(0, pmu_crowd(&rivals, -1, self->cpu));
	ASSERT_EQ(0, write_file(mux_interval, "20000"));
	usleep(50000);

	ASSERT_EQ(0, cpu_down(self->cpu));
	rivals_close(&rivals);
	ASSERT_EQ(0, cpu_up(self->cpu));

	ASSERT_EQ(0, write_file(mux_interval, "4"));
	ASSERT_EQ(0, pmu_crowd(&rivals, -1, self->cpu));
	EXPECT_TRUE(rivals_take_turns(&rivals));
}

int main(int argc, char **argv)
{
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	find_mux_interval(last_cpu(&allowed));
	keep_setting(mux_interval);
	keep_setting(DORMANT_SYSCTL);
	cpus_supervise();
	return test_harness_run(argc, argv);
}
