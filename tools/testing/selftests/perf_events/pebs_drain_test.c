// SPDX-License-Identifier: GPL-2.0
/*
 * A PEBS record is the same sample whether its PMI takes it from the buffer, or
 * a read, a stop or a task switch gets there first. Any PEBS format will do.
 *
 * Each round has one overflow, a little further ahead of the drain than in the
 * last, so that the PMI lands after the drain, inside it, and before it.
 *
 * Run as root.
 */
#include <sys/wait.h>

#include "pebs_drain_fixtures.h"

#define ROUNDS	64
#define STEP	37	/* instructions by which a round is longer than the last */

static struct perf_event_attr trapping(struct group *g, enum kind kind)
{
	struct perf_event_attr attr = sampler(g, kind);

	attr.sigtrap = 1;
	attr.remove_on_exec = 1;
	count_signals(SIGTRAP);
	return attr;
}

static void renew_period(struct group *g, int member)
{
	require(!set_period(g->fd[member], PERIOD), "setting the period: %m");
}

static void check_pair(struct group *g)
{
	struct sample total = group_read(g);
	/* Each reload discards the events by which a record trails its overflow. */
	long long margin = ROUNDS * (g->pmu->late + g->pmu->slack);

	require(llabs((long long)(total.count[1] - total.count[0])) <= margin,
		"the sampler counted %llu, and its sibling %llu", total.count[0], total.count[1]);
}

/* Overflow, and go on for @lead instructions. */
static void overflow_and_drain(struct group *g, struct bpf_reader *reader,
			       enum drainer drainer, int lead)
{
	work(PERIOD + lead);
	switch (drainer) {
	case READ:
		group_read(g);
		break;
	case BPF_READ:
		require(!bpf_run(reader->program), "reading from BPF: %m");
		break;
	case DISABLE:
		group_stop(g);
		break;
	case SLEEP:
		usleep(500);
		break;
	}
}

static void run_rounds(struct group *g, struct bpf_reader *reader, enum drainer drainer)
{
	for (int round = 0; round < ROUNDS; round++) {
		renew_period(g, 0);
		group_start(g);
		overflow_and_drain(g, reader, drainer, round * STEP);
		group_stop(g);
	}

	check_pair(g);
}

TEST_F(drain, one_sample_for_each_overflow)
{
	open_pair(&self->g, &self->reader, sampler(&self->g, variant->kind));
	run_rounds(&self->g, &self->reader, variant->drainer);

	EXPECT_EQ(ROUNDS, new_samples(&self->g));
}

TEST_F(drain, program_drops_each_sample)
{
	struct bpf_reader dropper;

	open_pair(&self->g, &self->reader, sampler(&self->g, variant->kind));
	attach_dropper(&self->g, &dropper);
	run_rounds(&self->g, &self->reader, variant->drainer);

	EXPECT_EQ(ROUNDS, runs_of(&dropper));
	EXPECT_EQ(0, new_samples(&self->g));
}

TEST_F(drain, signal_for_each_sample)
{
	open_pair(&self->g, &self->reader, sampler(&self->g, variant->kind));
	ask_for_signals(&self->g);
	run_rounds(&self->g, &self->reader, variant->drainer);

	EXPECT_EQ(ROUNDS, signals_so_far());
	EXPECT_EQ(ROUNDS, new_samples(&self->g));
}

TEST_F(drain, sigtrap_for_each_sample)
{
	open_pair(&self->g, &self->reader, trapping(&self->g, variant->kind));
	run_rounds(&self->g, &self->reader, variant->drainer);

	EXPECT_EQ(ROUNDS, signals_so_far());
	EXPECT_EQ(ROUNDS, new_samples(&self->g));
}

