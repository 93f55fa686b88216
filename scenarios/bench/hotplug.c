// SPDX-License-Identifier: GPL-2.0
/*
 * hotplug cycle N      kernel instructions to take a CPU with N dormant events down and up
 * hotplug irqs-off N   the longest stretch of that with interrupts off
 * hotplug missed HOW   user instructions that run on the CPU once it is up, and that an event
 *                      misses. The event is "dormant", or "reopened" on the CPU's uevent.
 */
#include "bench.h"

#include <stddef.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <linux/netlink.h>

#define CYCLES		9
#define WORKER_CPU	2

/* The host's headers do not know the bit: the last of the flags. */
static struct perf_event_attr dormant(struct perf_event_attr attr)
{
	((unsigned char *)&attr)[offsetof(struct perf_event_attr, wakeup_events) - 1] |= 0x80;
	return attr;
}

/*
 * Software events, since all of those go on at once: with hardware events, few would fit. A third
 * are for the root cgroup, which is that of the thread that wakes them.
 */
static void cycle(int nr, enum meter which)
{
	const struct rlimit files = { nr + 16, nr + 16 };
	struct cost costs[CYCLES] = {};
	int fd = -1, cgroup = must(open("/sys/fs/cgroup", O_RDONLY));

	/* On a CPU that is up, each open would reschedule all the events before it. */
	must(setrlimit(RLIMIT_NOFILE, &files));
	set_online(false);
	for (int i = 0; i < nr; i++)
		fd = open_event(dormant(i % 2 ? SOFTWARE(CPU_CLOCK) : SOFTWARE(ALIGNMENT_FAULTS)),
				i % 3 ? -1 : cgroup, CPU, -1, i % 3 ? 0 : PERF_FLAG_PID_CGROUP);

	for (int i = 0; i < CYCLES; i++) {
		__u64 here = meter(which, 0), there = meter(which, CPU);

		set_online(true);
		set_online(false);
		if (which == KERNEL) {
			costs[i].instructions = meter(which, 0) - here + meter(which, CPU) - there;
		} else {
			here = meter(which, 0);
			there = meter(which, CPU);
			costs[i].instructions = here > there ? here : there;
		}
	}
	if (nr && !read_count(fd))
		errx(1, "the events never ran");
	/* One CPU spins while it waits for the other, which only ever adds. */
	if (which == KERNEL)
		report(costs, CYCLES, 0, 25, 50);
	else
		report(costs, CYCLES, 25, 50, 75);

	closefrom(3);
	set_online(true);
}

/* Move to the CPU as soon as it takes a task, and work there until told to stop. */
static void work(atomic_int *state)
{
	must(move_to(WORKER_CPU));
	*state = 1;
	while (move_to(CPU))
		asm volatile("pause");
	*state = 2;
	while (*state == 2)
		asm volatile(".rept 1000; nop; .endr; pause");
	exit(0);
}

static void wait_for_state(atomic_int *state, int wanted)
{
	while (*state != wanted)
		usleep(1000);
}

static void wait_for_uevent(int uevents)
{
	char text[4096] = "";

	while (strcmp(text, "online@/devices/system/cpu/cpu1"))
		must(recv(uevents, text, sizeof(text) - 1, 0));
}

/* Prints the mean, which unlike the median is 0 only if every cycle's figure is. */
static void missed(bool reopen)
{
	atomic_int *state = shared_int();
	const struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	int fd = -1, uevents = must(socket(AF_NETLINK, SOCK_DGRAM, NETLINK_KOBJECT_UEVENT));
	struct perf_event_attr attr = HARDWARE(INSTRUCTIONS);
	long long total = 0, least = 0, most = 0;

	attr.exclude_kernel = 1;
	must(bind(uevents, (struct sockaddr *)&address, sizeof(address)));

	for (int i = 0; i < CYCLES; i++) {
		long long before, lost;

		set_online(false);
		if (!reopen)
			fd = open_event(dormant(attr), -1, CPU, -1, 0);
		before = meter(USER, CPU);

		*state = 0;
		if (!must(fork()))
			work(state);
		wait_for_state(state, 1);
		if (!must(fork())) {
			set_online(true);
			exit(0);
		}
		wait_for_uevent(uevents);
		if (reopen)
			fd = open_event(attr, -1, CPU, -1, 0);

		wait_for_state(state, 2);
		*state = 3;
		while (wait(NULL) > 0)
			;

		lost = llabs((long long)(meter(USER, CPU) - before - read_count(fd)));
		close(fd);
		total += lost;
		least = !i || lost < least ? lost : least;
		most = lost > most ? lost : most;
	}
	printf("%.1f %lld 0 0\n", (double)total / CYCLES, most - least);
}

int main(int argc, char **argv)
{
	const char *what = argc == 3 ? argv[1] : "";

	start_meter(0);
	if (!strcmp(what, "cycle"))
		cycle(atoi(argv[2]), KERNEL);
	else if (!strcmp(what, "irqs-off"))
		cycle(atoi(argv[2]), IRQS_OFF);
	else if (!strcmp(what, "missed"))
		missed(!strcmp(argv[2], "reopened"));
	else
		errx(2, "usage: hotplug cycle N | irqs-off N | missed dormant | missed reopened");
	return 0;
}
