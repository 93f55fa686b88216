// SPDX-License-Identifier: GPL-2.0
/* PERF_FORMAT_LOST gives an inherited event's losses while it has a child. */
#include <signal.h>

#include "../kselftest_harness.h"
#include "lib/ring.h"
#include "lib/sources.h"

#define HITS	5

FIXTURE(lost) {
	int fd;
	struct perf_event_mmap_page *ring;
	pid_t child;
};

FIXTURE_VARIANT(lost) {
	__u64 format;
	int word;	/* of the values, at which PERF_FORMAT_LOST is */
};

FIXTURE_VARIANT_ADD(lost, single) { PERF_FORMAT_LOST, 1 };
FIXTURE_VARIANT_ADD(lost, group) { PERF_FORMAT_LOST | PERF_FORMAT_GROUP, 2 };

FIXTURE_SETUP(lost)
{
	struct perf_event_attr attr = source_attr(TRACE);
	int cpu = allowed_cpu(0);

	ASSERT_EQ(0, pin_to_cpu(0, cpu));
	attr.inherit = 1;
	attr.read_format = variant->format;
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_READ;
	self->fd = perf_open(&attr, 0, cpu, -1, 0);
	if (self->fd < 0)
		SKIP(return, "cannot open a tracepoint: %s", strerror(errno));
	self->ring = ring_map(self->fd, 1);
	ASSERT_NE(NULL, self->ring);

	ASSERT_EQ(0, ioctl(self->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 1));
	for (int i = 0; i < HITS; i++)
		fire(TRACE);
	ASSERT_EQ(0, ioctl(self->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 0));
}

FIXTURE_TEARDOWN(lost)
{
	if (self->child > 0) {
		kill(self->child, SIGKILL);
		waitpid(self->child, NULL, 0);
	}
}

TEST_F(lost, in_a_read)
{
	__u64 word[3];

	self->child = fork();
	ASSERT_LE(0, self->child);
	while (!self->child)
		pause();

	ASSERT_EQ(0, read_bytes(self->fd, word, sizeof(word)));
	EXPECT_EQ(HITS, word[variant->word]);
}

TEST_F(lost, in_the_sample_of_a_child)
{
	static struct record record;
	pid_t child = fork();

	if (!child) {
		fire(TRACE);
		_exit(0);
	}
	ASSERT_EQ(child, waitpid(child, NULL, 0));

	ASSERT_TRUE(ring_next(self->ring, &record));
	ASSERT_EQ(PERF_RECORD_LOST, record.header.type);
	ASSERT_TRUE(ring_next(self->ring, &record));
	ASSERT_EQ(PERF_RECORD_SAMPLE, record.header.type);
	EXPECT_EQ(HITS, record.word[1 + variant->word]);
}

TEST_HARNESS_MAIN
