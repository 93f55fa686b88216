// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <sys/wait.h>

#include "../lib/dormant.h"
#include "../lib/sources.h"
#include "probes.h"

#define HITS		10
#define CLOCK_PERIOD	(5 * MSEC)
#define CYCLES_PERIOD	500000

struct probe_kind {
	const char *name;
	int (*open)(struct probe *probe);
	long long (*value)(struct probe *probe);	/* never falls; -1 on failure */
	bool exact;			/* gains HITS in probes_work(), and not just something */
};

static int probe_open(struct probe *probe, struct perf_event_attr attr, int group_fd)
{
	attr.dormant = probe->bit;
	probe->fd = perf_open(&attr, -1, probe->cpu, group_fd, 0);
	return probe->fd < 0 ? -1 : 0;
}

static int probe_open_calls(struct probe *probe, struct perf_event_attr attr, int group_fd)
{
	attr.dormant = probe->bit;
	probe->fd = open_calls(&attr, probe->cpu, group_fd);
	return probe->fd < 0 ? -1 : 0;
}

/* A ring that is mapped read-only is overwritten, and so never fills. */
static int probe_map(struct probe *probe)
{
	probe->ring = mmap(NULL, 2 * getpagesize(), PROT_READ, MAP_SHARED, probe->fd, 0);
	return probe->ring == MAP_FAILED ? -1 : 0;
}

struct perf_event_attr user_cycles_attr(__u64 period)
{
	struct perf_event_attr attr = event_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);

	attr.exclude_kernel = 1;
	attr.sample_period = period;
	return attr;
}

static int open_tracepoint(struct probe *probe)
{
	return probe_open_calls(probe, calls_attr(), -1);
}

static int open_faults(struct probe *probe)
{
	return probe_open(probe, software_attr(PERF_COUNT_SW_PAGE_FAULTS), -1);
}

static int open_cycles(struct probe *probe)
{
	return probe_open(probe, user_cycles_attr(0), -1);
}

static int open_pinned_sampler(struct probe *probe)
{
	struct perf_event_attr attr = user_cycles_attr(CYCLES_PERIOD);

	attr.pinned = 1;
	return probe_open(probe, attr, -1) ?: probe_map(probe);
}

static int open_mixed_group(struct probe *probe)
{
	return open_cycles(probe) ?: probe_open_calls(probe, calls_attr(), probe->fd);
}

static int open_breakpoint(struct probe *probe)
{
	return probe_open(probe, source_counter_attr(BREAKPOINT), -1);
}

static int open_kprobe(struct probe *probe)
{
	return probe_open_calls(probe, source_counter_attr(KPROBE), -1);
}

static int open_uprobe(struct probe *probe)
{
	return probe_open(probe, source_counter_attr(UPROBE), -1);
}

static int open_in_cgroup(struct probe *probe)
{
	struct perf_event_attr attr = calls_attr();

	if (!probe->cgroup->path[0]) {
		errno = ENOENT;
		return -1;
	}
	attr.dormant = probe->bit;
	probe->fd = cgroup_open_event(probe->cgroup, &attr, probe->cpu, -1);
	return probe->fd < 0 ? -1 : 0;
}

static int open_bpf_ring(struct probe *probe)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_BPF_OUTPUT);
	int events = bpf_new_map(BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(int));
	const struct bpf_insn insns[] = {
		/* bpf_perf_event_output(ctx, events, 0, &zero, sizeof(zero)) */
		INSN(BPF_ST | BPF_MEM | BPF_W, BPF_REG_10, 0, -4, 0),
		INSN_MAP(BPF_REG_2, BPF_PSEUDO_MAP_FD, events), INSN_EMPTY,
		INSN_SET(BPF_REG_3, 0),
		INSN_COPY(BPF_REG_4, BPF_REG_10),
		INSN(BPF_ALU64 | BPF_ADD | BPF_K, BPF_REG_4, 0, 0, -4),
		INSN_SET(BPF_REG_5, 4),
		INSN_CALL(BPF_FUNC_perf_event_output),
		INSN_EXIT,
	};

	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_RAW;
	probe->bpf.events = events;
	probe->bpf.program = bpf_load(BPF_PROG_TYPE_RAW_TRACEPOINT, insns, ARRAY_SIZE(insns));
	if (probe->bpf.program < 0 || probe_open(probe, attr, -1) || probe_map(probe))
		return -1;
	return bpf_reader_set(&probe->bpf, probe->fd);
}

static int open_bpf_overflow(struct probe *probe)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_CPU_CLOCK);

	attr.sample_period = CLOCK_PERIOD;
	if (bpf_reader_load(&probe->bpf, BPF_PROG_TYPE_PERF_EVENT) || probe_open(probe, attr, -1))
		return -1;
	return ioctl(probe->fd, PERF_EVENT_IOC_SET_BPF, probe->bpf.program);
}

static long long value_count(struct probe *probe)
{
	return read_count(probe->fd);
}

static long long value_ring_bytes(struct probe *probe)
{
	return __atomic_load_n(&probe->ring->data_head, __ATOMIC_ACQUIRE);
}

/* Each is a header, a size and four bytes. */
static long long value_bpf_records(struct probe *probe)
{
	return value_ring_bytes(probe) / (sizeof(struct perf_event_header) + 8);
}

