// SPDX-License-Identifier: GPL-2.0
#include "ring.h"

struct perf_event_mmap_page *ring_map(int fd, int data_pages)
{
	void *ring = mmap(NULL, (1 + data_pages) * getpagesize(), PROT_READ | PROT_WRITE,
			  MAP_SHARED, fd, 0);

	return ring == MAP_FAILED ? NULL : ring;
}

void ring_unmap(struct perf_event_mmap_page *ring)
{
	if (ring)
		munmap(ring, getpagesize() + ring->data_size);
}

static void ring_copy(struct perf_event_mmap_page *ring, void *to, size_t size)
{
	const char *data = (char *)ring + ring->data_offset;
	size_t start = ring->data_tail % ring->data_size;
	size_t first = size < ring->data_size - start ? size : ring->data_size - start;

	memcpy(to, data + start, first);
	memcpy((char *)to + first, data, size - first);
}

bool ring_next(struct perf_event_mmap_page *ring, struct record *record)
{
	if (__atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) == ring->data_tail)
		return false;

	ring_copy(ring, record, sizeof(record->header));
	ring_copy(ring, record, record->header.size);
	__atomic_store_n(&ring->data_tail, ring->data_tail + record->header.size,
			 __ATOMIC_RELEASE);
	return true;
}

int ring_count(struct perf_event_mmap_page *ring, __u32 type)
{
	static struct record record;
	int count = 0;

	while (ring_next(ring, &record))
		count += record.header.type == type;
	return count;
}
