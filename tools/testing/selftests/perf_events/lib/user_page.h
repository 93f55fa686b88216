/* SPDX-License-Identifier: GPL-2.0 */
/* Read an event's count and times from its mapped page, as the uapi header describes. */
#ifndef PERF_EVENTS_USER_PAGE_H
#define PERF_EVENTS_USER_PAGE_H

#include "ring.h"

/* What converting cycles to nanoseconds in two steps can be off by */
#define ROUNDING_NS	4

struct page_reading {
	struct reading written;	/* as the kernel left it */
	bool on_pmu;		/* the page names a counter */
	bool has_counter;	/* and the caller may read that */
	__u64 count;		/* as written, or with the counter if it may be read */
	bool has_age;		/* cap_user_time */
	__u64 age;		/* nanoseconds since it was written */
};

struct page_reading read_page(struct perf_event_mmap_page *page);

#endif /* PERF_EVENTS_USER_PAGE_H */
