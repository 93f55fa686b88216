// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "../lib/settings.h"
#include "scene.h"

#define PATIENCE_MS	120000
#define MAX_FINDINGS	32

char scene_name[SCENE_NAME_SIZE];

static struct {
	char description[512];
	struct finding finding[MAX_FINDINGS];
	int nr_findings;
} scene;

int between(int least, int most)
{
	return least + below(most - least + 1);
}

void describe(const char *format, ...)
{
	size_t used = strlen(scene.description);
	va_list args;

	va_start(args, format);
	vsnprintf(scene.description + used, sizeof(scene.description) - used, format, args);
	va_end(args);
}

void scene_begin(void)
{
	ksft_print_msg("%s begins:%s\n", scene_name, scene.description);
	fflush(stdout);
}

long need(long result, const char *what)
{
	if (result >= 0)
		return result;
	ksft_print_msg("%s stops: %s: %s\n", scene_name, what, strerror(errno));
	fflush(stdout);
	_exit(STOPPED);
}

struct finding *finding_of(const char *format, ...)
{
	struct finding new = {};
	va_list args;

	va_start(args, format);
	vsnprintf(new.subject, sizeof(new.subject), format, args);
	va_end(args);

	for (int i = 0; i < scene.nr_findings; i++) {
		if (!strcmp(scene.finding[i].subject, new.subject))
			return &scene.finding[i];
	}
	errno = E2BIG;
	need(MAX_FINDINGS - 1 - scene.nr_findings, "adding a subject");
	scene.finding[scene.nr_findings] = new;
	return &scene.finding[scene.nr_findings++];
}

void grade(struct finding *finding, enum grade given, const char *format, ...)
{
	va_list args;

	if (given <= finding->grade)
		return;
	finding->grade = given;
	va_start(args, format);
	vsnprintf(finding->detail, sizeof(finding->detail), format, args);
	va_end(args);
}

void settle_memory(void)
{
	need(mlockall(MCL_CURRENT), "mlockall");
	wall_ns();
}

pid_t fork_helper(void)
{
	pid_t pid = need(fork(), "fork");

	if (!pid)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pid;
}

void end_helper(pid_t pid)
{
	kill(pid, SIGKILL);
	need(waitpid(pid, NULL, 0), "waitpid");
}

void limit_sample_rate(long rate)
{
	need(set_sample_rate(rate), "setting the sample rate");
}

/* Returns whether nothing was wrong. */
static bool print_findings(void)
{
	static const char *const names[] = { "exact", "declared", "wrong" };
	bool good = true;

	for (struct finding *f = scene.finding; f < scene.finding + scene.nr_findings; f++) {
		ksft_print_msg("%s %s %s%s%s\n", scene_name, f->subject, names[f->grade],
			       f->grade == EXACT ? "" : ": ", f->detail);
		good &= f->grade != WRONG;
	}
	fflush(stdout);
	return good;
}

enum ending scene_play(const char *kind, void (*play)(void), unsigned long number)
{
	unsigned long stream = number;
	struct pollfd process = { .events = POLLIN };
	int status, ready;
	pid_t pid;

	for (const char *letter = kind; *letter; letter++)
		stream = stream * 131 + *letter;
	random_start(stream);
	snprintf(scene_name, sizeof(scene_name), "%s.%lu", kind, number);
	fflush(stdout);

	pid = fork_helper();
	if (!pid) {
		/* Let go of supervise(), which would wait for ever for a scene that hangs. */
		syscall(__NR_close_range, STDERR_FILENO + 1, ~0U, 0);
		need(pin_to_cpu(0, STAGE_CPU), "moving to the stage");
		play();
		_exit(print_findings() ? PASSED : FAILED);
	}

	process.fd = need(syscall(__NR_pidfd_open, pid, 0), "pidfd_open");
	ready = need(poll(&process, 1, PATIENCE_MS), "poll");
	close(process.fd);
	if (!ready) {
		ksft_print_msg("%s hangs\n", scene_name);
		fflush(stdout);
		kill(pid, SIGKILL);
		return HUNG;
	}

	need(waitpid(pid, &status, 0), "waitpid");
	if (WIFSIGNALED(status))
		ksft_print_msg("%s stops: %s\n", scene_name, strsignal(WTERMSIG(status)));
	else if (WEXITSTATUS(status) != STOPPED)
		ksft_print_msg("%s ends\n", scene_name);
	return status ? FAILED : PASSED;
}
