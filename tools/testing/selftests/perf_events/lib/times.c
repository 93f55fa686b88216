// SPDX-License-Identifier: GPL-2.0
#include <sys/socket.h>
#include <sys/wait.h>

#include "times.h"

__u64 work_at(__u64 ns, void (*step)(int), int arg)
{
	__u64 done = 0;

	while (done < ns) {
		long switches = context_switches();
		__u64 start = wall_ns(), slice;

		do {
			if (step)
				step(arg);
			slice = wall_ns() - start;
		} while (slice < MSEC);

		if (context_switches() == switches)
			done += slice;
	}
	return done;
}

__u64 work_for(__u64 ns)
{
	return work_at(ns, NULL, 0);
}

int peer_start(struct peer *peer)
{
	int ends[2];
	__u64 ns;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends))
		return -1;
	peer->pid = fork();
	if (peer->pid) {
		close(ends[1]);
		peer->socket = ends[0];
		return peer->pid < 0 ? -1 : 0;
	}

	close(ends[0]);
	while (read(ends[1], &ns, sizeof(ns)) == sizeof(ns)) {
		ns = work_for(ns);
		if (write(ends[1], &ns, sizeof(ns)) != sizeof(ns))
			break;
	}
	_exit(0);
}

__u64 peer_work(struct peer *peer, __u64 ns)
{
	if (write(peer->socket, &ns, sizeof(ns)) != sizeof(ns) ||
	    read(peer->socket, &ns, sizeof(ns)) != sizeof(ns))
		return 0;
	return ns;
}

void peer_stop(struct peer *peer)
{
	if (peer->pid <= 0)
		return;
	/* Later peers hold copies of the socket, so closing it would not do. */
	shutdown(peer->socket, SHUT_RDWR);
	waitpid(peer->pid, NULL, 0);
	close(peer->socket);
	peer->pid = 0;
}

void bounds_start(struct bounds *bounds)
{
	bounds->since = wall_ns();
}

void bounds_stop(struct bounds *bounds)
{
	bounds->most = bounds_most(bounds);
	bounds->since = 0;
}

void bounds_include(struct bounds *bounds, __u64 ns)
{
	if (bounds->since)
		bounds->least += ns;
}

void bounds_exclude(struct bounds *bounds, __u64 ns)
{
	if (bounds->since)
		bounds->most -= ns;
}

__u64 bounds_most(struct bounds *bounds)
{
	return bounds->most + (bounds->since ? wall_ns() - bounds->since : 0);
}

bool times_ordered(const char *what, const struct reading *a, const struct reading *b)
{
	if (a->enabled <= b->enabled && a->running <= b->running && b->running <= b->enabled)
		return true;

	ksft_print_msg("%s: enabled %llu, then %llu; running %llu, then %llu\n", what,
		       a->enabled, b->enabled, a->running, b->running);
	return false;
}

bool times_between(const char *what, const struct reading *before, const struct reading *r,
		   const struct reading *after)
{
	return times_ordered(what, before, r) && times_ordered(what, r, after);
}

bool page_extrapolates(const struct reading *before, const struct page_reading *page,
		       const struct reading *after)
{
	__u64 enabled = page->written.enabled + page->age;
	__u64 running = page->written.running + (page->on_pmu ? page->age : 0);
	bool right = enabled + ROUNDING_NS >= before->enabled &&
		     enabled <= after->enabled + ROUNDING_NS &&
		     running <= after->running + ROUNDING_NS;

	/* Unless user space may read the counter, the page does not say it is on. */
	if (page->on_pmu)
		right &= running + ROUNDING_NS >= before->running;
	else if (before->running == after->running)
		right &= running == before->running;

	if (!right) {
		ksft_print_msg("page: enabled %llu, between reads of %llu and %llu\n",
			       enabled, before->enabled, after->enabled);
		ksft_print_msg("page: running %llu, between reads of %llu and %llu; %s the PMU\n",
			       running, before->running, after->running,
			       page->on_pmu ? "on" : "off");
	}
	return right;
}
