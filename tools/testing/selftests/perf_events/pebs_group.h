/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A group whose members sample into one ring, and checks on its samples.
 *
 * The checks are exact on the emulated PMU. On hardware they allow for the
 * little by which two counters of one event may differ.
 */
#ifndef PERF_EVENTS_PEBS_GROUP_H
#define PERF_EVENTS_PEBS_GROUP_H

#include "pebs_pmu.h"
#include "ring.h"

#define PERIOD		10007L
#define RING_PAGES	128
#define MAX_SAMPLES	8192
#define GROUP_SIZE	6

/* No test counts this far, and a counter that steps back jumps by about 2^48. */
#define TOO_MANY	0x100000000000ULL

struct sample {
	int from;		/* the member that sampled */
	__u32 tid;
	__u16 misc;
	__u64 ip, period;
	unsigned int present;	/* a bit for each member that has a count */
	__u64 count[GROUP_SIZE];
};

struct group {
	struct __test_metadata *metadata;	/* for ASSERT and EXPECT in helpers */
	const struct core_pmu *pmu;
	pid_t pid;

	int size, fd[GROUP_SIZE];
	__u64 id[GROUP_SIZE];
	struct perf_event_mmap_page *ring;

	int samples, unthrottles;
	struct sample *sample;
};

static inline void group_init(struct group *g, struct __test_metadata *_metadata,
			      const struct core_pmu *pmu)
{
	*g = (struct group) { .metadata = _metadata, .pmu = pmu };
	g->sample = calloc(MAX_SAMPLES, sizeof(*g->sample));
	ASSERT_NE(NULL, g->sample);
}

static inline struct perf_event_attr counting(struct group *g, __u64 config)
{
	struct perf_event_attr attr = event_attr(g->pmu->type, config);

	attr.exclude_kernel = 1;
	attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	return attr;
}

static inline struct perf_event_attr software(struct group *g, __u64 config)
{
	struct perf_event_attr attr = counting(g, config);

	attr.type = PERF_TYPE_SOFTWARE;
	return attr;
}

static inline struct perf_event_attr sampling(struct group *g, __u64 config, __u64 period)
{
	struct perf_event_attr attr = counting(g, config);

	attr.sample_period = period;
	attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			   PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ;
	return attr;
}

static inline struct perf_event_attr precise(struct group *g, __u64 config, __u64 period)
{
	struct perf_event_attr attr = sampling(g, config, period);

	attr.precise_ip = 2;
	return attr;
}

/* Returns the new member's index. The first is the leader, and starts disabled. */
static inline int group_add(struct group *g, struct perf_event_attr attr)
{
	struct __test_metadata *_metadata = g->metadata;
	int n = g->size++;

	attr.disabled = !n;
	g->fd[n] = perf_open(&attr, g->pid, g->pmu->cpu, n ? g->fd[0] : -1, 0);
	ASSERT_LE(0, g->fd[n]) TH_LOG("member %d: %m", n);
	ASSERT_EQ(0, ioctl(g->fd[n], PERF_EVENT_IOC_ID, &g->id[n]));

	if (!n) {
		g->ring = ring_map(g->fd[0], RING_PAGES);
		ASSERT_NE(NULL, g->ring) TH_LOG("mmap: %m");
	} else if (attr.sample_period) {
		ASSERT_EQ(0, ioctl(g->fd[n], PERF_EVENT_IOC_SET_OUTPUT, g->fd[0]));
	}
	return n;
}

static inline void group_close(struct group *g)
{
	ring_unmap(g->ring);
	g->ring = NULL;
	while (g->size)
		close(g->fd[--g->size]);
	g->samples = 0;
}

static inline void group_ioctl(struct group *g, int member, unsigned long request, long arg)
{
	struct __test_metadata *_metadata = g->metadata;

	ASSERT_EQ(0, ioctl(g->fd[member], request, arg));
}

static inline int member_of(struct group *g, __u64 id)
{
	struct __test_metadata *_metadata = g->metadata;
	int n = 0;

	while (n < g->size && g->id[n] != id)
		n++;
	ASSERT_LT(n, g->size);
	return n;
}

static inline void parse_counts(struct group *g, struct sample *s, const __u64 *word)
{
	for (__u64 nr = *word++; nr--; word += 2) {
		int n = member_of(g, word[1]);

		s->present |= 1 << n;
		s->count[n] = word[0];
	}
}

/* read(2) of the whole group */
static inline struct sample group_read(struct group *g)
{
	__u64 word[1 + 2 * GROUP_SIZE];
	struct sample s = {};
	struct __test_metadata *_metadata = g->metadata;

	ASSERT_EQ(0, read_bytes(g->fd[0], word, sizeof(word)));
	parse_counts(g, &s, word);
	return s;
}

/* Take what the ring holds. Returns the number of samples so far. */
static inline int group_collect(struct group *g)
{
	static struct record r;
	struct __test_metadata *_metadata = g->metadata;

	while (ring_next(g->ring, &r)) {
		struct sample *s = &g->sample[g->samples];

		ASSERT_NE(PERF_RECORD_LOST, r.header.type);
		g->unthrottles += r.header.type == PERF_RECORD_UNTHROTTLE;
		if (r.header.type != PERF_RECORD_SAMPLE)
			continue;

		ASSERT_GT(MAX_SAMPLES, g->samples++);
		*s = (struct sample) {
			.from = member_of(g, r.word[0]),
			.misc = r.header.misc,
			.ip = r.word[1],
			.tid = r.word[2] >> 32,
			.period = r.word[3],
		};
		if (r.header.size > sizeof(r.header) + 4 * sizeof(__u64))
			parse_counts(g, s, &r.word[4]);
	}
	return g->samples;
}

