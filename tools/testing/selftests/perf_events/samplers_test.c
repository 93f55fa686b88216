// SPDX-License-Identifier: GPL-2.0
/* Several events that sample one page fault each get what they would get alone. */
#include "../kselftest_harness.h"
#include "lib/bpf_reader.h"
#include "lib/ring.h"

#define FAULTS		200

static int open_sampler(struct perf_event_attr attr)
{
	attr.sample_period = 1;
	attr.disabled = 1;
	return perf_open(&attr, 0, -1, -1, 0);
}

/* Both events see the same faults, all of them in fault_pages(). */
static int sample_faults(int fd[2])
{
	return fault_pages(1) ||
	       ioctl(fd[0], PERF_EVENT_IOC_ENABLE, 0) || ioctl(fd[1], PERF_EVENT_IOC_ENABLE, 0) ||
	       fault_pages(FAULTS) ||
	       ioctl(fd[0], PERF_EVENT_IOC_DISABLE, 0) || ioctl(fd[1], PERF_EVENT_IOC_DISABLE, 0);
}

/* They differ in their id, their clock, their call chain and their size. */
TEST(each_gets_its_own_record)
{
	const __u64 common = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN;
	const clockid_t clocks[2] = { CLOCK_MONOTONIC, CLOCK_REALTIME };
	struct perf_event_mmap_page *ring[2];
	static struct record record;
	__u64 id[2], start[2];
	int fd[2];

	for (int i = 0; i < 2; i++) {
		struct perf_event_attr attr = user_faults_attr();

		attr.sample_type = common | (i ? PERF_SAMPLE_REGS_USER : 0);
		attr.use_clockid = 1;
		attr.clockid = clocks[i];
		attr.exclude_callchain_user = i;
		attr.sample_regs_user = i;
		fd[i] = open_sampler(attr);
		if (fd[i] < 0)
			SKIP(return, "cannot sample page faults: %s", strerror(errno));
		ring[i] = ring_map(fd[i], 64);
		ASSERT_NE(NULL, ring[i]);
		ASSERT_EQ(0, ioctl(fd[i], PERF_EVENT_IOC_ID, &id[i]));
		start[i] = clock_ns(clocks[i]);
	}
	ASSERT_EQ(0, sample_faults(fd));

	for (int i = 0; i < 2; i++) {
		__u64 end = clock_ns(clocks[i]);
		int samples = 0;

		for (; ring_next(ring[i], &record); samples++) {
			__u64 frames = record.word[2];

			ASSERT_EQ(PERF_RECORD_SAMPLE, record.header.type);
			ASSERT_EQ(id[i], record.word[0]);
			ASSERT_LE(start[i], record.word[1]);
			ASSERT_GE(end, record.word[1]);
			ASSERT_EQ(!i, frames > 0);
			/* The registers take a word for their ABI, and one for the first. */
			ASSERT_EQ(sizeof(record.header) + (3 + frames + 2 * i) * sizeof(__u64),
				  record.header.size);
		}
		EXPECT_EQ(FAULTS, samples);
	}
}

struct profile {
	struct bpf_stack_build_id frame;
	__u64 resolved;
};

/* A program that counts the samples whose first user frame it can give a build id */
static int load_profiler(int map)
{
	const struct bpf_insn insns[] = {
		INSN_MAP(BPF_REG_6, BPF_PSEUDO_MAP_VALUE, map), INSN_EMPTY,
		INSN_COPY(BPF_REG_2, BPF_REG_6),
		INSN_SET(BPF_REG_3, sizeof(struct bpf_stack_build_id)),
		INSN_SET(BPF_REG_4, BPF_F_USER_STACK | BPF_F_USER_BUILD_ID),
		INSN_CALL(BPF_FUNC_get_stack),
		/* if (frame.status == BPF_STACK_BUILD_ID_VALID) resolved++ */
		INSN(BPF_LDX | BPF_MEM | BPF_W, BPF_REG_0, BPF_REG_6, 0, 0),
		INSN(BPF_JMP | BPF_JNE | BPF_K, BPF_REG_0, 0, 2, BPF_STACK_BUILD_ID_VALID),
		INSN_SET(BPF_REG_0, 1),
		INSN(BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_6, BPF_REG_0,
		     offsetof(struct profile, resolved), BPF_ADD),
		INSN_SET(BPF_REG_0, 0),
		INSN_EXIT,
	};

	return bpf_load(BPF_PROG_TYPE_PERF_EVENT, insns, ARRAY_SIZE(insns));
}

/* A lookup needs the CPU's one irq_work, which is free again once interrupts have been on. */
TEST(each_profiler_gets_its_build_ids)
{
	struct profile profile;
	int fd[2], map[2];

	if (!have_bpf())
		SKIP(return, "cannot run BPF tracing programs: %s", strerror(errno));

	for (int i = 0; i < 2; i++) {
		map[i] = bpf_new_map(BPF_MAP_TYPE_ARRAY, sizeof(profile));
		fd[i] = open_sampler(user_faults_attr());
		ASSERT_EQ(0, ioctl(fd[i], PERF_EVENT_IOC_SET_BPF, load_profiler(map[i])));
	}
	ASSERT_EQ(0, sample_faults(fd));

	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, bpf_element(BPF_MAP_LOOKUP_ELEM, map[i], &profile));
		EXPECT_EQ(FAULTS, profile.resolved);
	}
}

TEST_HARNESS_MAIN
