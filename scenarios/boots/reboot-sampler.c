// SPDX-License-Identifier: GPL-2.0
/*
 * A dormant sampler takes no interrupt after the reboot notifiers have run.
 *
 * A reboot moves to CPU 0 once they have. A spinner of a higher priority holds
 * it there, so that this can look on from CPU 1, until init kills the spinner.
 */
#define _GNU_SOURCE
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/reboot.h>
#include <sys/syscall.h>

/* Beside the host's <linux/perf_event.h>, which does not know the bit */
#include "../../include/uapi/linux/perf_dormant.h"

#define PERIOD	1000000

static unsigned long *spins;

static void settle(int cpu, int priority)
{
	struct sched_param param = { .sched_priority = priority };
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set) ||
	    sched_setscheduler(0, priority ? SCHED_FIFO : SCHED_OTHER, &param))
		err(1, "cannot move to CPU %d", cpu);
}

static int open_sampler(int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.sample_period = PERIOD,
	};
	__u64 flags = PERF_ATTR_FLAG_DORMANT;
	int fd;

	memcpy((char *)&attr.read_format + sizeof(attr.read_format), &flags, sizeof(flags));
	fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0);
	if (fd < 0)
		err(1, "cannot open a dormant sampler on CPU %d", cpu);
	return fd;
}

static void await_park(int fd)
{
	struct perf_dormant_status status = { .size = sizeof(status) };

	while (!(status.flags & PERF_DORMANT_PARKED)) {
		if (ioctl(fd, PERF_EVENT_IOC_DORMANT_STATUS, &status))
			err(1, "cannot read the status");
	}
}

static long pmi_count(void)
{
	FILE *file = fopen("/proc/interrupts", "r");
	long first = -1, second = 0;
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		if (sscanf(line, " PMI: %ld %ld", &first, &second) == 2)
			break;
	}
	if (first < 0)
		errx(1, "/proc/interrupts has no PMI line");
	fclose(file);
	return first + second;
}

/* The PMU's interrupts while CPU 0 runs for many periods, and CPU 1 waits busily */
static long interrupts_during_work(void)
{
	long before = pmi_count();
	unsigned long end = __atomic_load_n(spins, __ATOMIC_RELAXED) + 5 * PERIOD;

	while (__atomic_load_n(spins, __ATOMIC_RELAXED) < end)
		;
	return pmi_count() - before;
}

int main(void)
{
	int fd[] = { open_sampler(0), open_sampler(1) };
	long before, after;

	spins = mmap(NULL, sizeof(*spins), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		     -1, 0);
	settle(1, 0);
	if (!fork()) {
		settle(0, 2);
		for (;;)
			__atomic_fetch_add(spins, 1, __ATOMIC_RELAXED);
	}
	before = interrupts_during_work();

	if (!fork()) {
		settle(1, 1);
		reboot(RB_AUTOBOOT);
		err(1, "cannot reboot");
	}
	await_park(fd[0]);
	await_park(fd[1]);
	after = interrupts_during_work();

	printf("1..1\n");
	printf("# %ld interrupts before the reboot notifiers, and %ld after\n", before, after);
	printf("%s 1 quiet_after_the_notifiers\n", before && !after ? "ok" : "not ok");
	return 0;
}