static long long value_bpf_runs(struct probe *probe)
{
	struct bpf_result result;

	return bpf_reader_result(&probe->bpf, &result) ? -1 : (long long)result.runs;
}

#ifdef __x86_64__
#define MSR_MEMBERS	3

/* Every member is the TSC, since that is what every machine has. */
static int open_msr_group(struct probe *probe)
{
	struct perf_event_attr attr = pmu_attr("msr", 0);
	int leader = -1;

	attr.read_format = READ_GROUP;
	for (int i = 0; i < MSR_MEMBERS; i++) {
		if (probe_open(probe, attr, leader))
			return -1;
		if (!i)
			leader = probe->fd;
	}
	probe->fd = leader;
	return 0;
}

/* The least of its counts */
static long long value_msr_group(struct probe *probe)
{
	struct group_reading r;
	__u64 least = -1;

	if (read_group(probe->fd, &r) || r.nr != MSR_MEMBERS)
		return -1;
	for (int i = 0; i < MSR_MEMBERS; i++)
		least = r.member[i].count < least ? r.member[i].count : least;
	return least;
}
#endif

static const struct probe_kind probe_kinds[] = {
	{ "tracepoint", open_tracepoint, value_count, true },
	{ "page faults", open_faults, value_count },
	{ "cycles", open_cycles, value_count },
	{ "pinned cycles sampler", open_pinned_sampler, value_ring_bytes },
	{ "mixed group", open_mixed_group, value_count, true },
	{ "breakpoint", open_breakpoint, value_count, true },
	{ "kprobe", open_kprobe, value_count, true },
	{ "uprobe", open_uprobe, value_count, true },
	{ "cgroup", open_in_cgroup, value_count, true },
	{ "BPF output ring", open_bpf_ring, value_bpf_records, true },
	{ "BPF overflow program", open_bpf_overflow, value_bpf_runs },
#ifdef __x86_64__
	{ "msr group", open_msr_group, value_msr_group },
#endif
};

#define NR_KINDS	ARRAY_SIZE(probe_kinds)

static_assert(NR_KINDS <= MAX_KINDS, "struct probes has no room for every kind");

/* Whether the machine has @kind at all. It is tried in a child, which takes it along. */
static bool have_kind(const struct probe_kind *kind, struct cgroup *cgroup)
{
	struct probe probe = { .cgroup = cgroup };
	int status;

	if (!fork())
		_exit(!!kind->open(&probe));
	return wait(&status) > 0 && !status;
}

const char *missing_kind(struct cgroup *cgroup)
{
	for (int i = 0; i < NR_KINDS; i++) {
		if (!have_kind(&probe_kinds[i], cgroup))
			return probe_kinds[i].name;
	}
	return NULL;
}

bool probes_open(struct probes *probes, int cpu, bool bit, struct cgroup *cgroup)
{
	probes->cpu = cpu;
	for (int i = 0; i < NR_KINDS; i++) {
		const struct probe_kind *kind = &probe_kinds[i];
		struct probe *probe = &probes->probe[i];

		*probe = (struct probe) { .cpu = cpu, .bit = bit, .cgroup = cgroup };
		probe->opened = !kind->open(probe);
		if (!probe->opened && have_kind(kind, cgroup)) {
			ksft_print_msg("%s does not open on CPU %d\n", kind->name, cpu);
			return false;
		}
	}
	return true;
}

/* Give every kind something to count on the CPU of @probes. */
static int probes_work(struct probes *probes)
{
	if (pin_to_cpu(0, probes->cpu))
		return -1;

	for (int hit = 0; hit < HITS; hit++) {
		fire(BREAKPOINT);
		fire(KPROBE);
		fire(UPROBE);
		for (int i = 0; i < NR_KINDS; i++) {
			if (probes->probe[i].opened && probe_kinds[i].open == open_bpf_ring)
				bpf_run(probes->probe[i].bpf.program);
		}
	}

	spin_in_user_mode(4 * CYCLES_PERIOD);
	spin(3 * CLOCK_PERIOD);
	/* An emulator's timer can be late. This one expires after the clock's. */
	usleep(1000);

	return visit(probes->cpu, HITS);
}

/* Judge what @probe has gained in the work, before which its value was @before. */
static bool probe_check(struct probe *probe, const struct probe_kind *kind, long long before,
			bool alive)
{
	long long now = kind->value(probe), gain = now - before;
	bool right;

	if (!alive)
		right = !gain;
	else if (kind->exact)
		right = before == probe->seen && gain == HITS;
	else
		right = before >= probe->seen && gain > 0 && now - probe->seen < JUMP;

	if (!right)
		ksft_print_msg("%s on CPU %d: %lld last time, %lld before the work, %lld after\n",
			       kind->name, probe->cpu, probe->seen, before, now);
	probe->seen = now;
	return right;
}

bool probes_check(struct probes *probes, bool alive)
{
	long long before[NR_KINDS];
	bool right = true;

	for (int i = 0; i < NR_KINDS; i++)
		before[i] = probes->probe[i].opened ? probe_kinds[i].value(&probes->probe[i]) : 0;
	if (probes_work(probes)) {
		ksft_print_msg("cannot work on CPU %d: %s\n", probes->cpu, strerror(errno));
		return false;
	}

	for (int i = 0; i < NR_KINDS; i++) {
		if (probes->probe[i].opened)
			right &= probe_check(&probes->probe[i], &probe_kinds[i], before[i], alive);
	}
	return right;
}
