/* SPDX-License-Identifier: GPL-2.0 */
/* Take CPUs up and down, and leave them as they were however the program ends. */
#ifndef PERF_EVENTS_HOTPLUG_H
#define PERF_EVENTS_HOTPLUG_H

#include <signal.h>
#include <sys/wait.h>

#include "helpers.h"

/* On a debug kernel in an emulator, one offline cycle can take many seconds. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	600

#define CPU_SYSFS	"/sys/devices/system/cpu"

/* The CPUs, other than 0, that the caller can switch, by their state at the start */
static cpu_set_t found_online, found_offline;

static inline int cpu_write(int cpu, const char *file, int value)
{
	char path[128];

	snprintf(path, sizeof(path), CPU_SYSFS "/cpu%d/%s", cpu, file);
	return write_file(path, "%d", value);
}

static inline int cpu_up(int cpu)
{
	return cpu_write(cpu, "online", 1);
}

static inline int cpu_down(int cpu)
{
	return cpu_write(cpu, "online", 0);
}

static inline int last_cpu(cpu_set_t *set)
{
	int cpu = CPU_SETSIZE - 1;

	while (cpu >= 0 && !CPU_ISSET(cpu, set))
		cpu--;
	return cpu;
}

/* The number of the hotplug state called @name */
static inline int hotplug_state(const char *name)
{
	FILE *file = fopen(CPU_SYSFS "/hotplug/states", "r");
	int number, found = -1;
	char state[128];

	while (file && fscanf(file, "%d: %127[^\n]", &number, state) == 2) {
		if (!strcmp(state, name))
			found = number;
	}
	if (file)
		fclose(file);
	return found;
}

static struct {
	char *path, *value;
} kept_settings[16];
static int nr_kept_settings;

/*
 * Have cpus_supervise(), which comes after this, restore the file at @path too:
 * its first word, or its choice in brackets. The last one kept is restored first.
 */
static inline void keep_setting(const char *path)
{
	FILE *file = fopen(path, "r");
	char line[128], *choice;

	if (!file)
		return;
	if (nr_kept_settings == ARRAY_SIZE(kept_settings))
		ksft_exit_fail_msg("too many settings to keep\n");
	if (fgets(line, sizeof(line), file)) {
		choice = strchr(line, '[');
		choice = choice ? choice + 1 : line;
		kept_settings[nr_kept_settings].path = strdup(path);
		kept_settings[nr_kept_settings++].value = strndup(choice, strcspn(choice, "\n ]"));
	}
	fclose(file);
}

static inline void cpus_restore(void)
{
	for (int i = nr_kept_settings - 1; i >= 0; i--)
		write_file(kept_settings[i].path, "%s", kept_settings[i].value);

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		bool online = CPU_ISSET(cpu, &found_online);

		if (!online && !CPU_ISSET(cpu, &found_offline))
			continue;
		cpu_write(cpu, "hotplug/fail", -1);
		if (cpu_write(cpu, "online", online))
			ksft_print_msg("cannot restore CPU %d: %s\n", cpu, strerror(errno));
	}
}

/*
 * Call this first. It returns in a child. The parent waits for that, or for a
 * signal, then for every descendant, and restores the CPUs. A fixture's
 * teardown would not do: it is not run after a timeout or a signal.
 */
static inline void cpus_supervise(void)
{
	int alive[2], status, number;
	sigset_t signals, before;
	char path[128];
	pid_t child;

	for (int cpu = 1; cpu < CPU_SETSIZE; cpu++) {
		snprintf(path, sizeof(path), CPU_SYSFS "/cpu%d/online", cpu);
		if (!access(path, W_OK))
			CPU_SET(cpu, read_number("%s", path) ? &found_online : &found_offline);
	}

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGQUIT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, &before);

	child = pipe(alive) ? -1 : fork();
	if (child < 0)
		ksft_exit_fail_msg("cannot supervise the tests: %s\n", strerror(errno));
	if (!child) {
		sigprocmask(SIG_SETMASK, &before, NULL);
		return;
	}

	close(alive[1]);
	while (!waitpid(child, &status, WNOHANG)) {
		if (!sigwait(&signals, &number) && number != SIGCHLD)
			kill(child, SIGKILL);
	}
	while (read(alive[0], path, 1) > 0)
		;
	cpus_restore();
	exit(WIFEXITED(status) ? WEXITSTATUS(status) : KSFT_FAIL);
}

#endif /* PERF_EVENTS_HOTPLUG_H */
