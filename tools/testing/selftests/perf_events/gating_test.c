// SPDX-License-Identifier: GPL-2.0
/*
 * Every software source counts, and samples, exactly while its group is on.
 * See Documentation/userspace-api/perf/group-gating.rst.
 */
#include "../kselftest_harness.h"
#include "lib/cgroup.h"
#include "lib/gate.h"
#include "lib/sources.h"

#define CPU		0

/* How often each source has to be seen with its group on, and off */
#define ROUNDS		5
#define PATIENCE_NS	(60000 * MSEC)

/* One fire(), between two reads of its event */
struct round {
	struct reading before, after;
	long at_least, at_most;
};

static int take_round(int fd, enum source source, struct round *r)
{
	r->at_most = -context_switches();
	if (read_event(fd, &r->before))
		return -1;
	r->at_least = -context_switches();
	fire(source);
	r->at_least += context_switches();
	if (read_event(fd, &r->after))
		return -1;
	r->at_most += context_switches();

	if (source != SWITCH && source != CGROUP_SWITCH) {
		r->at_least = 1;
		r->at_most = source < SWITCH ? 1 : LONG_MAX;
	}
	return 0;
}

FIXTURE(gated) {
	struct cgroup cgroup;
	struct rivals rivals;
	int leader, fd[NR_SOURCES], nr_sources;
	struct perf_event_mmap_page *throttles, *samples;
	bool short_period, throttled;
	long nr_samples;
};

#include "gate_variants.h"

FIXTURE_SETUP(gated)
{
	struct perf_event_attr attr = leader_attr(variant->leader, variant->gate, CPU);
	bool hardware = have_hardware(CPU);

	if (!may_change_settings() || pin_to_cpu(0, CPU))
		SKIP(return, "needs root, and CPU %d", CPU);
	if (variant->leader == LEADER_CYCLES && !hardware)
		SKIP(return, "no hardware PMU");

	/* The clock that is throttled has to stop a hardware sibling too. */
	self->nr_sources = hardware && variant->leader != LEADER_DUMMY ? NR_SOURCES : CYCLES;
	self->leader = perf_open(&attr, 0, -1, -1, 0);
	self->throttles = ring_map(self->leader, 16);
	ASSERT_NE(NULL, self->throttles);

	for (int source = 0; source < self->nr_sources; source++) {
		attr = source_attr(source);
		self->fd[source] = perf_open(&attr, 0, -1, self->leader, 0);
		if (self->fd[source] < 0)
			SKIP(return, "no %s event: %s", source_name[source], strerror(errno));
		if (source == FAULT)
			self->samples = ring_map(self->fd[FAULT], 16);
		else if (attr.sample_period)
			ASSERT_EQ(0, ioctl(self->fd[source], PERF_EVENT_IOC_SET_OUTPUT,
					   self->fd[FAULT]));
	}

	/* Alone in it, so that every switch is a cgroup switch */
	if (cgroup_create(&self->cgroup, NULL))
		SKIP(return, "no cgroup events: %s", strerror(errno));
}

FIXTURE_TEARDOWN_PARENT(gated)
{
	EXPECT_EQ(0, settings_restore());
	EXPECT_EQ(0, cgroup_destroy(&self->cgroup));
}

/* Follow the leader's records, and say whether any changed the throttle. */
static bool throttle_changed(FIXTURE_DATA(gated) * self)
{
	return follow_throttle(self->throttles, &self->throttled);
}

/*
 * Fire @source until the group has been on, or else off, for ROUNDS whole
 * rounds. Every round in which the state did not change is checked.
 */
static void check_source(struct __test_metadata *_metadata, FIXTURE_DATA(gated) * self,
			 enum source source, bool want_on)
{
	__u64 deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
	struct round r;

	for (int seen = 0; seen < ROUNDS;) {
		long count, enabled, running;
		bool on;

		ASSERT_GT(deadline, clock_ns(CLOCK_MONOTONIC))
			TH_LOG("%s: never %s", source_name[source], want_on ? "on" : "off");

		self->nr_samples += ring_count(self->samples, PERF_RECORD_SAMPLE);
		throttle_changed(self);
		/* Start just after a throttle: on a slow kernel a round takes most of a tick. */
		while (self->short_period && !(throttle_changed(self) && self->throttled))
			;
		ASSERT_EQ(0, take_round(self->fd[source], source, &r));
		count = r.after.count - r.before.count;
		enabled = r.after.enabled - r.before.enabled;
		running = r.after.running - r.before.running;
		if (throttle_changed(self)) {
			/* It began throttled, and only that can have kept it from counting. */
			seen += self->short_period && !count;
			continue;
		}
		if (running && running != enabled)
			continue;

		on = running;
		ASSERT_FALSE(on && self->throttled);
		ASSERT_TRUE(on ? r.at_least <= count && count <= r.at_most : !count)
			TH_LOG("%s counted %ld while %s", source_name[source], count,
			       on ? "on" : "off");
		seen += on == want_on;
	}
}

static void check_sources(struct __test_metadata *_metadata, FIXTURE_DATA(gated) * self,
			  enum gate gate, bool want_on)
{
	for (int source = 0; source < self->nr_sources; source++) {
		/* Coming back from a switch ends a throttle; gating_wait_test has those. */
		if (gate == GATE_THROTTLED && !want_on &&
		    (source == SWITCH || source == CGROUP_SWITCH))
			continue;
		check_source(_metadata, self, source, want_on);
	}
}

TEST_F_TIMEOUT(gated, every_source, 100)
{
	enum gate gate = variant->gate;
	long total = 0;
	struct round r;

	ASSERT_EQ(0, cgroup_enter(&self->cgroup, 0));
	ASSERT_EQ(0, gate_rivals(gate, &self->rivals, 0, CPU));
	/* Fault in the code of a round. */
	ASSERT_EQ(0, take_round(self->fd[FAULT], FAULT, &r));
	if (gate != GATE_DISABLED)
		ASSERT_EQ(0, ioctl(self->leader, PERF_EVENT_IOC_ENABLE, 0));

	check_sources(_metadata, self, gate, gate == GATE_ON || gate_alternates(gate));
	if (gate == GATE_THROTTLED) {
		ASSERT_EQ(0, throttle_at_once());
		ASSERT_EQ(0, set_period(self->leader, SHORT_PERIOD));
		self->short_period = true;
	}
	if (gate_alternates(gate))
		check_sources(_metadata, self, gate, false);
	if (gate == GATE_THROTTLED) {
		ASSERT_EQ(0, set_period(self->leader, NEVER));
		self->short_period = false;
		check_sources(_metadata, self, gate, true);
	}

	ASSERT_EQ(0, ioctl(self->leader, PERF_EVENT_IOC_DISABLE, 0));
	for (int source = 0; source < CPU_CLOCK; source++)
		total += read_count(self->fd[source]);
	EXPECT_EQ(total, self->nr_samples + ring_count(self->samples, PERF_RECORD_SAMPLE));

	if (gate != GATE_ON && !gate_alternates(gate)) {
		/* Not even the attempts to schedule the group leave a trace. */
		for (int source = 0; source < self->nr_sources; source++)
			EXPECT_EQ(0, read_count(self->fd[source]));
	}
}

int main(int argc, char **argv)
{
	supervise(settings_restore);
	return test_harness_run(argc, argv);
}
