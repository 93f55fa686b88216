// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "../lib/dormant.h"
#include "../lib/ring.h"
#include "../lib/stress_kinds.h"
#include "../lib/stress_random.h"
#include "../lib/stress_run.h"
#include "machine.h"
#include "racer.h"
#include "witness.h"

#define RACE_FORMAT	(READ_TIMES | PERF_FORMAT_ID)
/* Error numbers from here up are the kernel's own. */
#define ERESTARTSYS	512

struct target {
	int pid, cpu;
	unsigned long flags;
	bool inherit, dormant;
};

struct racer racers[NR_RACERS];

/* Hints, which may be out of date: with these a sibling has a chance to open. */
static struct target slot_target[RACE_SLOTS];
/* The id of the slot's event, if that has the plain RACE_FORMAT and no children */
static __u64 slot_plain_id[RACE_SLOTS];

int any_slot(void)
{
	return FIRST_SLOT + below(RACE_SLOTS);
}

static void may_fail(long result, const char *what)
{
	if (result < 0 && errno >= ERESTARTSYS && errno != 524 /* ENOTSUPP */)
		fail("%s gave the internal error %d", what, errno);
}

static struct target any_target(void)
{
	struct target target = { .pid = -1, .cpu = below(machine.nr_cpus), .dormant = one_in(2) };

	switch (below(4)) {
	case 0:
		break;
	case 1:
		target.pid = machine.cgroup[below(NR_CGROUPS)].fd;
		target.flags = PERF_FLAG_PID_CGROUP;
		break;
	default:
		target.pid = __atomic_load_n(&racers[below(NR_RACERS)].tid, __ATOMIC_RELAXED);
		target.cpu = one_in(2) ? -1 : target.cpu;
		target.inherit = one_in(2);
	}
	return target;
}

static struct perf_event_attr any_attr(const struct target *target, bool leads)
{
	const __u64 sample_types = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
				   PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_ID |
				   PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW;
	int kind = weighted(kind_weight, NR_KINDS);
	struct perf_event_attr attr = kind_attr[is_probe(kind) && !one_in(4) ? TRACE : kind];

	attr.read_format = RACE_FORMAT | (one_in(4) ? PERF_FORMAT_GROUP : 0);
	attr.inherit = target->inherit;
	attr.inherit_stat = attr.inherit && one_in(4);
	attr.dormant = target->dormant;
	attr.dormant_records = attr.dormant && one_in(2);
	attr.disabled = one_in(3);
	attr.pinned = leads && one_in(6);
	attr.exclusive = leads && one_in(20);
	attr.enable_on_exec = one_in(8);
	attr.remove_on_exec = !attr.enable_on_exec && one_in(8);
	attr.task = one_in(8);
	attr.context_switch = one_in(12);
	attr.sample_id_all = one_in(2);
	if (one_in(is_continuous(kind) ? 8 : 3)) {
		attr.freq = one_in(4);
		attr.sample_period = attr.freq ? SAMPLE_RATE / 2 : kind_period(kind);
		attr.sample_type = below(PERF_SAMPLE_RAW << 1) & sample_types;
		attr.precise_ip = kind == INSTRUCTIONS && have_precise ? below(3) : 0;
	}
	return attr;
}

void race_open_with(struct racer *self, void (*spoil)(struct perf_event_attr *))
{
	int slot = below(RACE_SLOTS), leader = one_in(2) ? below(RACE_SLOTS) : -1, fd;
	struct target target = leader < 0 ? any_target() : slot_target[leader];
	struct perf_event_attr attr = any_attr(&target, leader < 0);
	__u64 id = 0;

	attr.exclude_kernel |= self->unprivileged && !one_in(4);
	if (spoil)
		spoil(&attr);

	fd = perf_open(&attr, target.pid, target.cpu, leader < 0 ? -1 : FIRST_SLOT + leader,
		       target.flags);
	may_fail(fd, "perf_event_open");
	if (fd < 0)
		return;
	if (self->unprivileged && (target.pid == -1 || target.flags || !attr.exclude_kernel))
		fail("an unprivileged caller opened an event on a CPU, or on the kernel");

	if (attr.read_format == RACE_FORMAT && !attr.inherit)
		ioctl(fd, PERF_EVENT_IOC_ID, &id);
	slot_target[slot] = target;
	__atomic_store_n(&slot_plain_id[slot], id, __ATOMIC_RELAXED);
	dup3(fd, FIRST_SLOT + slot, O_CLOEXEC);
	close(fd);
}

void race_open(struct racer *self)
{
	race_open_with(self, NULL);
}

