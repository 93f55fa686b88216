// SPDX-License-Identifier: GPL-2.0
#include <linux/const.h>
#include <linux/perf_dormant.h>

#include "../lib/stress_kinds.h"
#include "../lib/stress_random.h"
#include "../lib/stress_run.h"
#include "bad_input.h"
#include "machine.h"

#define BAD_POINTER	((void *)8)

/*
 * Flip bits anywhere but in what says which event it is. Another tracepoint, or
 * a breakpoint on the stack, could be hit so often that the racers stood still.
 */
static void flip_bits(struct perf_event_attr *attr)
{
	struct perf_event_attr before = *attr;

	for (int flips = 1 + below(3); flips; flips--)
		((unsigned char *)attr)[below(one_in(2) ? 48 : sizeof(*attr))] ^= 1 << below(8);

	if (attr->type != before.type)
		attr->type |= 1 << 20;
	if (attr->type == PERF_TYPE_TRACEPOINT && attr->config != before.config)
		attr->config |= 1 << 20;
	if (attr->size > sizeof(*attr))
		attr->size = 1 << 20;
	if (attr->sample_period != before.sample_period && !attr->freq)
		attr->sample_period |= 1 << 17;
	attr->config1 = before.config1;
	attr->config2 = before.config2;
	attr->sigtrap = 0;
}

void race_spoilt_attr(struct racer *self)
{
	race_open_with(self, flip_bits);
}

/* A slot may be empty, a caller short of privilege, and an allocation made to fail. */
static void must_refuse(struct racer *self, long result, int error, const char *what)
{
	if (result >= 0)
		fail("%s was accepted", what);
	else if (errno != error && errno != EBADF && !self->unprivileged && !self->injecting)
		fail("%s gave \"%s\", not \"%s\"", what, strerror(errno), strerror(error));
}

void race_bad_open(struct racer *self)
{
	struct perf_event_attr attr = kind_attr[DUMMY];
	int leader;

	attr.dormant = 1;
	switch (below(5)) {
	case 0:
		must_refuse(self, perf_open(&attr, -1, 1 << 20, -1, 0), ENODEV,
			    "an impossible CPU");
		break;
	case 1:
		must_refuse(self, perf_open(&attr, -1, -1, -1, 0), EINVAL, "an open of nothing");
		break;
	case 2:
		attr.dormant = 0;
		attr.dormant_records = 1;
		must_refuse(self, perf_open(&attr, 0, -1, -1, 0), EINVAL, "dormant_records alone");
		break;
	case 3:
		must_refuse(self, perf_open(BAD_POINTER, 0, -1, -1, 0), EFAULT,
			    "a bad attr pointer");
		break;
	default:
		leader = perf_open(&attr, -1, below(machine.nr_cpus), -1, 0);
		if (leader < 0)
			break;
		attr.dormant = 0;
		must_refuse(self, perf_open(&attr, -1, 0, leader, 0), EINVAL,
			    "a group that disagrees on the dormant bit");
		close(leader);
	}
}

void race_bad_ioctl(struct racer *self)
{
	struct perf_dormant_status small = { .size = below(PERF_DORMANT_STATUS_SIZE_VER0) };
	struct perf_dormant_status huge = { .size = 1 << 20 };
	__u64 no_period = one_in(2) ? 0 : _BITULL(63);
	const struct {
		unsigned long request;
		void *argument;
		int error;
		const char *what;
	} calls[] = {
		{ PERF_EVENT_IOC_DORMANT_STATUS, &small, EINVAL, "a status that is too small" },
		{ PERF_EVENT_IOC_DORMANT_STATUS, &huge, E2BIG, "a status that is too big" },
		{ PERF_EVENT_IOC_DORMANT_STATUS, BAD_POINTER, EFAULT, "a bad status pointer" },
		{ PERF_EVENT_IOC_PERIOD, &no_period, EINVAL, "a period out of range" },
		{ PERF_EVENT_IOC_PERIOD, BAD_POINTER, EFAULT, "a bad period pointer" },
		{ PERF_EVENT_IOC_ID, BAD_POINTER, EFAULT, "a bad id pointer" },
		{ PERF_EVENT_IOC_SET_FILTER, BAD_POINTER, EFAULT, "a bad filter pointer" },
		{ PERF_EVENT_IOC_MODIFY_ATTRIBUTES, BAD_POINTER, EFAULT, "a bad attr pointer" },
		{ PERF_EVENT_IOC_SET_OUTPUT, (void *)STDOUT_FILENO, EBADF, "output to no event" },
		{ PERF_EVENT_IOC_SET_BPF, (void *)STDOUT_FILENO, EINVAL, "a file as a program" },
		{ _IO('$', 0x7e), NULL, ENOTTY, "an unknown ioctl" },
	};
	int i = below(ARRAY_SIZE(calls));

	must_refuse(self, ioctl(any_slot(), calls[i].request, calls[i].argument), calls[i].error,
		    calls[i].what);
}
