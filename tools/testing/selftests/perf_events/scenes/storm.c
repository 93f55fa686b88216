// SPDX-License-Identifier: GPL-2.0
/*
 * Samplers that overflow far faster than the limit allows, some so fast that
 * only the throttle lets the CPU get on, in and beside groups of other PMUs.
 */
#include "../lib/ring.h"
#include "../lib/stress_kinds.h"
#include "counter.h"
#include "storm.h"

#define STORM_GROUPS	4
#define STORM_MEMBERS	3
#define STORM_SAMPLERS	4
#define STORM_HARDWARE	4	/* which fit on any PMU */
#define STORM_BURSTS	120

struct storm {
	struct counter counter[STORM_GROUPS * STORM_MEMBERS];
	int nr, samplers, hardware, breakpoints;
	long limit;
};

static __u64 storm_period(int kind)
{
	__u64 events = ONE_OF(40, 100, 100, 300, 3000, 20000), ns = ONE_OF(100, 20000, 200000);

	return is_hardware(kind) ? events : is_clock(kind) ? ns : 1;
}

static void storm_add(struct storm *storm, enum target target, struct counter *leader)
{
	struct counter *c = &storm->counter[storm->nr++];
	int kind = ONE_OF(CYCLES, CYCLES, INSTRUCTIONS, CPU_CLOCK, TASK_CLOCK, TASK_CLOCK, FAULT,
			  FAULT, TRACE, BREAKPOINT, MSR, DUMMY);

	/* The first group has the eye of the storm. */
	if (storm->nr == 1)
		kind = ONE_OF(CYCLES, CYCLES, INSTRUCTIONS, CPU_CLOCK, TASK_CLOCK);
	/* QEMU reports a write to only one of the breakpoints on its address. */
	if ((is_hardware(kind) && ++storm->hardware > STORM_HARDWARE) ||
	    (kind == BREAKPOINT && storm->breakpoints++))
		kind = FAULT;

	counter_init(c, kind, target, leader);
	if (is_hardware(c->kind))
		c->attr.exclude_kernel = one_in(4);
	if (c->kind == MSR || storm->samplers == STORM_SAMPLERS || (storm->nr > 1 && one_in(2)))
		return;

	storm->samplers++;
	c->attr.sample_type = PERF_SAMPLE_IP | ONE_OF(0, PERF_SAMPLE_TIME, PERF_SAMPLE_READ);
	c->attr.freq = one_in(8);
	c->attr.sample_period = c->attr.freq ? storm->limit : storm_period(c->kind);
}

/* Only a sampler can stop its group, and a discrete one that is alone loses just samples. */
static void storm_excuse(struct counter *first, struct counter *end)
{
	bool may_wait = false;

	for (struct counter *c = first; c < end; c++)
		may_wait |= c->attr.sample_period && (is_continuous(c->kind) || end > first + 1);
	for (struct counter *c = first; c < end; c++)
		c->may_wait = may_wait;
}

/* Have the kernel reprogram @c, or everything, while the storm goes on. */
static void storm_stir(struct counter *c)
{
	__u64 period = storm_period(c->kind);
	int flags = ONE_OF(0, PERF_IOC_FLAG_GROUP);

	switch (below(12)) {
	case 0:
		need(pin_to_cpu(0, HOME_CPU) ?: pin_to_cpu(0, STAGE_CPU), "migrating");
		break;
	case 1:
		need(ioctl(c->fd, PERF_EVENT_IOC_DISABLE, flags), "disabling");
		need(ioctl(c->fd, PERF_EVENT_IOC_ENABLE, flags), "enabling");
		break;
	case 2:
		if (c->attr.sample_period && !c->attr.freq)
			need(set_period(c->fd, period), "setting the period");
		break;
	case 3:
		usleep(between(1, 2000));
		break;
	case 4:
		spin(between(1, 2000) * 1000);
		break;
	}
}

/* Times that stand still for good would excuse any loss. */
static void storm_check_release(struct counter *c)
{
	__u64 deadline = clock_ns(CLOCK_THREAD_CPUTIME_ID) + 2000 * MSEC;
	__u64 running = counter_read(c).running;
	bool late = false;

	while (counter_read(c).running == running) {
		if (late) {
			grade(c->finding, WRONG, "it never runs again");
			return;
		}
		late = clock_ns(CLOCK_THREAD_CPUTIME_ID) > deadline;
	}
}

void play_storm(void)
{
	struct storm storm = { .limit = ONE_OF(250, 500, 1000, 1000, 2000) };
	enum target usual = below(3);

	for (int groups = between(1, STORM_GROUPS); groups; groups--) {
		struct counter *leader = &storm.counter[storm.nr];

		storm_add(&storm, one_in(4) ? below(3) : usual, NULL);
		for (int siblings = below(STORM_MEMBERS); siblings; siblings--)
			storm_add(&storm, usual, leader);
		storm_excuse(leader, &storm.counter[storm.nr]);
	}

	describe(" limit=%ld", storm.limit);
	limit_sample_rate(storm.limit);
	counters_start(storm.counter, storm.nr);
	for (int i = 0; i < storm.nr; i++) {
		if (one_in(2))
			need(ring_map(storm.counter[i].fd, 4) ? 0 : -1, "mmap");
	}

	for (int burst = 0; burst < STORM_BURSTS; burst++) {
		struct counter *c = &storm.counter[burst % storm.nr];
		int hits = between(1, 4);
		bool naps = one_in(8);

		storm_stir(&storm.counter[below(storm.nr)]);
		before_work(c);
		if (naps)
			usleep(50);
		for (int i = 0; i < hits; i++)
			hit_all();
		judge(c, after_work(c), hits, hits);
	}

	for (int i = 0; i < storm.nr; i++)
		storm_check_release(&storm.counter[i]);
}
