// SPDX-License-Identifier: GPL-2.0
/*
 * Several samplers of one source, each with a layout, a clock and call chain
 * options of its own. Every record has to be what its own attr asked for.
 */
#include <limits.h>

#include "../lib/ring.h"
#include "../lib/stress_kinds.h"
#include "counter.h"
#include "samplers.h"

#define MAX_SAMPLERS	5

struct sampler {
	struct counter counter;
	struct perf_event_mmap_page *ring;
	__u64 id, start, end;	/* the last two by its own clock */
};

/* What is left of a record. Past its end there are zeroes, and @left is negative. */
struct cursor {
	struct sampler *sampler;
	const __u64 *word;
	long left;
};

static __u64 next_word(struct cursor *at)
{
	return at->left-- > 0 ? *at->word++ : 0;
}

static void skip_words(struct cursor *at, __u64 nr)
{
	while (nr-- && at->left >= 0)
		next_word(at);
}

static void expect_within(struct cursor *at, const char *what, __u64 seen, __u64 least, __u64 most)
{
	struct finding *finding = at->sampler->counter.finding;

	if (at->left < 0)
		grade(finding, WRONG, "a record ends before its %s", what);
	else if (seen < least || seen > most)
		grade(finding, WRONG, "a record's %s is %llu, not from %llu to %llu", what, seen,
		      least, most);
}

static void expect_word(struct cursor *at, const char *what, __u64 wanted_word)
{
	expect_within(at, what, next_word(at), wanted_word, wanted_word);
}

/* Two 32-bit fields, as the word that they share */
static __u64 word_of(__u32 first, __u32 second)
{
	__u32 halves[] = { first, second };
	__u64 word;

	memcpy(&word, halves, sizeof(word));
	return word;
}

static void check_chain(struct cursor *at, struct perf_event_attr *attr)
{
	__u64 kernel = 0, user = 0, depth = attr->sample_max_stack ?: USHRT_MAX, context = 0;

	for (__u64 nr = next_word(at); nr && at->left >= 0; nr--) {
		__u64 ip = next_word(at);

		if (ip >= PERF_CONTEXT_MAX)
			context = ip;
		else if (context == PERF_CONTEXT_USER)
			user++;
		else
			kernel++;
	}
	expect_within(at, "number of kernel frames", kernel, 0,
		      attr->exclude_callchain_kernel ? 0 : depth);
	if (attr->exclude_callchain_user)
		expect_within(at, "number of user frames", user, 0, 0);
	else
		expect_within(at, "number of user frames", user, kernel < depth, depth - kernel);
}

static void check_raw(struct cursor *at, struct counter *c)
{
	__u64 word = next_word(at);
	struct {
		__u32 size;
		__u16 type, rest;
	} raw;

	memcpy(&raw, &word, sizeof(raw));
	if (c->kind == TRACE)
		expect_within(at, "tracepoint", raw.type, c->attr.config, c->attr.config);
	else
		expect_within(at, "raw size", raw.size, sizeof(__u32), sizeof(__u32));
	skip_words(at, raw.size / sizeof(word));
}

static void check_regs(struct cursor *at, __u64 mask)
{
	expect_within(at, "register ABI", next_word(at), PERF_SAMPLE_REGS_ABI_32,
		      PERF_SAMPLE_REGS_ABI_64);
	skip_words(at, __builtin_popcountll(mask));
}

/* @record is the sampler's @nth, from 1. */
static void check_layout(struct sampler *s, struct record *record, int nth)
{
	struct cursor cursor = { s, record->word, record->header.size / 8 - 1 }, *at = &cursor;
	struct perf_event_attr *attr = &s->counter.attr;
	__u64 type = attr->sample_type;

	expect_within(at, "type", record->header.type, PERF_RECORD_SAMPLE, PERF_RECORD_SAMPLE);
	if (type & PERF_SAMPLE_IDENTIFIER)
		expect_word(at, "identifier", s->id);
	if (type & PERF_SAMPLE_IP)
		expect_within(at, "address", next_word(at), 1, ULLONG_MAX);
	if (type & PERF_SAMPLE_TID)
		expect_word(at, "task", word_of(getpid(), getpid()));
	if (type & PERF_SAMPLE_TIME)
		expect_within(at, "time", next_word(at), s->start, s->end);
	if (type & PERF_SAMPLE_ADDR)
		expect_within(at, "offset in the page", next_word(at) % getpagesize(), 0, 0);
	if (type & PERF_SAMPLE_ID)
		expect_word(at, "id", s->id);
	if (type & PERF_SAMPLE_STREAM_ID)
		expect_word(at, "stream id", s->id);
	if (type & PERF_SAMPLE_CPU)
		expect_word(at, "CPU", word_of(STAGE_CPU, 0));
	if (type & PERF_SAMPLE_PERIOD)
		expect_word(at, "period", 1);
	if (type & PERF_SAMPLE_READ) {
		expect_word(at, "count", nth * attr->sample_period);
		skip_words(at, 2);
	}
	if (type & PERF_SAMPLE_CALLCHAIN)
		check_chain(at, attr);
	if (type & PERF_SAMPLE_RAW)
		check_raw(at, &s->counter);
	if (type & PERF_SAMPLE_REGS_USER)
		check_regs(at, attr->sample_regs_user);
	if (type & PERF_SAMPLE_STACK_USER) {
		expect_word(at, "stack size", attr->sample_stack_user);
		skip_words(at, attr->sample_stack_user / 8);
		expect_within(at, "used stack size", next_word(at), 1, attr->sample_stack_user);
	}
	if (type & PERF_SAMPLE_WEIGHT)
		expect_word(at, "weight", 0);
	if (type & PERF_SAMPLE_REGS_INTR)
		check_regs(at, attr->sample_regs_intr);
	expect_within(at, "number of spare words", at->left, 0, 0);
}

