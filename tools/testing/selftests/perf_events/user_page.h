/* SPDX-License-Identifier: GPL-2.0 */
/* Read an event's times from its mapped page, as the uapi header describes. */
#ifndef PERF_EVENTS_USER_PAGE_H
#define PERF_EVENTS_USER_PAGE_H

#include "ring.h"
#include "times.h"

/* What converting cycles to nanoseconds in two steps can be off by */
#define ROUNDING_NS	4

struct page_reading {
	struct reading written;	/* as the kernel left it */
	bool on_pmu;		/* the page names a counter */
	__u64 count;		/* as written, or with the counter if it may be read */
	bool has_age;		/* cap_user_time */
	__u64 age;		/* nanoseconds since it was written */
};

/* The counter behind cap_user_time, or 0 where this file does not know it */
static inline __u64 user_cycles(void)
{
#if defined(__x86_64__)
	__u32 low, high;

	asm volatile("lfence; rdtsc" : "=a" (low), "=d" (high) : : "memory");
	return (__u64)high << 32 | low;
#elif defined(__aarch64__)
	__u64 cycles;

	asm volatile("isb; mrs %0, cntvct_el0" : "=r" (cycles) : : "memory");
	return cycles;
#else
	return 0;
#endif
}

/* What the counter that @page names adds to its offset, where this file can read it */
static inline __s64 user_counter(struct perf_event_mmap_page *page)
{
#if defined(__x86_64__)
	__u32 index = page->index, low, high;
	int shift = 64 - page->pmc_width;

	if (!index || !page->cap_user_rdpmc)
		return 0;
	asm volatile("rdpmc" : "=a" (low), "=d" (high) : "c" (index - 1) : "memory");
	return (__s64)(((__u64)high << 32 | low) << shift) >> shift;
#else
	return 0;
#endif
}

static inline __u64 page_age(struct perf_event_mmap_page *page, __u64 cycles)
{
	__u64 quot, rem;

	if (page->cap_user_time_short)
		cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
	quot = cycles >> page->time_shift;
	rem = cycles & ((1ULL << page->time_shift) - 1);
	return page->time_offset + quot * page->time_mult +
	       (rem * page->time_mult >> page->time_shift);
}

static inline struct page_reading read_page(struct perf_event_mmap_page *page)
{
	struct page_reading r;
	__u64 cycles;
	__u32 seq;

	do {
		seq = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		cycles = user_cycles();
		r.written.count = page->offset;
		r.written.enabled = page->time_enabled;
		r.written.running = page->time_running;
		r.on_pmu = page->index;
		r.count = r.written.count + user_counter(page);
		r.has_age = page->cap_user_time && cycles;
		r.age = page_age(page, cycles);
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while ((seq & 1) || __atomic_load_n(&page->lock, __ATOMIC_RELAXED) != seq);

	return r;
}

/* The page of an enabled event, brought up to date, lies between two reads. */
static inline void expect_extrapolates(struct __test_metadata *_metadata,
				       const struct reading *before,
				       const struct page_reading *page,
				       const struct reading *after)
{
	__u64 enabled = page->written.enabled + page->age;
	__u64 running = page->written.running + (page->on_pmu ? page->age : 0);

	EXPECT_GE(enabled + ROUNDING_NS, before->enabled);
	EXPECT_LE(enabled, after->enabled + ROUNDING_NS);
	EXPECT_LE(running, after->running + ROUNDING_NS);

	/* Unless user space may read the counter, the page does not say it is on. */
	if (page->on_pmu)
		EXPECT_GE(running + ROUNDING_NS, before->running);
	if (!page->on_pmu && before->running == after->running)
		EXPECT_EQ(before->running, running);
}

#endif /* PERF_EVENTS_USER_PAGE_H */