static inline void group_start(struct group *g)
{
	group_ioctl(g, 0, PERF_EVENT_IOC_ENABLE, 0);
}

/* Stop, and take the samples. Returns the totals. */
static inline struct sample group_finish(struct group *g)
{
	group_ioctl(g, 0, PERF_EVENT_IOC_DISABLE, 0);
	group_collect(g);
	return group_read(g);
}

static inline struct sample group_run(struct group *g, long insns)
{
	group_start(g);
	work(insns);
	return group_finish(g);
}

/* From now on two overflows in a tick begin a throttle, and one keeps it up. */
static inline void throttle_at_once(struct group *g, long *old_rate)
{
	struct __test_metadata *_metadata = g->metadata;

	*old_rate = set_max_sample_rate(1);
	ASSERT_LT(0, *old_rate);
}

static inline int samples_from(struct group *g, int member)
{
	int n = 0;

	for (int i = 0; i < g->samples; i++)
		n += g->sample[i].from == member;
	return n;
}

static inline bool same_count(struct group *g, __u64 a, __u64 b)
{
	return g->pmu->emulated ? a == b : llabs((long long)(a - b)) <= a / 50 + 500;
}

#define EXPECT_COUNT(g, want, got) \
	expect_count(g, want, got, #got, __LINE__)

static inline void expect_count(struct group *g, __u64 want, __u64 got, const char *what, int line)
{
	struct __test_metadata *_metadata = g->metadata;

	EXPECT_TRUE(same_count(g, want, got))
		TH_LOG("line %d: %s is %llu, not %llu", line, what, got, want);
}

/* In ring order, and on to @total, no count steps back or jumps. */
static inline void check_monotonic(struct group *g, const struct sample *total)
{
	__u64 last[GROUP_SIZE] = {};
	struct __test_metadata *_metadata = g->metadata;

	ASSERT_LT(0, g->samples);
	for (int i = 0; i <= g->samples; i++) {
		const struct sample *s = i < g->samples ? &g->sample[i] : total;

		for (int n = 0; n < g->size; n++) {
			if (!(s->present & 1 << n))
				continue;
			ASSERT_GT(TOO_MANY, s->count[n] - last[n])
				TH_LOG("sample %d: member %d went from %llu to %llu",
				       i, n, last[n], s->count[n]);
			last[n] = s->count[n];
		}
	}
}

/*
 * From sample @first on, member @b gains @ratio times what member @a gains.
 * A ratio of 0 is one that is not known, and asks only that @b gains.
 */
static inline void check_ratio_from(struct group *g, int first, int a, int b, unsigned int ratio)
{
	static const struct sample zero;
	int checked = 0;
	struct __test_metadata *_metadata = g->metadata;

	for (int i = first; i < g->samples && g->sample[i].present & 1 << b; i++, checked++) {
		const struct sample *s = &g->sample[i], *before = i ? s - 1 : &zero;
		__u64 gain_a = s->count[a] - before->count[a];
		__u64 gain_b = s->count[b] - before->count[b];

		ASSERT_TRUE(ratio ? same_count(g, gain_a * ratio, gain_b) : gain_b || gain_a < 500)
			TH_LOG("sample %d: member %d gained %llu, and member %d %llu",
			       i, a, gain_a, b, gain_b);
	}
	ASSERT_LT(0, checked);
}

static inline void check_ratio(struct group *g, int a, int b, unsigned int ratio)
{
	check_ratio_from(g, 0, a, b, ratio);
}

/*
 * @member's samples are @period apart by its own count, and none is missing up
 * to @total: so they hold the moment of overflow, not that of the interrupt.
 */
static inline void check_period(struct group *g, int member, __u64 period, __u64 total)
{
	bool exact = g->pmu->emulated && !g->pmu->late;
	int samples = 0, stretched = 0, missed = 0;
	__u64 last = 0;
	struct __test_metadata *_metadata = g->metadata;

	for (int i = 0; i < g->samples; i++) {
		__u64 span = g->sample[i].count[member] - last;

		if (g->sample[i].from != member)
			continue;
		last += span;
		samples++;

		if (exact) {
			/* The driver never starts a counter just one event from overflow. */
			ASSERT_GE(1, span - period) TH_LOG("sample %d spans %llu", i, span);
			stretched += span > period;
		} else if (span > period * 3 / 2) {
			/* It was stopped between an overflow and the record that trails it. */
			missed++;
		} else {
			ASSERT_GE(period / 50 + g->pmu->late, llabs((long long)(span - period)))
				TH_LOG("sample %d spans %llu", i, span);
		}
	}
	ASSERT_LT(0, samples);
	EXPECT_GE(3, stretched);
	EXPECT_GE(samples / 10 + 1, missed);
	EXPECT_GE(exact ? period : 3 * period, total - last);
}

#endif /* PERF_EVENTS_PEBS_GROUP_H */