static void sampler_init(struct sampler *s, int kind)
{
	const __u64 fields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			     PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
			     PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
			     PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
			     PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT |
			     PERF_SAMPLE_REGS_INTR;
	struct perf_event_attr *attr = &s->counter.attr;

	/* Other tasks may fault on the CPU. */
	counter_init(&s->counter, kind, below(kind == FAULT ? ON_CPU : ON_CPU + 1), NULL);
	attr->disabled = 1;
	attr->sample_type = below(INT_MAX) & fields;
	/* With PERF_SAMPLE_PERIOD a software event samples every hit, whatever its period. */
	attr->sample_period = attr->sample_type & PERF_SAMPLE_PERIOD ? 1 : ONE_OF(1, 1, 2, 3);
	attr->exclude_callchain_kernel = one_in(3);
	attr->exclude_callchain_user = one_in(3);
	attr->sample_max_stack = ONE_OF(0, 0, 1, 2, 5);
	attr->sample_regs_user = between(1, 255);
	attr->sample_regs_intr = between(1, 255);
	attr->sample_stack_user = 8 * between(1, 32);

	/* A tracepoint may be hit in an NMI, and so has a choice of only two clocks. */
	attr->use_clockid = !one_in(4);
	attr->clockid = kind == FAULT && one_in(2) ? ONE_OF(CLOCK_REALTIME, CLOCK_BOOTTIME) :
						     ONE_OF(CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW);

	describe(" %s{type=%#llx,period=%llu,clock=%d,chain=%s%s%u}",
		 target_name[s->counter.target], attr->sample_type, attr->sample_period,
		 attr->use_clockid ? attr->clockid : -1, attr->exclude_callchain_kernel ? "" : "k",
		 attr->exclude_callchain_user ? "" : "u", attr->sample_max_stack);
}

static void sampler_check(struct sampler *s, int hits)
{
	static struct record record;
	struct counter *c = &s->counter;
	int due = hits / c->attr.sample_period, seen = 0;
	__u64 count = counter_read(c).count;

	while (seen <= due && ring_next(s->ring, &record))
		check_layout(s, &record, ++seen);
	if (seen != due || count != (__u64)hits)
		grade(c->finding, WRONG, "%d hits gave a count of %llu, and %d of %d records", hits,
		      count, seen, due);
}

void play_samplers(void)
{
	int kind = ONE_OF(FAULT, TRACE), nr = between(2, MAX_SAMPLERS), hits = between(3, 12);
	struct sampler samplers[MAX_SAMPLERS], *end = samplers + nr, *s;

	describe(" %s", kind_name[kind]);
	for (s = samplers; s < end; s++)
		sampler_init(s, kind);
	scene_begin();

	for (s = samplers; s < end; s++) {
		s->counter.finding = finding_of("%td.records", s - samplers);
		counter_open(&s->counter, 0);
		need(ioctl(s->counter.fd, PERF_EVENT_IOC_ID, &s->id), "PERF_EVENT_IOC_ID");
		s->ring = ring_map(s->counter.fd, 8);
		need(s->ring ? 0 : -1, "mmap");
		s->start = s->counter.attr.use_clockid ? clock_ns(s->counter.attr.clockid) : 0;
	}

	settle_memory();
	for (s = samplers; s < end; s++)
		need(ioctl(s->counter.fd, PERF_EVENT_IOC_ENABLE, 0), "enabling");
	for (int i = 0; i < hits; i++)
		fire(kind);
	for (s = samplers; s < end; s++)
		need(ioctl(s->counter.fd, PERF_EVENT_IOC_DISABLE, 0), "disabling");

	for (s = samplers; s < end; s++) {
		/* perf's own clock is known only to be far behind the date. */
		s->end = s->counter.attr.use_clockid ? clock_ns(s->counter.attr.clockid) :
						       2 * clock_ns(CLOCK_BOOTTIME) + 60000 * MSEC;
		sampler_check(s, hits);
	}
}
