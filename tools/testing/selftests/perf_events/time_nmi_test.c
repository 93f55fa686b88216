// SPDX-License-Identifier: GPL-2.0
/* The times that BPF reads in an NMI, at each instruction of a change of state. */
#include <sys/socket.h>

#include "../kselftest_harness.h"
#include "lib/bpf_reader.h"
#include "lib/hardware.h"
#include "lib/times.h"

#define TIMEOUT		600
/* The most instants to try. They lie evenly in the cycles that the change takes. */
#define MOST_INSTANTS	6000
#define NEVER		1000000000

FIXTURE(nmi) {
	struct bpf_reader reader;
	/* An overflow of @trigger reads @watched, which is an event of the peer. */
	int trigger, watched;
	struct peer peer;
};

FIXTURE_VARIANT(nmi) {
	bool disable;
};

FIXTURE_VARIANT_ADD(nmi, switch_out) { .disable = false };
FIXTURE_VARIANT_ADD(nmi, disable) { .disable = true };

/* Wake for each request, to make that many calls. The peer's priority lets it finish first. */
static void run_peer(int socket)
{
	int calls;

	while (read(socket, &calls, sizeof(calls)) > 0) {
		while (calls--)
			getppid();
	}
	_exit(0);
}

FIXTURE_SETUP(nmi)
{
	struct perf_event_attr dummy = software_attr(PERF_COUNT_SW_DUMMY);
	int cpu = allowed_cpu(0), ends[2];
	struct perf_event_attr cycles = hardware_attr(cpu);

	ASSERT_EQ(0, pin_to_cpu(0, cpu));
	cycles.exclude_user = 1;
	cycles.sample_period = NEVER;
	cycles.disabled = 1;
	self->trigger = perf_open(&cycles, -1, cpu, -1, 0);
	if (self->trigger < 0 || !have_bpf())
		SKIP(return, "cannot run BPF at an overflow of cycles: %s", strerror(errno));
	ASSERT_EQ(0, bpf_reader_load(&self->reader, BPF_PROG_TYPE_PERF_EVENT));
	ASSERT_EQ(0, ioctl(self->trigger, PERF_EVENT_IOC_SET_BPF, self->reader.program));

	if (!variant->disable) {
		ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
		self->peer = (struct peer) { .pid = fork(), .socket = ends[0] };
		ASSERT_LE(0, self->peer.pid);
		if (!self->peer.pid)
			run_peer(ends[1]);
		if (set_priority(self->peer.pid, 1))
			SKIP(return, "cannot set a priority: %s", strerror(errno));
	}

	self->watched = perf_open(&dummy, self->peer.pid, -1, -1, 0);
	ASSERT_EQ(0, bpf_reader_set(&self->reader, self->watched));
}

FIXTURE_TEARDOWN(nmi)
{
	peer_stop(&self->peer);
}

/* Let the event's times run through some @calls, and stop them. Returns the cycles taken. */
static long long run_and_stop(FIXTURE_DATA(nmi) * self, int calls, __u64 overflow_after)
{
	long long start = read_count(self->trigger);

	ioctl(self->watched, PERF_EVENT_IOC_ENABLE, 0);
	set_period(self->trigger, overflow_after);
	ioctl(self->trigger, PERF_EVENT_IOC_ENABLE, 0);

	if (!self->peer.pid) {
		while (calls--)
			getppid();
		ioctl(self->watched, PERF_EVENT_IOC_DISABLE, 0);
	} else if (write(self->peer.socket, &calls, sizeof(calls)) < 0) {
		return -1;
	}

	ioctl(self->trigger, PERF_EVENT_IOC_DISABLE, 0);
	return read_count(self->trigger) - start;
}

static long long least_cycles(FIXTURE_DATA(nmi) * self, int calls)
{
	long long least = LLONG_MAX;

	for (int i = 0; i < 20; i++) {
		long long cycles = run_and_stop(self, calls, NEVER);

		if (cycles < least)
			least = cycles;
	}
	return least;
}

TEST_F_TIMEOUT(nmi, times_lie_between_two_reads, TIMEOUT)
{
	long long change = least_cycles(self, 0), whole = 0, step = change / MOST_INSTANTS + 1;
	struct bpf_result result = {};
	struct reading before, after;
	int calls = 1, readings = 0;

	/* With calls that take longer than the change, there is no time for a second overflow. */
	ASSERT_LT(0, change);
	while (whole < 2 * change)
		whole = least_cycles(self, calls *= 2);

	for (long long at = whole - change; at < whole; at += step) {
		__u64 runs = result.runs;

		ASSERT_EQ(0, read_event(self->watched, &before));
		ASSERT_LT(0, run_and_stop(self, calls, at));
		ASSERT_EQ(0, read_event(self->watched, &after));
		ASSERT_EQ(0, bpf_reader_result(&self->reader, &result));
		/* BPF reads only the events of the current task. */
		if (result.runs == runs || result.error)
			continue;

		readings++;
		EXPECT_TRUE(times_between("NMI", &before, &result.value, &after));
	}
	EXPECT_LT(100, readings);
}

TEST_HARNESS_MAIN
