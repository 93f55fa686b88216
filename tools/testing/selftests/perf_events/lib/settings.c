// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <sys/wait.h>

#include "settings.h"

#define SAMPLE_RATE	SYSCTL "perf_event_max_sample_rate"
#define TIME_PERCENT	SYSCTL "perf_cpu_time_max_percent"
#define VALUE_SIZE	128

static struct setting {
	char *path;
	char value[VALUE_SIZE];
} kept[24];
static int nr_kept;

static bool read_setting(const char *path, char value[VALUE_SIZE])
{
	FILE *file = fopen(path, "r");
	char line[VALUE_SIZE], *choice;
	bool found;

	if (!file)
		return false;
	found = fgets(line, sizeof(line), file);
	fclose(file);
	if (!found)
		return false;

	choice = strchr(line, '[');
	choice = choice ? choice + 1 : line;
	choice[strcspn(choice, "\n ]")] = '\0';
	memcpy(value, choice, strlen(choice) + 1);
	return true;
}

void keep_setting(const char *path)
{
	if (nr_kept == ARRAY_SIZE(kept))
		ksft_exit_fail_msg("too many settings to keep\n");
	if (read_setting(path, kept[nr_kept].value))
		kept[nr_kept++].path = strdup(path);
}

static int setting_restore(const struct setting *setting)
{
	char now[VALUE_SIZE];

	if (read_setting(setting->path, now) && !strcmp(now, setting->value))
		return 0;
	if (!strcmp(setting->path, SAMPLE_RATE))
		return set_sample_rate(atol(setting->value));
	return write_file(setting->path, "%s", setting->value);
}

int settings_restore(void)
{
	int ret = 0;

	for (int i = nr_kept - 1; i >= 0; i--) {
		if (setting_restore(&kept[i])) {
			ksft_print_msg("cannot restore %s: %s\n", kept[i].path, strerror(errno));
			ret = -1;
		}
	}
	return ret;
}

void supervise(int (*restore)(void))
{
	int alive[2], status, number;
	sigset_t signals, before;
	pid_t child;
	char byte;

	keep_setting(TIME_PERCENT);
	keep_setting(SAMPLE_RATE);
	keep_setting(PARANOID);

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
		ksft_exit_fail_msg("cannot start the tests: %s\n", strerror(errno));
	if (!child) {
		sigprocmask(SIG_SETMASK, &before, NULL);
		return;
	}

	close(alive[1]);
	while (!waitpid(child, &status, WNOHANG)) {
		if (!sigwait(&signals, &number) && number != SIGCHLD)
			kill(child, SIGKILL);
	}
	while (read(alive[0], &byte, 1) > 0)
		;
	restore();
	exit(WIFEXITED(status) ? WEXITSTATUS(status) : KSFT_FAIL);
}

bool may_change_settings(void)
{
	return !access(PARANOID, W_OK);
}

/* The kernel takes no rate while the percentage is 0 or 100. */
int set_sample_rate(long rate)
{
	long percent = read_number(TIME_PERCENT);
	int ret;

	if (read_number(SAMPLE_RATE) == rate)
		return 0;
	if (write_file(TIME_PERCENT, "99"))
		return -1;
	ret = write_file(SAMPLE_RATE, "%ld", rate);
	return write_file(TIME_PERCENT, "%ld", percent) ?: ret;
}

int throttle_at_once(void)
{
	return set_sample_rate(1);
}
