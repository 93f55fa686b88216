// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "task.h"

int allowed_cpu(int n)
{
	cpu_set_t set;

	if (sched_getaffinity(0, sizeof(set), &set))
		return -1;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &set) && !n--)
			return cpu;
	}
	return -1;
}

int last_cpu(cpu_set_t *set)
{
	int cpu = CPU_SETSIZE - 1;

	while (cpu >= 0 && !CPU_ISSET(cpu, set))
		cpu--;
	return cpu;
}

int pin_to_cpu(pid_t pid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return sched_setaffinity(pid, sizeof(set), &set);
}

int set_priority(pid_t pid, int priority)
{
	struct sched_param param = { .sched_priority = priority };

	return sched_setscheduler(pid, SCHED_FIFO, &param);
}

__u64 clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MSEC + now.tv_nsec;
}

__u64 wall_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC_RAW);
}

long context_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

void spin(__u64 ns)
{
	__u64 end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ns;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		;
}

void spin_in_user_mode(int rounds)
{
	for (int i = 0; i < rounds; i++)
		asm volatile("nop");
}

int fault_pages(int pages)
{
	size_t page = getpagesize(), size = pages * page;
	char *area;

	area = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (area == MAP_FAILED)
		return -1;
	madvise(area, size, MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < size; offset += page)
		__atomic_store_n(area + offset, 1, __ATOMIC_RELAXED);
	return munmap(area, size);
}

void *shared_memory(size_t size)
{
	void *area = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return area == MAP_FAILED ? NULL : area;
}
