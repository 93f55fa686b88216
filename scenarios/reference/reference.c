// SPDX-License-Identifier: GPL-2.0
/*
 * Checks the PMU model through a driver that was not written for it. This runs
 * in a guest, on each CPU in turn, and exits with 0 if all is exact.
 */
#define _GNU_SOURCE
#include <err.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <linux/perf_event.h>

#define PERIOD		10007
#define ROUNDS		5000000
#define RING_PAGES	64
#define CYCLES_PER_INSN	2

struct sample {
	struct perf_event_header header;
	__u64 ip, nr, precise, instructions, cycles, branches;
};

static int failures;

static void expect(const char *what, long long got, long long want)
{
	printf("  %-44s %lld%s\n", what, got, got == want ? "" : "  WRONG");
	if (got != want) {
		printf("  %-44s %lld\n", "... should be", want);
		failures++;
	}
}

/* Two instructions a round, of which one is a branch. */
static void work(long rounds)
{
	asm volatile("1: dec %0; jnz 1b" : "+r" (rounds) : : "cc");
}

/* On a hybrid CPU a generic event must name its PMU, and just one is right for @cpu. */
static __u64 pmu_of(int cpu)
{
	FILE *file = fopen(cpu & 2 ? "/sys/devices/cpu_atom/type" : "/sys/devices/cpu_core/type",
			   "r");
	__u64 type = 0;

	if (file && (fscanf(file, "%llu", &type) != 1 || fclose(file)))
		errx(1, "cannot read the type of the PMU");
	return type << PERF_PMU_TYPE_SHIFT;
}

static int open_event(int cpu, __u64 config, int leader, bool precise)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = pmu_of(cpu) | config,
		.disabled = leader < 0,
		.exclude_kernel = 1,
		.precise_ip = precise ? 2 : 0,
		.sample_period = precise ? PERIOD : 0,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_READ,
		.read_format = precise ? PERF_FORMAT_GROUP : 0,
	};
	int fd = syscall(__NR_perf_event_open, &attr, 0, cpu, leader, 0);

	if (fd < 0)
		err(1, "perf_event_open");
	return fd;
}

static long long count_work(int fd, long rounds)
{
	long long count;

	ioctl(fd, PERF_EVENT_IOC_RESET, 0);
	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	work(rounds);
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	if (read(fd, &count, sizeof(count)) != sizeof(count))
		err(1, "read");
	return count;
}

static void check_count(int cpu, const char *what, __u64 config, int per_round)
{
	int fd = open_event(cpu, config, -1, false);

	expect(what, count_work(fd, ROUNDS + 1) - count_work(fd, 1), per_round * ROUNDS);
	close(fd);
}

static void check_snapshots(int cpu)
{
	int leader = open_event(cpu, PERF_COUNT_HW_INSTRUCTIONS, -1, true);
	int siblings[] = {
		open_event(cpu, PERF_COUNT_HW_INSTRUCTIONS, leader, false),
		open_event(cpu, PERF_COUNT_HW_CPU_CYCLES, leader, false),
		open_event(cpu, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, leader, false),
	};
	size_t size = (RING_PAGES + 1) * getpagesize();
	struct perf_event_mmap_page *ring;
	int samples = 0, wrong = 0;
	struct sample *sample;

	ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, leader, 0);
	if (ring == MAP_FAILED)
		err(1, "mmap");

	ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
	work(ROUNDS);
	ioctl(leader, PERF_EVENT_IOC_DISABLE, 0);

	for (__u64 at = 0; at < ring->data_head; at += sample->header.size) {
		sample = (void *)ring + ring->data_offset + at;
		if (sample->header.type != PERF_RECORD_SAMPLE)
			continue;
		samples++;
		/* Linux stretches a period by one when a task switch leaves just one to go. */
		wrong += sample->precise - samples * PERIOD > 2 ||
			 sample->instructions != sample->precise ||
			 sample->cycles != sample->precise * CYCLES_PER_INSN ||
			 sample->ip - (unsigned long)work > 8;
	}
	expect("samples", samples, 2 * ROUNDS / PERIOD);
	expect("samples with a wrong IP or sibling", wrong, 0);

	munmap(ring, size);
	for (int i = 0; i < 3; i++)
		close(siblings[i]);
	close(leader);
}

int main(void)
{
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		cpu_set_t set;

		CPU_ZERO(&set);
		CPU_SET(cpu, &set);
		if (sched_setaffinity(0, sizeof(set), &set))
			err(1, "sched_setaffinity");

		printf("CPU %d\n", cpu);
		check_count(cpu, "instructions", PERF_COUNT_HW_INSTRUCTIONS, 2);
		check_count(cpu, "cycles", PERF_COUNT_HW_CPU_CYCLES, 2 * CYCLES_PER_INSN);
		check_count(cpu, "branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 1);
		check_snapshots(cpu);
	}
	return !!failures;
}
