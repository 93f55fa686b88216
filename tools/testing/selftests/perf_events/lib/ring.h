/* SPDX-License-Identifier: GPL-2.0 */
/* Map an event's ring buffer and take records from it. */
#ifndef PERF_EVENTS_RING_H
#define PERF_EVENTS_RING_H

#include "event.h"

struct record {
	struct perf_event_header header;
	__u64 word[(1 << 16) / sizeof(__u64)];
};

/* @data_pages is a power of two, or 0 for the control page alone. NULL on failure. */
struct perf_event_mmap_page *ring_map(int fd, int data_pages);
void ring_unmap(struct perf_event_mmap_page *ring);

/* Consume the oldest record, if there is one. */
bool ring_next(struct perf_event_mmap_page *ring, struct record *record);
/* Consume every record, and count those of @type. */
int ring_count(struct perf_event_mmap_page *ring, __u32 type);

#endif /* PERF_EVENTS_RING_H */
