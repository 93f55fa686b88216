// SPDX-License-Identifier: GPL-2.0
/*
 * The user and system time of each CPU, through hotplug.
 *
 * /proc/stat has a line for a CPU only while it is online, so there is none to
 * start from for a CPU that comes, and none to end with for one that goes. But
 * its first line sums all CPUs, online or not: what the others do not explain
 * of that belongs to the CPU that came or went. So that there is one such CPU
 * at a time, a thread reads the file at each of their uevents.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/socket.h>
#include <api/io.h>
#include <linux/kernel.h>
#include <linux/netlink.h>

#include "cpu-time.h"
#include "cpumap.h"
#include "debug.h"
#include "mutex.h"

enum { USER, SYSTEM, NR_MODES };

struct stat_line {
	/* In the file at the last reading, the one before, and any before that */
	bool	online, was_online, seen;
	s64	value[NR_MODES];
	/* Never goes back, and is @value - @base once that has caught up. */
	s64	ticks[NR_MODES];
	s64	base[NR_MODES];
};

static struct {
	/* For @lines */
	struct mutex		lock;
	int			nr_cpus;
	/* That of the sum is at -1. */
	struct stat_line	*lines;
	int			uevents;
} times;

static int read_lines(int fd)
{
	char buf[4096];
	struct io io;

	if (lseek(fd, 0, SEEK_SET))
		return -errno;

	for (int cpu = -1; cpu < times.nr_cpus; cpu++) {
		times.lines[cpu].was_online = times.lines[cpu].online;
		times.lines[cpu].online = false;
	}

	io__init(&io, fd, buf, sizeof(buf));
	while (io__get_char(&io) == 'c' && io__get_char(&io) == 'p' && io__get_char(&io) == 'u') {
		__u64 number, user, nice, system;
		int cpu, c = io__get_dec(&io, &number);

		/* The sum has a second space where the others have a number. */
		cpu = c == ' ' ? (int)number : -1;
		if ((cpu < 0 && io__get_char(&io) != ' ') || io__get_dec(&io, &user) != ' ' ||
		    io__get_dec(&io, &nice) != ' ' || io__get_dec(&io, &system) != ' ')
			return -EINVAL;

		if (cpu < times.nr_cpus) {
			times.lines[cpu].online = true;
			times.lines[cpu].value[USER] = user;
			times.lines[cpu].value[SYSTEM] = system;
		}

		do {
			c = io__get_char(&io);
		} while (c >= 0 && c != '\n');
	}

	return times.lines[-1].online ? 0 : -EINVAL;
}

/* Returns the ticks that @line has gained. */
static s64 advance(struct stat_line *line, int mode)
{
	s64 gain = line->value[mode] - line->base[mode] - line->ticks[mode];

	if (!line->online || !line->seen || gain < 0)
		return 0;

	line->ticks[mode] += gain;
	return gain;
}

static void account(int mode)
{
	s64 rest = advance(&times.lines[-1], mode);
	int nr_online = 0, nr_gone = 0, nr_new = 0, nr_heirs;

	for (int cpu = 0; cpu < times.nr_cpus; cpu++) {
		struct stat_line *line = &times.lines[cpu];

		rest -= advance(line, mode);
		nr_online += line->online;
		nr_gone += line->was_online && !line->online;
		nr_new += line->online && !line->seen;
	}

	/* Each line is rounded down. A new CPU has seldom had the time for more than that. */
	if (rest < 0 || (!nr_gone && rest <= nr_online))
		rest = 0;

	nr_heirs = nr_gone ?: nr_new;
	for (int cpu = -1; cpu < times.nr_cpus; cpu++) {
		struct stat_line *line = &times.lines[cpu];
		bool is_new = line->online && !line->seen;

		if (rest && (nr_gone ? line->was_online && !line->online : is_new)) {
			s64 share = rest / nr_heirs--;

			line->ticks[mode] += share;
			rest -= share;
		}
		if (is_new)
			line->base[mode] = line->value[mode] - line->ticks[mode];
	}
}

static int update(int fd)
{
	int err = read_lines(fd);

	if (err)
		return err;

	account(USER);
	account(SYSTEM);
	for (int cpu = -1; cpu < times.nr_cpus; cpu++)
		times.lines[cpu].seen |= times.lines[cpu].online;

	return 0;
}

static void *watch(void *arg __maybe_unused)
{
	/* Shared with this thread, it would keep the others from calling setns(). */
	unshare(CLONE_FS);

	for (;;) {
		char text[64] = "";
		ssize_t len = recv(times.uevents, text, sizeof(text) - 1, 0);
		int fd;

		/* ENOBUFS says that some were dropped. */
		if (len < 0 && errno != ENOBUFS && errno != EINTR)
			return NULL;
		if (len >= 0 && !strstr(text, "line@/devices/system/cpu/"))
			continue;

		fd = open("/proc/stat", O_RDONLY | O_CLOEXEC);
		if (fd < 0)
			continue;

		mutex_lock(&times.lock);
		update(fd);
		mutex_unlock(&times.lock);
		close(fd);
	}
}

static bool start_watching(void)
{
	struct sockaddr_nl kernel = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	sigset_t all, old;
	pthread_t thread;
	bool started;

	times.uevents = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT);
	if (times.uevents < 0)
		return false;

	/* Signals are for the main thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	started = !bind(times.uevents, (struct sockaddr *)&kernel, sizeof(kernel)) &&
		  !pthread_create(&thread, NULL, watch, NULL);
	pthread_sigmask(SIG_SETMASK, &old, NULL);

	if (started)
		pthread_detach(thread);
	else
		close(times.uevents);
	return started;
}

static int start(void)
{
	struct stat_line *lines;

	times.nr_cpus = cpu__max_cpu().cpu;
	lines = calloc(times.nr_cpus + 1, sizeof(*lines));
	if (!lines)
		return -ENOMEM;

	times.lines = lines + 1;
	mutex_init(&times.lock);
	if (!start_watching())
		pr_debug("Cannot listen for hotplug: CPUs that go together will share their time\n");

	return 0;
}

/* The clock ticks that @cpu has spent in a mode since the first call. @fd is of /proc/stat. */
int cpu_time__read(int fd, struct perf_cpu cpu, bool system, __u64 *ticks)
{
	int err = times.lines ? 0 : start();

	if (err)
		return err;
	if (cpu.cpu < -1 || cpu.cpu >= times.nr_cpus)
		return -ENODEV;

	mutex_lock(&times.lock);
	err = update(fd);
	*ticks = times.lines[cpu.cpu].ticks[system ? SYSTEM : USER];
	mutex_unlock(&times.lock);

	return err;
}

/* Whether @cpu has been online since the first reading. */
bool cpu_time__has(struct perf_cpu cpu)
{
	bool seen;

	if (!times.lines || cpu.cpu < -1 || cpu.cpu >= times.nr_cpus)
		return false;

	mutex_lock(&times.lock);
	seen = times.lines[cpu.cpu].seen;
	mutex_unlock(&times.lock);

	return seen;
}
