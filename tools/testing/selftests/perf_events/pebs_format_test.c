// SPDX-License-Identifier: GPL-2.0
/* Every PMU with PEBS says whether it takes snapshots, and without them still reads a group. */
#include "../kselftest_harness.h"
#include "lib/pebs_snapshot.h"

FIXTURE(any_format) {
	struct core_pmu pmu;
	struct group g;
};

FIXTURE_VARIANT(any_format) { bool small; };
FIXTURE_VARIANT_ADD(any_format, big) { .small = false };
FIXTURE_VARIANT_ADD(any_format, small) { .small = true };

FIXTURE_SETUP(any_format)
{
	if (!pmu_enter(&self->pmu, variant->small))
		SKIP(return, "no such PMU with PEBS");
	group_init(&self->g, &self->pmu);
}

FIXTURE_TEARDOWN(any_format)
{
}

/* Only with snapshots can the samples of a group be batched, which tells on any PMU. */
TEST_F(any_format, capability)
{
	long capability = snapshot_capability(&self->pmu), before = pmi_count();
	struct group *g = &self->g;
	bool batched;

	if (self->pmu.emulated)
		EXPECT_EQ(should_snapshot(&self->pmu), capability);
	if (snapshots_turned_off())
		EXPECT_EQ(0, capability);

	ASSERT_LE(0, before);
	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	group_run(g, 50 * PERIOD + PERIOD / 2);
	batched = pmi_count() - before < g->samples / 2;

	EXPECT_LE(49, g->samples);
	EXPECT_EQ(batched, capability);
}

TEST_F(any_format, read_in_the_handler_without_snapshots)
{
	struct group *g = &self->g;
	long before = pmi_count();
	struct sample total;
	int late = 0;

	if (should_snapshot(&self->pmu))
		SKIP(return, "this PMU takes snapshots");

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	total = group_run(g, 100 * PERIOD + PERIOD / 2);

	EXPECT_LE(99, g->samples);
	EXPECT_LE(g->samples, pmi_count() - before);
	check_monotonic(g, &total);
	if (!self->pmu.emulated)
		return;

	/* Not every one: a timer interrupt within the skid stops the user-mode twin early. */
	for (int i = 0; i < g->samples; i++)
		late += g->sample[i].count[TWIN] > (i + 1) * PERIOD + self->pmu.skid;
	EXPECT_LT(g->samples / 2, late);
}

TEST_HARNESS_MAIN
