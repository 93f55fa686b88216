/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Play one scene in a process of its own, and print what it found:
 *
 *   # storm.3 begins: WHAT THE SEED MADE OF IT
 *   # storm.3 SUBJECT exact|declared|wrong: DETAIL
 *   # storm.3 SUBJECT stretch: INSTRUCTIONS
 *   # storm.3 ends
 *
 * No random choice depends on a result, so two kernels print the same scenes
 * and subjects. A scene whose call fails "stops", and one that does not end in
 * time "hangs".
 */
#ifndef PERF_EVENTS_SCENES_SCENE_H
#define PERF_EVENTS_SCENES_SCENE_H

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "../gate.h"
#include "../times.h"
#include "../stress/kinds.h"
#include "../stress/random.h"

/* The scenes are watched from HOME_CPU, which a hang of STAGE_CPU leaves running. */
#define HOME_CPU	0
#define STAGE_CPU	1
#define PATIENCE_MS	120000
#define MAX_FINDINGS	32

#define ONE_OF(...) ({					\
	const long choices_[] = { __VA_ARGS__ };	\
							\
	choices_[below(ARRAY_SIZE(choices_))];		\
})

enum grade {
	EXACT,
	DECLARED,	/* something is missing, and the times say so */
	WRONG,
};

enum ending { PASSED, FAILED, STOPPED, HUNG };

/* The worst that was seen of one subject */
struct finding {
	char subject[32];
	enum grade grade;
	char detail[192];
};

static struct {
	char name[32];
	char description[512];
	struct finding finding[MAX_FINDINGS];
	int nr_findings;
} scene;

static struct sysctls sysctls;

static inline int between(int least, int most)
{
	return least + below(most - least + 1);
}

/* Add to the description of the scene. */
static inline __printf(1, 2) void describe(const char *format, ...)
{
	size_t used = strlen(scene.description);
	va_list args;

	va_start(args, format);
	vsnprintf(scene.description + used, sizeof(scene.description) - used, format, args);
	va_end(args);
}

/* Call this before anything that may hang. */
static inline void scene_begin(void)
{
	ksft_print_msg("%s begins:%s\n", scene.name, scene.description);
	fflush(stdout);
}

/* @result is that of a call that has no reason to fail, and is returned. */
static inline long need(long result, const char *what)
{
	if (result >= 0)
		return result;
	ksft_print_msg("%s stops: %s: %s\n", scene.name, what, strerror(errno));
	fflush(stdout);
	_exit(STOPPED);
}

/* The finding about a subject, which is exact until it is graded */
static inline __printf(1, 2) struct finding *finding_of(const char *format, ...)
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

static inline __printf(3, 4) void grade(struct finding *finding, enum grade given,
					const char *format, ...)
{
	va_list args;

	if (given <= finding->grade)
		return;
	finding->grade = given;
	va_start(args, format);
	vsnprintf(finding->detail, sizeof(finding->detail), format, args);
	va_end(args);
}

/* Until its next fork() the caller takes no page fault but those that it asks for. */
static inline void settle_memory(void)
{
	need(mlockall(MCL_CURRENT), "mlockall");
	wall_ns();
}

/* A child that does not outlive the caller */
static inline pid_t fork_helper(void)
{
	pid_t pid = need(fork(), "fork");

	if (!pid)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pid;
}

static inline void end_helper(pid_t pid)
{
	kill(pid, SIGKILL);
	need(waitpid(pid, NULL, 0), "waitpid");
}

static inline void limit_sample_rate(long rate)
{
	need(set_sample_rate(&sysctls, rate), "setting the sample rate");
}

/* Returns whether nothing was wrong. */
static inline bool print_findings(void)
{
	static const char *const names[] = { "exact", "declared", "wrong" };
	bool good = true;

	for (struct finding *f = scene.finding; f < scene.finding + scene.nr_findings; f++) {
		ksft_print_msg("%s %s %s%s%s\n", scene.name, f->subject, names[f->grade],
			       f->grade == EXACT ? "" : ": ", f->detail);
		good &= f->grade != WRONG;
	}
	fflush(stdout);
	return good;
}

/* A scene has ended once its process has, and with that all its events. */
static inline enum ending scene_play(const char *kind, void (*play)(void), unsigned long number)
{
	unsigned long stream = number;
	struct pollfd process = { .events = POLLIN };
	int status, ready;
	pid_t pid;

	for (const char *letter = kind; *letter; letter++)
		stream = stream * 131 + *letter;
	random_start(stream);
	snprintf(scene.name, sizeof(scene.name), "%s.%lu", kind, number);
	fflush(stdout);

	pid = fork_helper();
	if (!pid) {
		need(pin_to_cpu(0, STAGE_CPU), "moving to the stage");
		play();
		_exit(print_findings() ? PASSED : FAILED);
	}

	process.fd = need(syscall(__NR_pidfd_open, pid, 0), "pidfd_open");
	ready = need(poll(&process, 1, PATIENCE_MS), "poll");
	close(process.fd);
	if (!ready) {
		ksft_print_msg("%s hangs\n", scene.name);
		fflush(stdout);
		kill(pid, SIGKILL);
		return HUNG;
	}

	need(waitpid(pid, &status, 0), "waitpid");
	if (WIFSIGNALED(status))
		ksft_print_msg("%s stops: %s\n", scene.name, strsignal(WTERMSIG(status)));
	else if (WEXITSTATUS(status) != STOPPED)
		ksft_print_msg("%s ends\n", scene.name);
	return status ? FAILED : PASSED;
}

#endif /* PERF_EVENTS_SCENES_SCENE_H */
