// SPDX-License-Identifier: GPL-2.0
#include "pebs_group.h"

static int signals;

void require(bool holds, const char *format, ...)
{
	char reason[256];
	va_list args;

	if (holds)
		return;
	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	ksft_print_msg("%s\n", reason);
	fflush(stdout);
	abort();
}

struct perf_event_attr counting(struct group *g, __u64 config)
{
	struct perf_event_attr attr = event_attr(g->pmu->type, config);

	attr.exclude_kernel = 1;
	attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	return attr;
}

struct perf_event_attr software(struct group *g, __u64 config)
{
	struct perf_event_attr attr = counting(g, config);

	attr.type = PERF_TYPE_SOFTWARE;
	return attr;
}

struct perf_event_attr sampling(struct group *g, __u64 config, __u64 period)
{
	struct perf_event_attr attr = counting(g, config);

	attr.sample_period = period;
	attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			   PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ;
	return attr;
}

struct perf_event_attr precise(struct group *g, __u64 config, __u64 period)
{
	struct perf_event_attr attr = sampling(g, config, period);

	attr.precise_ip = 2;
	return attr;
}

void group_init(struct group *g, const struct core_pmu *pmu)
{
	*g = (struct group) { .pmu = pmu, .sample = calloc(MAX_SAMPLES, sizeof(*g->sample)) };
	require(g->sample, "no memory for the samples");
}

int group_add(struct group *g, struct perf_event_attr attr)
{
	int n = g->size++;

	attr.disabled = !n;
	g->fd[n] = perf_open(&attr, g->pid, g->pmu->cpu, n ? g->fd[0] : -1, 0);
	require(g->fd[n] >= 0, "opening member %d: %m", n);
	group_ioctl(g, n, PERF_EVENT_IOC_ID, (long)&g->id[n]);

	if (!n) {
		g->ring = ring_map(g->fd[0], RING_PAGES);
		require(g->ring, "mmap: %m");
	} else if (attr.sample_period) {
		group_ioctl(g, n, PERF_EVENT_IOC_SET_OUTPUT, g->fd[0]);
	}
	return n;
}

void group_close(struct group *g)
{
	ring_unmap(g->ring);
	g->ring = NULL;
	while (g->size)
		close(g->fd[--g->size]);
	g->samples = 0;
}

void group_ioctl(struct group *g, int member, unsigned long request, long arg)
{
	require(!ioctl(g->fd[member], request, arg), "ioctl %#lx of member %d: %m", request,
		member);
}

static int member_of(struct group *g, __u64 id)
{
	int n = 0;

	while (n < g->size && g->id[n] != id)
		n++;
	require(n < g->size, "no member has the id %llu", id);
	return n;
}

static void parse_counts(struct group *g, struct sample *s, const __u64 *word)
{
	for (__u64 nr = *word++; nr--; word += 2) {
		int n = member_of(g, word[1]);

		s->present |= 1 << n;
		s->count[n] = word[0];
	}
}

struct sample group_read(struct group *g)
{
	__u64 word[1 + 2 * GROUP_SIZE];
	struct sample s = {};

	require(!read_bytes(g->fd[0], word, sizeof(word)), "reading the group: %m");
	parse_counts(g, &s, word);
	return s;
}

int group_collect(struct group *g)
{
	static struct record r;

	while (ring_next(g->ring, &r)) {
		struct sample *s = &g->sample[g->samples];

		require(r.header.type != PERF_RECORD_LOST, "the ring has lost records");
		g->unthrottles += r.header.type == PERF_RECORD_UNTHROTTLE;
		if (r.header.type != PERF_RECORD_SAMPLE)
			continue;

		require(g->samples++ < MAX_SAMPLES, "more than %d samples", MAX_SAMPLES);
		*s = (struct sample) {
			.from = member_of(g, r.word[0]),
			.misc = r.header.misc,
			.ip = r.word[1],
			.tid = r.word[2] >> 32,
			.period = r.word[3],
		};
		if (r.header.size > sizeof(r.header) + 4 * sizeof(__u64))
			parse_counts(g, s, &r.word[4]);
	}
	return g->samples;
}

int samples_from(struct group *g, int member)
{
	int n = 0;

	for (int i = 0; i < g->samples; i++)
		n += g->sample[i].from == member;
	return n;
}

void group_start(struct group *g)
{
	group_ioctl(g, 0, PERF_EVENT_IOC_ENABLE, 0);
}

void group_stop(struct group *g)
{
	group_ioctl(g, 0, PERF_EVENT_IOC_DISABLE, 0);
}

struct sample group_finish(struct group *g)
{
	group_stop(g);
	group_collect(g);
	return group_read(g);
}

struct sample group_run(struct group *g, long insns)
{
	group_start(g);
	work(insns);
	return group_finish(g);
}

static void count_signal(int number)
{
	__atomic_add_fetch(&signals, 1, __ATOMIC_RELAXED);
}

void count_signals(int number)
{
	require(signal(number, count_signal) != SIG_ERR, "catching signal %d: %m", number);
}

int signals_so_far(void)
{
	return __atomic_load_n(&signals, __ATOMIC_RELAXED);
}

void ask_for_signals(struct group *g)
{
	count_signals(SIGIO);
	require(!fcntl(g->fd[0], F_SETOWN, getpid()), "F_SETOWN: %m");
	require(!fcntl(g->fd[0], F_SETFL, O_ASYNC), "O_ASYNC: %m");
}