/* The drained sample is the last that the limit allows, or the last but one. */
TEST_F(drain, refresh_limit)
{
	struct group *g = &self->g;

	open_pair(&self->g, &self->reader, sampler(g, variant->kind));
	for (int round = 0; round < 2 * ROUNDS; round++) {
		int limit = 1 + round % 2;
		__u64 count;

		renew_period(g, 0);
		group_ioctl(g, 0, PERF_EVENT_IOC_REFRESH, limit);
		overflow_and_drain(g, &self->reader, variant->drainer, round / 2 * STEP);
		if (limit > 1)
			group_start(g);
		work(4 * PERIOD + 2 * g->pmu->skid);

		/* It has disabled itself. */
		group_read(g);
		count = group_read(g).count[0];
		ASSERT_EQ(count, group_read(g).count[0]) TH_LOG("round %d", round);
		ASSERT_EQ(limit, new_samples(g)) TH_LOG("round %d", round);
	}
}

/* The smallest steps, with a PMI that stops the event wherever it lands */
TEST_F(drain, pmi_at_each_point)
{
	struct group *g = &self->g;

	open_pair(g, &self->reader, sampler(g, variant->kind));
	for (int lead = 0; lead < ROUNDS * STEP; lead += WORK_ROUND) {
		renew_period(g, 0);
		group_ioctl(g, 0, PERF_EVENT_IOC_REFRESH, 1);
		overflow_and_drain(g, &self->reader, variant->drainer, lead);
		group_stop(g);
		ASSERT_EQ(1, new_samples(g)) TH_LOG("lead %d", lead);
	}
}

struct range {
	__u64 start, end;
};

/* Where the kernel's function @name lies. Empty if that is not known. */
static struct range kernel_function(const char *name)
{
	FILE *file = fopen("/proc/kallsyms", "r");
	struct range range = {};
	char symbol[512];
	__u64 address;

	while (file && !range.end && fscanf(file, "%llx %*c %511s%*[^\n]", &address, symbol) == 2) {
		if (!strcmp(symbol, name))
			range.start = address;
		else if (range.start && address > range.start)
			range.end = address;
	}
	if (file)
		fclose(file);
	return range;
}

/* The length and then the entries of the call chain in @r, which must end with them */
static const __u64 *chain_of(struct group *g, const struct record *r, bool has_counts)
{
	const __u64 *chain = &r->word[4 + (has_counts ? 1 + 2 * g->size : 0)];

	require((const char *)&chain[1 + chain[0]] == (const char *)r + r->header.size,
		"a chain of %llu does not end its record of %u bytes", chain[0], r->header.size);
	return chain;
}

/* A PMI may find the task anywhere in the kernel, but not building this very chain. */
TEST_F(drain, call_chain)
{
	struct range unwinder = kernel_function("get_perf_callchain");
	struct group *g = &self->g;
	struct perf_event_attr attr = sampler(g, variant->kind);
	int samples = 0, foreign = 0, with_user_part = 0;
	static struct record r;

	if (!unwinder.end)
		SKIP(return, "no kernel symbols");

	attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	open_pair(&self->g, &self->reader, attr);
	run_rounds(&self->g, &self->reader, variant->drainer);

	while (ring_next(g->ring, &r)) {
		const __u64 *chain;

		if (r.header.type != PERF_RECORD_SAMPLE)
			continue;

		samples++;
		chain = chain_of(g, &r, variant->kind == GROUP_READ);
		for (__u64 i = 1; i <= chain[0]; i++) {
			foreign += chain[i] >= unwinder.start && chain[i] < unwinder.end;
			with_user_part += chain[i] == PERF_CONTEXT_USER && i < chain[0];
		}
	}
	EXPECT_EQ(ROUNDS, samples);
	EXPECT_EQ(ROUNDS, with_user_part);
	EXPECT_EQ(0, foreign);
}

