// SPDX-License-Identifier: GPL-2.0
#include "user_page.h"

/* The counter behind cap_user_time, or 0 where this file does not know it */
static __u64 user_cycles(void)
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
static bool user_counter(struct perf_event_mmap_page *page, __s64 *value)
{
#if defined(__x86_64__)
	__u32 index = page->index, low, high;
	int shift = 64 - page->pmc_width;

	if (index && page->cap_user_rdpmc) {
		asm volatile("rdpmc" : "=a" (low), "=d" (high) : "c" (index - 1) : "memory");
		*value = (__s64)(((__u64)high << 32 | low) << shift) >> shift;
		return true;
	}
#endif
	*value = 0;
	return false;
}

static __u64 page_age(struct perf_event_mmap_page *page, __u64 cycles)
{
	__u64 quot, rem;

	if (page->cap_user_time_short)
		cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
	quot = cycles >> page->time_shift;
	rem = cycles & ((1ULL << page->time_shift) - 1);
	return page->time_offset + quot * page->time_mult +
	       (rem * page->time_mult >> page->time_shift);
}

struct page_reading read_page(struct perf_event_mmap_page *page)
{
	struct page_reading r;
	__s64 counter;
	__u64 cycles;
	__u32 seq;

	do {
		seq = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		cycles = user_cycles();
		r.written.count = page->offset;
		r.written.enabled = page->time_enabled;
		r.written.running = page->time_running;
		r.on_pmu = page->index;
		r.has_counter = user_counter(page, &counter);
		r.count = r.written.count + counter;
		r.has_age = page->cap_user_time && cycles;
		r.age = page_age(page, cycles);
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while ((seq & 1) || __atomic_load_n(&page->lock, __ATOMIC_RELAXED) != seq);

	return r;
}