void race_close(struct racer *self)
{
	close(any_slot());
}

void race_toggle(struct racer *self)
{
	static const unsigned long requests[] = {
		PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_DISABLE,
		PERF_EVENT_IOC_RESET
	};

	may_fail(ioctl(any_slot(), requests[below(ARRAY_SIZE(requests))],
		       one_in(4) ? PERF_IOC_FLAG_GROUP : 0), "an ioctl");
}

void race_adjust(struct racer *self)
{
	struct perf_event_attr breakpoint = kind_attr[BREAKPOINT];
	__u64 period = kind_period(CYCLES) << below(4);
	int fd = any_slot(), result;

	switch (below(6)) {
	case 0:
		result = set_period(fd, period);
		break;
	case 1:
		result = ioctl(fd, PERF_EVENT_IOC_REFRESH, 1 + below(3));
		break;
	case 2:
		result = ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, one_in(4) ? -1 : any_slot());
		break;
	case 3:
		result = ioctl(fd, PERF_EVENT_IOC_PAUSE_OUTPUT, one_in(3));
		break;
	case 4:
		result = ioctl(fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &breakpoint);
		break;
	default:
		result = one_in(8) ? ioctl(fd, PERF_EVENT_IOC_SET_FILTER, "common_pid != 1") :
				     poll(&(struct pollfd) { fd, POLLIN }, 1, 0);
	}
	may_fail(result, "an ioctl");
}

void race_read(struct racer *self)
{
	int slot = below(RACE_SLOTS);
	__u64 word[128];
	ssize_t size = read(FIRST_SLOT + slot, word, sizeof(word));
	__u64 id = __atomic_load_n(&slot_plain_id[slot], __ATOMIC_RELAXED);

	may_fail(size, "read");
	if (size != 4 * sizeof(__u64) || !id || word[3] != id)
		return;

	if (self->seen[slot].id != id)
		memset(&self->seen[slot], 0, sizeof(self->seen[slot]));
	if (word[2] > word[1] || word[1] < self->seen[slot].enabled ||
	    word[2] < self->seen[slot].running)
		fail("an event was enabled for %llu, then %llu; running for %llu, then %llu",
		     self->seen[slot].enabled, word[1], self->seen[slot].running, word[2]);
	self->seen[slot].id = id;
	self->seen[slot].enabled = word[1];
	self->seen[slot].running = word[2];
}

void race_status(struct racer *self)
{
	struct perf_dormant_status status = {};

	if (read_status(any_slot(), &status)) {
		if (errno != EBADF)
			must(-1, "the status ioctl");
	} else if (status.flags > PERF_DORMANT_DEAD || __builtin_popcount(status.flags) > 1 ||
		   status.dormant_ns >> 62 || status.wakes >> 32) {
		fail("a status has flags %#x, %llu wakes and %llu ns", status.flags, status.wakes,
		     status.dormant_ns);
	}
}

void race_unmap(struct racer *self)
{
	if (self->ring)
		munmap(self->ring, self->ring_size);
	self->ring = NULL;
}

void race_map(struct racer *self)
{
	int pages = below(3);

	race_unmap(self);
	self->ring_size = (1 + pages) * getpagesize();
	self->ring = ring_map(any_slot(), pages);
	may_fail(self->ring ? 0 : -1, "mmap");
}

void race_work(struct racer *self)
{
	fire_witnessed();
	if (one_in(8))
		fire(below(2) ? BREAKPOINT : KPROBE + below(2));
	if (one_in(16))
		fire(FAULT);
	if (self->ring && !self->injecting)
		self->ring->data_tail = __atomic_load_n(&self->ring->data_head, __ATOMIC_ACQUIRE);
}

void race_migrate(struct racer *self)
{
	pin_to_cpu(0, below(machine.nr_cpus));
}

void race_change_cgroup(struct racer *self)
{
	cgroup_enter(&machine.cgroup[below(NR_CGROUPS)], 0);
}

void race_sysctl(struct racer *self)
{
	write_file(DORMANT_SYSCTL, "%d", below(3));
}

static int race_child(void *exec)
{
	fire_witnessed();
	if (exec)
		execl("/proc/self/exe", "stress_test", EXIT_AT_ONCE, NULL);
	return 0;
}

void race_fork(struct racer *self)
{
	long double stack[1024];	/* of the type, for its alignment */
	pid_t child = clone(race_child, stack + ARRAY_SIZE(stack), CLONE_VM | CLONE_VFORK | SIGCHLD,
			    one_in(4) ? self : NULL);

	if (child > 0)
		waitpid(child, NULL, 0);
}
