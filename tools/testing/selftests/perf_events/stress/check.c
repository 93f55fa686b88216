// SPDX-License-Identifier: GPL-2.0
#include "../lib/dormant.h"
#include "../lib/stress_kinds.h"
#include "../lib/stress_run.h"
#include "../lib/user_page.h"
#include "advance.h"
#include "check.h"

bool event_fails(struct event *e, const char *why)
{
	return fail("event %d (%s): %s", event_number(e), kind_name[e->kind], why);
}

void values_parse(struct values *v, const __u64 *word, bool group)
{
	if (group) {
		memcpy(v, word, sizeof(*v));
		return;
	}
	v->nr = 1;
	v->enabled = word[1];
	v->running = word[2];
	v->member[0] = (struct member) { word[0], word[3], word[4] };
}

struct member *find_member(struct values *v, struct event *e)
{
	for (__u64 i = 0; i < v->nr && i < MAX_EVENTS; i++) {
		if (v->member[i].id == e->id)
			return &v->member[i];
	}
	event_fails(e, "its values lack its own id");
	return NULL;
}

/* These hold however the PMU was shared since the previous reading. */
static void check_since_previous(struct event *e, struct reading now)
{
	__u64 enabled = now.enabled - e->previous.enabled;
	__u64 running = now.running - e->previous.running;
	__u64 count = now.count - e->previous.count;
	/* A throttle can come between the moments at which the count and the times are read. */
	bool may_trail = e->may_have_throttled && is_cpu_wide(e) && is_continuous(e->kind);
	const char *wrong = NULL;

	if (running > enabled)
		wrong = "it ran for longer than it was enabled";
	else if (running < enabled && !e->may_have_waited)
		wrong = "it waited, though it had room and no throttle";
	else if (running == enabled && count < e->due)
		wrong = "it never waited, and yet missed some of the work";
	else if (!running && count && e->kind != MSR && !counts_while_waiting(e->kind) &&
		 !may_trail)
		wrong = "it counted without running";

	if (wrong)
		fail("event %d (%s): %s: count +%llu, enabled +%llu, running +%llu",
		     event_number(e), kind_name[e->kind], wrong, count, enabled, running);
}

/* @now was read during the latest step. */
static void check_reading(struct event *e, struct reading now)
{
	value_observe(e, "the count", &e->count, now.count);
	value_observe(e, "time_enabled", &e->enabled, now.enabled);
	value_observe(e, "time_running", &e->running, now.running);
	if (e->has_previous && !e->undefined)
		check_since_previous(e, now);

	/* No copy has gained more than all of them together. */
	for (int i = 0; i < MAX_WORKERS; i++) {
		__u64 most = e->most_enabled_then[i] + now.enabled - e->previous.enabled;

		if (e->most_enabled[i] > most)
			e->most_enabled[i] = most;
		e->most_enabled_then[i] = e->most_enabled[i];
	}
	e->previous = now;
	e->has_previous = true;
	e->may_have_waited = e->crowded || e->throttled;
	e->may_have_throttled = e->throttled;
	e->due = 0;
}

long long check_read(struct event *e)
{
	struct event *first = e->group_format ? e->leader : e, *member;
	__u64 word[READ_WORDS], nr = e->group_format ? group_size(first) : 1;
	ssize_t size = read(e->fd, word, sizeof(word));
	struct member *value;
	struct values v;

	if (!must(size, "read"))
		return -1;
	advance_idle();
	if (e->state == IN_ERROR ? size : !size)
		event_fails(e, size ? "it has left its error by itself" : "it is in error");
	if (!size || failed())
		return -1;

	values_parse(&v, word, e->group_format);
	if (v.nr != nr) {
		fail("event %d: its group has %llu members, not %llu", event_number(e), v.nr, nr);
		return -1;
	}

	check_reading(first, (struct reading) { v.member[0].count, v.enabled, v.running });
	for (member = first, value = v.member; value < v.member + nr; member = member->next) {
		if (member->leader != first->leader)
			continue;
		if (value->id != member->id)
			event_fails(member, "another event has its place in the group");
		value_observe(member, "the count", &member->count, value++->count);
	}
	value = find_member(&v, e);
	return value ? (long long)value->lost : -1;
}

void check_bpf(struct event *e)
{
	struct bpf_result result;
	struct value count = e->count;

	if (!must(bpf_reader_result(&bpf_reader, &result), "fetching what BPF read"))
		return;
	if (result.error == -EBUSY && e->pinned)
		return;
	if (result.error) {
		event_fails(e, "BPF cannot read it");
		return;
	}
	if (e->kind <= BREAKPOINT)
		count.gain.least = 0;
	value_allows(e, "the count in BPF", &count, result.value.count);
	value_allows(e, "time_enabled in BPF", &e->enabled, result.value.enabled);
	value_allows(e, "time_running in BPF", &e->running, result.value.running);
}

void check_page(struct event *e)
{
	struct reading page = read_page(e->ring.page).written;
	struct value enabled;

	advance_idle();
	if (page.running > page.enabled && !e->undefined)
		event_fails(e, "its page has more running than enabled time");

	if (!is_on(e) && !e->forked) {
		value_observe(e, "the count in the page", &e->count, page.count);
		value_observe(e, "time_enabled in the page", &e->enabled, page.enabled);
		value_observe(e, "time_running in the page", &e->running, page.running);
		return;
	}
	enabled = (struct value) { { e->forked ? 0 : e->changed_at, e->enabled.range.most } };
	value_allows(e, "time_enabled in the page", &enabled, page.enabled);
}

static __u32 status_flags(struct event *e)
{
	if (e->of_task)
		return e->tasks ? 0 : PERF_DORMANT_DEAD;
	if (e->survives)
		return is_parked(e) ? PERF_DORMANT_PARKED : 0;
	return e->detached ? PERF_DORMANT_DEAD : PERF_DORMANT_MORTAL;
}

void check_status(struct event *e)
{
	struct perf_dormant_status status = {};

	if (!must(read_status(e->fd, &status), "the status ioctl"))
		return;
	advance_idle();
	if (status.flags != status_flags(e))
		event_fails(e, "its status has the wrong flags");
	value_observe(e, "the number of wakes", &e->wakes, status.wakes);
	value_observe(e, "the dormant time", &e->dormant_ns, status.dormant_ns);
}
