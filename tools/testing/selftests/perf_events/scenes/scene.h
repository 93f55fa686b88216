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

#include "../lib/stress_random.h"

/* The scenes are watched from HOME_CPU, which a hang of STAGE_CPU leaves running. */
#define HOME_CPU	0
#define STAGE_CPU	1
#define SCENE_NAME_SIZE	32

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

extern char scene_name[SCENE_NAME_SIZE];

int between(int least, int most);

/* Add to the description of the scene. */
__printf(1, 2) void describe(const char *format, ...);

/* Call this before anything that may hang. */
void scene_begin(void);

/* @result is that of a call that has no reason to fail, and is returned. */
long need(long result, const char *what);

/* The finding about a subject, which is exact until it is graded */
__printf(1, 2) struct finding *finding_of(const char *format, ...);

__printf(3, 4) void grade(struct finding *finding, enum grade given, const char *format, ...);

/* Until its next fork() the caller takes no page fault but those that it asks for. */
void settle_memory(void);

/* A child that does not outlive the caller */
pid_t fork_helper(void);

void end_helper(pid_t pid);
void limit_sample_rate(long rate);

/* A scene has ended once its process has, and with that all its events. */
enum ending scene_play(const char *kind, void (*play)(void), unsigned long number);

#endif /* PERF_EVENTS_SCENES_SCENE_H */
