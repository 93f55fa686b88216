// SPDX-License-Identifier: GPL-2.0
/*
 * A family of tasks that inherits hundreds of events. The same crowd is played
 * small and large, and no act may keep interrupts off for much longer than in
 * proportion. Without a meter, only the family's count is checked.
 *
 * An act is done several times, and its stretch is the shortest of the longest
 * ones: what the act itself costs comes back each time, and a chance meeting of
 * timers does not.
 */
#include <limits.h>
#include <sys/wait.h>

#include "../lib/ring.h"
#include "../lib/stress_kinds.h"
#include "counter.h"
#include "crowd.h"
#include "meter.h"

#define CROWD_GROWTH	8
#define CROWD_SLACK	2	/* for trees, which grow a little faster than lists */
#define CROWD_MOST	480	/* groups */
#define CROWD_CHILDREN	4
#define CROWD_REPEATS	5

/* Which of the groups have a trait: none, the first, or every nth */
enum { NONE, FIRST = CROWD_MOST };

/* In the order of playing. Only clones swap contexts, and ACT_CLOSE makes them differ. */
enum act { ACT_TICK, ACT_SWITCH, ACT_READ, ACT_TOGGLE, ACT_MIGRATE, ACT_FORK, ACT_CLOSE, NR_ACTS };

static const char *const act_name[NR_ACTS] = {
	"tick", "switch", "read", "toggle", "migrate", "fork", "close"
};

struct shape {
	int groups, children;
	int kind, sibling_kind;
	int disabled, stat, siblings, elsewhere;
	bool traced;		/* somebody traces wakeups */
};

struct crowd {
	int groups, children;
	int leader[CROWD_MOST];
	struct perf_event_mmap_page *page[CROWD_MOST];
	pid_t child[CROWD_CHILDREN];
	int pipe[CROWD_CHILDREN + 1][2];	/* a ring through the children and back */
	int hits;
};

static bool has_trait(int every, int group)
{
	return every && group % every == 0;
}

static void describe_trait(const char *name, int every)
{
	if (every == FIRST)
		describe(" %s=first", name);
	else if (every)
		describe(" %s=1/%d", name, every);
}

static int open_inherited(int kind, bool disabled, bool stat, int cpu, int leader)
{
	struct perf_event_attr attr = kind_attr[kind];

	attr.inherit = 1;
	attr.inherit_stat = stat;
	attr.disabled = disabled;
	return need(perf_open(&attr, 0, cpu, leader, 0), "perf_event_open");
}

static void crowd_open(struct crowd *crowd, const struct shape *shape)
{
	for (int i = 0; i < crowd->groups; i++) {
		int cpu = has_trait(shape->elsewhere, i + 1) ? HOME_CPU : -1;
		bool stat = has_trait(shape->stat, i);
		int fd = open_inherited(shape->kind, has_trait(shape->disabled, i + 1), stat, cpu,
					-1);

		if (has_trait(shape->siblings, i))
			open_inherited(shape->sibling_kind, false, stat, cpu, fd);
		if (cpu >= 0) {
			crowd->page[i] = ring_map(fd, 0);
			need(crowd->page[i] ? 0 : -1, "mmap");
		}
		crowd->leader[i] = fd;
	}
}

static void crowd_child(int from, int to)
{
	char migrates;

	while (read(from, &migrates, 1) == 1) {
		if (migrates)
			need(pin_to_cpu(0, HOME_CPU) ?: pin_to_cpu(0, STAGE_CPU), "migrating");
		fire(TRACE);
		need(write(to, &migrates, 1), "write");
	}
	_exit(0);
}

/* Have each child run once, straight after the one before it. */
static void crowd_go_round(struct crowd *crowd, char migrates)
{
	need(write(crowd->pipe[0][1], &migrates, 1), "write");
	need(read(crowd->pipe[crowd->children][0], &migrates, 1), "read");
	crowd->hits += crowd->children;
}

static void crowd_act(struct crowd *crowd, enum act act, int repeat)
{
	/* In every shape, these groups are enabled and follow their task. */
	static const int chosen[CROWD_REPEATS] = { 0, 6, 10, 12, 16 };
	int fd = crowd->leader[chosen[repeat]];
	pid_t pid;

	switch (act) {
	case ACT_TICK:
		/* Long enough, in all, for rotation to reorder a good part of the crowd */
		spin(10 * MSEC + crowd->groups * MSEC / CROWD_REPEATS);
		break;
	case ACT_SWITCH:
	case ACT_MIGRATE:
		crowd_go_round(crowd, act == ACT_MIGRATE);
		break;
	case ACT_READ:
		need(read_count(fd), "read");
		break;
	case ACT_TOGGLE:
		need(ioctl(fd, PERF_EVENT_IOC_DISABLE, 0), "disabling");
		need(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0), "enabling");
		break;
	case ACT_FORK:
		pid = fork_helper();
		if (!pid)
			_exit(0);
		need(waitpid(pid, NULL, 0), "waitpid");
		break;
	default:
		close(fd);
	}
}