/* A page fault's sample reads the group, which drains a sample in the middle of it. */
TEST_F(pending, call_chain_of_the_reader)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = sampling(g, PERF_COUNT_SW_PAGE_FAULTS, 1);
	size_t page = getpagesize(), size = ROUNDS * page;
	static struct record r;
	int faults = 0;
	char *area;

	area = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ASSERT_NE(MAP_FAILED, area);
	madvise(area, size, MADV_NOHUGEPAGE);

	attr.type = PERF_TYPE_SOFTWARE;
	attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr.sample_max_stack = 1;
	group_add(g, attr);
	attr = sampler(g, variant->kind);
	attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	group_add(g, attr);

	for (int round = 0; round < ROUNDS; round++) {
		renew_period(g, 1);
		group_start(g);
		work(PERIOD + round * STEP);
		__atomic_store_n(area + round * page, 1, __ATOMIC_RELAXED);
		group_stop(g);
	}

	while (ring_next(g->ring, &r)) {
		const __u64 *chain;

		if (r.header.type != PERF_RECORD_SAMPLE || r.word[0] != g->id[0])
			continue;

		faults++;
		chain = chain_of(g, &r, true);
		ASSERT_EQ(2, chain[0]);
		ASSERT_EQ(PERF_CONTEXT_USER, chain[1]);
		ASSERT_EQ(r.word[1], chain[2]);
	}
	EXPECT_EQ(group_read(g).count[0], faults);
	EXPECT_LE(ROUNDS, faults);
}

/* In some round, a sibling's PMI falls between the overflow and a record that trails it. */
TEST_F(pending, pmi_of_a_sibling)
{
	struct group *g = &self->g;
	long period = PERIOD + g->pmu->skid;

	for (int round = 0; round < ROUNDS; round++) {
		struct perf_event_attr attr = sampler(g, variant->kind);

		attr.sample_period = period;
		attr.wakeup_events = round % 2;
		group_add(g, attr);
		group_add(g, sampling(g, INSTRUCTIONS, PERIOD - ROUNDS / 4 + round / 2));
		group_run(g, period + PERIOD / 2);
		EXPECT_EQ(1, samples_from(g, 0)) TH_LOG("round %d", round);

		/* Let a PMI that is on its way arrive. */
		work(g->pmu->skid);
		group_close(g);
	}
}

/* A record that waits for the next of a rare event has a sibling's PMI ahead of it every time. */
TEST_F(pending, rare_beside_a_busy_sibling)
{
	const int period = 32;	/* the least that Haswell takes */
	struct group *g = &self->g;

	for (int wakeup = 0; wakeup < 2; wakeup++) {
		struct perf_event_attr attr = sampler(g, variant->kind);
		int branches, samples = 0;

		attr.config = BRANCHES;
		attr.sample_period = period;
		attr.wakeup_events = wakeup;
		group_add(g, attr);
		group_add(g, sampling(g, INSTRUCTIONS, 8000));
		group_start(g);
		sparse_work(10 * (period + g->pmu->late));
		branches = group_finish(g).count[0];

		for (int i = 0; i < g->samples; i++)
			samples += !g->sample[i].from && in_sparse_work(g->sample[i].ip);

		ASSERT_LT(2 * period, branches);
		/* A task switch, or a real CPU's record that trails, lengthens a period. */
		EXPECT_LE(branches / (period + g->pmu->late) / 2, samples);
		group_close(g);
	}
}

/* The SIGTRAP has nowhere to go, and the sample is kept. */
TEST_F(pending, sigtrap_at_exit)
{
	struct group *g = &self->g;
	struct perf_event_attr attr = trapping(g, variant->kind);
	int status, go[2];
	char byte = 0;

	ASSERT_EQ(0, pipe(go));
	g->pid = fork();
	ASSERT_LE(0, g->pid);
	if (!g->pid) {
		close(go[1]);
		if (syscall(__NR_read, go[0], &byte, 1) == 1)
			work(PERIOD);
		syscall(__NR_exit, 0);
	}
	group_add(g, attr);
	group_start(g);
	ASSERT_EQ(1, write(go[1], &byte, 1));
	ASSERT_EQ(g->pid, waitpid(g->pid, &status, 0));

	EXPECT_EQ(0, status);
	EXPECT_EQ(1, new_samples(g));
}

TEST_HARNESS_MAIN
