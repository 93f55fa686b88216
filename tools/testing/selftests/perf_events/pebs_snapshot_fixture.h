/* SPDX-License-Identifier: GPL-2.0 */
/* Two groups on a PMU that takes counter snapshots, for each type of core. It needs root. */
#ifndef PERF_EVENTS_PEBS_SNAPSHOT_FIXTURE_H
#define PERF_EVENTS_PEBS_SNAPSHOT_FIXTURE_H

#include "../kselftest_harness.h"
#include "lib/pebs_snapshot.h"
#include "lib/settings.h"

FIXTURE(snapshot) {
	struct core_pmu pmu;
	struct group g, other;
};

FIXTURE_VARIANT(snapshot) { bool small; };
FIXTURE_VARIANT_ADD(snapshot, big) { .small = false };
FIXTURE_VARIANT_ADD(snapshot, small) { .small = true };

FIXTURE_SETUP(snapshot)
{
	if (!pmu_enter(&self->pmu, variant->small) || !should_snapshot(&self->pmu))
		SKIP(return, "no such PMU that takes snapshots");
	if (!may_change_settings())
		SKIP(return, "needs root");
	group_init(&self->g, &self->pmu);
	group_init(&self->other, &self->pmu);
}

/* With this teardown, @self stays shared with any child that a test forks. */
FIXTURE_TEARDOWN_PARENT(snapshot)
{
	EXPECT_EQ(0, settings_restore());
}

#endif /* PERF_EVENTS_PEBS_SNAPSHOT_FIXTURE_H */
