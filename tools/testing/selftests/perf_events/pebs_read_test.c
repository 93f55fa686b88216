// SPDX-License-Identifier: GPL-2.0
/* A group that takes snapshots gives current counts to read(2) and RDPMC. */
#include "pebs_snapshot_fixture.h"
#include "lib/user_page.h"

TEST_F(snapshot, read_is_current)
{
	struct group *g = &self->g;
	struct sample last = {}, now;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	group_start(g);
	/* The first read comes before any record, and the last after several. */
	for (long insns = PERIOD / 4; insns < 8 * PERIOD; insns += PERIOD / 3, last = now) {
		work(insns);
		now = group_read(g);
		ASSERT_LE(last.count[SAMPLER] + insns, now.count[SAMPLER]);
		ASSERT_GT(last.count[SAMPLER] + insns + PERIOD / 2, now.count[SAMPLER]);
		EXPECT_COUNT(g, now.count[SAMPLER], now.count[TWIN]);
	}
	now = group_finish(g);
	check_usual(g, &now);
}

TEST_F(snapshot, read_of_one_sibling)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = counting(g, INSTRUCTIONS);
	struct sample total;
	int alone;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	attr.read_format = READ_TIMES;
	alone = group_add(g, attr);
	group_start(g);
	for (int i = 1; i <= 10; i++) {
		work(PERIOD * 5 / 2);
		ASSERT_LE(i * (PERIOD * 5 / 2), read_count(g->fd[alone]));
	}
	total = group_finish(g);
	check_usual(g, &total);
	check_ratio(g, SAMPLER, alone, 1);
}

/* Drains move a sibling's count and its last counter value together. */
TEST_F(snapshot, rdpmc_of_a_sibling)
{
	struct perf_event_mmap_page *page;
	struct group *g = &self->g;
	struct sample total;

	add_usual(g, precise(g, INSTRUCTIONS, PERIOD));
	page = ring_map(g->fd[TWIN], 0);
	ASSERT_NE(NULL, page);
	group_start(g);
	for (int i = 0; i < 10; i++) {
		__u64 before = group_read(g).count[TWIN];
		struct page_reading now;

		work(PERIOD * 5 / 2);
		now = read_page(page);
		ASSERT_TRUE(now.has_counter);
		ASSERT_LE(before + PERIOD * 5 / 2, now.count);
		ASSERT_LT(now.count, group_read(g).count[TWIN]);
	}
	total = group_finish(g);
	check_usual(g, &total);
}

/* With skid, some of the sibling's PMIs arrive inside the drain that read(2) does. */
TEST_F(snapshot, sibling_overflows_during_read)
{
	const long long_period = 3 * PERIOD + 2;
	struct group *g = &self->g;
	struct perf_event_attr attr = precise(g, INSTRUCTIONS, PERIOD);
	struct sample total = {};
	int sibling;

	attr.exclude_kernel = 0;
	add_usual(g, attr);
	attr.precise_ip = 0;
	attr.sample_period = long_period;
	sibling = group_add(g, attr);

	group_start(g);
	do {
		struct sample last = total;

		total = group_read(g);
		for (int n = 0; n < g->size; n++)
			ASSERT_GT(TOO_MANY, total.count[n] - last.count[n]);
	} while (total.count[TWIN] < 200 * long_period);
	total = group_finish(g);

	check_usual(g, &total);
	check_ratio(g, SAMPLER, sibling, 1);
	/* A PMI that a task switch overtakes has no sample, snapshots or not. */
	EXPECT_LE(total.count[sibling] / long_period - 3, samples_from(g, sibling));
}

TEST_HARNESS_MAIN