static void crowd_measure(const struct shape *shape, int groups, __u64 *stretch)
{
	struct crowd crowd = { .groups = groups, .children = shape->children };
	long long count;
	int witness;

	for (int i = 0; i <= crowd.children; i++)
		need(pipe(crowd.pipe[i]), "pipe");
	if (shape->traced)
		need(perf_open(&kind_attr[available(WAKING)], -1, STAGE_CPU, -1, 0), "tracing");
	witness = open_inherited(TRACE, false, false, -1, -1);
	crowd_open(&crowd, shape);

	for (int i = 0; i < crowd.children; i++) {
		crowd.child[i] = fork_helper();
		if (crowd.child[i])
			continue;
		/* A copy of a descriptor would keep its event open. */
		syscall(__NR_close_range, witness, ~0U, 0);
		crowd_child(crowd.pipe[i][0], crowd.pipe[i + 1][1]);
	}
	crowd_go_round(&crowd, false);

	for (enum act act = 0; act < NR_ACTS; act++) {
		stretch[act] = ULLONG_MAX;
		for (int repeat = 0; repeat < CROWD_REPEATS; repeat++) {
			__u64 longest;

			longest_stretch(STAGE_CPU);
			crowd_act(&crowd, act, repeat);
			longest = longest_stretch(STAGE_CPU);
			if (longest < stretch[act])
				stretch[act] = longest;
		}
	}

	for (int i = 0; i < crowd.children; i++)
		end_helper(crowd.child[i]);
	count = need(read_count(witness), "read");
	if (count != crowd.hits)
		grade(finding_of("family"), WRONG, "%lld of %d hits", count, crowd.hits);
	for (int i = 0; i < groups; i++)
		ring_unmap(crowd.page[i]);
	syscall(__NR_close_range, crowd.pipe[0][0], ~0U, 0);
}

static struct shape crowd_shape(void)
{
	struct shape shape;

	shape.groups = CROWD_GROWTH * between(40, CROWD_MOST / CROWD_GROWTH);
	shape.children = between(2, CROWD_CHILDREN);
	shape.kind = available(ONE_OF(CYCLES, CYCLES, CYCLES, DUMMY, FAULT, TASK_CLOCK));
	shape.sibling_kind = available(ONE_OF(MIGRATION, MIGRATION, FAULT));
	shape.disabled = ONE_OF(NONE, 2, 2, 3);
	shape.stat = ONE_OF(NONE, FIRST, 1, 1);
	shape.siblings = ONE_OF(NONE, FIRST, FIRST, 2);
	shape.elsewhere = ONE_OF(NONE, NONE, NONE, 5);
	shape.traced = one_in(3);

	describe(" %d of %s, children=%d", shape.groups, kind_name[shape.kind], shape.children);
	describe_trait("disabled", shape.disabled);
	describe_trait("inherit_stat", shape.stat);
	describe_trait(kind_name[shape.sibling_kind], shape.siblings);
	describe_trait("elsewhere", shape.elsewhere);
	describe("%s", shape.traced ? " traced" : "");
	return shape;
}

void play_crowd(void)
{
	struct shape shape = crowd_shape();
	__u64 small[NR_ACTS], large[NR_ACTS];

	scene_begin();
	finding_of("family");
	crowd_measure(&shape, shape.groups / CROWD_GROWTH, small);
	crowd_measure(&shape, shape.groups, large);

	for (enum act act = 0; have_meter() && act < NR_ACTS; act++) {
		struct finding *finding = finding_of("%s-growth", act_name[act]);

		ksft_print_msg("%s %s stretch: %llu\n", scene_name, act_name[act], large[act]);
		/* An act that takes long enough has a tick in it every time. */
		if (act != ACT_TICK && large[act] <= CROWD_SLACK * large[ACT_TICK])
			continue;
		if (large[act] > CROWD_SLACK * CROWD_GROWTH * small[act])
			grade(finding, WRONG, "%d times the events take %llu instructions for %llu",
			      CROWD_GROWTH, large[act], small[act]);
	}
}
