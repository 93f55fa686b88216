// SPDX-License-Identifier: GPL-2.0
/*
 * A precise event that has a BPF program, signals or a refresh limit does not
 * batch its samples, even if it gains one of them while it runs.
 *
 * Run as root.
 */
#include "pebs_drain_fixtures.h"

/* The event was batching its samples, and nothing here drains them. */
TEST_F(drain, program_joins_a_running_event)
{
	struct group *g = &self->g;
	struct bpf_reader dropper;

	open_pair(g, &self->reader, sampler(g, variant->kind));
	group_start(g);
	attach_dropper(g, &dropper);
	work(4 * PERIOD + 2 * g->pmu->skid);

	EXPECT_LT(0, runs_of(&dropper));
}

/* A batch, or a PMI with a long skid, has several records. */
TEST_F(pending, program_attached_while_running)
{
	struct group *g = &self->g;
	struct bpf_reader dropper;

	group_add(g, sampler(g, variant->kind));
	group_start(g);
	attach_dropper(g, &dropper);
	work(20 * PERIOD);
	group_stop(g);

	EXPECT_EQ(20, runs_of(&dropper));
	EXPECT_EQ(0, new_samples(g));
}

/* The drain finds more records than the limit allows. */
TEST_F(pending, refresh_limit_set_while_running)
{
	struct group *g = &self->g;

	group_add(g, sampler(g, variant->kind));
	group_start(g);
	group_ioctl(g, 0, PERF_EVENT_IOC_REFRESH, 2);
	work(4 * PERIOD);
	group_read(g);
	work(4 * PERIOD);
	group_stop(g);

	EXPECT_EQ(2, new_samples(g));
}

TEST_F(pending, signals_are_not_batched)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = sampler(g, variant->kind);

	attr.sample_period += 2 * g->pmu->skid;
	group_add(g, attr);
	ask_for_signals(g);
	group_run(g, 20 * attr.sample_period);

	EXPECT_EQ(20, g->samples);
	EXPECT_EQ(20, signals_so_far());
}

TEST_HARNESS_MAIN
