// SPDX-License-Identifier: GPL-2.0
/*
 * The topology of every CPU that has been online since cpu_memo__start().
 *
 * sysfs describes a CPU only while it is online, and a CPU can come, be counted
 * and go again while perf sleeps. So a thread looks at each new CPU when its
 * uevent arrives. What it saw becomes known in cpu_memo__update() and nowhere
 * else: between two calls the answers do not change, and take no lock.
 *
 * perf may be recording its own system calls, so it makes none for this while
 * no CPU comes.
 */
#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/socket.h>
#include <api/fs/fs.h>
#include <linux/kernel.h>
#include <linux/netlink.h>
#include <perf/cpumap.h>

#include "cpu-memo.h"
#include "cpumap.h"
#include "debug.h"
#include "env.h"
#include "header.h"
#include "mutex.h"
#include "userns.h"

/* Where uevents may not arrive */
#define LOOK_ANYWAY_MS	1000

static const char * const topology_files[] = {
	"physical_package_id", "die_id", "cluster_id", "core_id",
	"package_cpus_list", "die_cpus_list", "core_cpus_list",
};

enum { LEVEL, LINE_SIZE, SETS, WAYS, TYPE, SIZE, SHARED_BY, NR_CACHE_FILES };

static const char * const cache_files[NR_CACHE_FILES] = {
	[LEVEL]		= "level",
	[LINE_SIZE]	= "coherency_line_size",
	[SETS]		= "number_of_sets",
	[WAYS]		= "ways_of_associativity",
	[TYPE]		= "type",
	[SIZE]		= "size",
	[SHARED_BY]	= "shared_cpu_list",
};

/* What is kept of a CPU is an array of strings, with NULL for what it lacks. */
enum {
	CACHES = ARRAY_SIZE(topology_files),
	NODE = CACHES + MAX_CACHE_LVL * NR_CACHE_FILES,
	PMU,
	NR_FACTS
};

static struct {
	int			nr_cpus;
	struct perf_cpu_map	*awaited;
	char			***known;
	bool			*wanted;
	int			uevents;
	int			timeout_ms;
	/* For @seen. Once a CPU is known, only the updater touches its facts. */
	struct mutex		lock;
	char			***seen;
} memo;

static char *read_line(const char *path)
{
	char *text;
	size_t len;

	if (filename__read_str(path, &text, &len))
		return NULL;

	text[strcspn(text, "\n")] = '\0';
	return text;
}

static bool is_online(struct perf_cpu cpu)
{
	struct perf_cpu_map *online = perf_cpu_map__new_online_cpus();
	bool has = perf_cpu_map__has(online, cpu);

	perf_cpu_map__put(online);
	return has;
}

static char *read_node(const char *cpu_dir)
{
	char pattern[PATH_MAX], *node;
	glob_t links;

	scnprintf(pattern, sizeof(pattern), "%s/node[0-9]*", cpu_dir);
	if (glob(pattern, 0, NULL, &links))
		return NULL;

	node = strdup(basename(links.gl_pathv[0]));
	globfree(&links);
	return node;
}

static char *read_pmu(struct perf_cpu cpu, const glob_t *pmu_lists)
{
	char *pmu = NULL;

	for (size_t i = 0; i < pmu_lists->gl_pathc && !pmu; i++) {
		char path[PATH_MAX], *list = read_line(pmu_lists->gl_pathv[i]);
		struct perf_cpu_map *cpus = perf_cpu_map__new(list ?: "");

		scnprintf(path, sizeof(path), "%s", pmu_lists->gl_pathv[i]);
		if (perf_cpu_map__has(cpus, cpu))
			pmu = strdup(basename(dirname(path)));

		perf_cpu_map__put(cpus);
		free(list);
	}

	return pmu;
}

/* Returns NULL if @cpu went away meanwhile. */
static char **read_cpu(struct perf_cpu cpu, const glob_t *pmu_lists)
{
	char dir[PATH_MAX], path[PATH_MAX];
	char **facts = calloc(NR_FACTS, sizeof(*facts));

	if (!facts)
		return NULL;

	scnprintf(dir, sizeof(dir), "%s/devices/system/cpu/cpu%d", sysfs__mountpoint(), cpu.cpu);

	/* These are the first to go when the CPU does. */
	for (int i = 0; i < NODE - CACHES; i++) {
		scnprintf(path, sizeof(path), "%s/cache/index%d/%s", dir, i / NR_CACHE_FILES,
			  cache_files[i % NR_CACHE_FILES]);
		facts[CACHES + i] = read_line(path);
		if (!facts[CACHES + i] && i % NR_CACHE_FILES == LEVEL)
			break;
	}
	for (int i = 0; i < CACHES; i++) {
		scnprintf(path, sizeof(path), "%s/topology/%s", dir, topology_files[i]);
		facts[i] = read_line(path);
	}
	facts[NODE] = read_node(dir);
	facts[PMU] = read_pmu(cpu, pmu_lists);

	if (is_online(cpu))
		return facts;

	for (int i = 0; i < NR_FACTS; i++)
		free(facts[i]);
	free(facts);
	return NULL;
}

/* A CPU is online before it has its caches and its PMU. */
static bool is_on_its_way_up(struct perf_cpu cpu)
{
	char path[PATH_MAX];
	int state, target;

	scnprintf(path, sizeof(path), "devices/system/cpu/cpu%d/hotplug/state", cpu.cpu);
	if (sysfs__read_int(path, &state))
		return false;

	scnprintf(path, sizeof(path), "devices/system/cpu/cpu%d/hotplug/target", cpu.cpu);
	return !sysfs__read_int(path, &target) && state < target;
}

/* Read the online CPUs that are new. Returns whether all awaited CPUs have been seen. */
static bool look(void)
{
	struct perf_cpu_map *online = perf_cpu_map__new_online_cpus();
	bool globbed = false, complete = true;
	glob_t pmu_lists = {};
	struct perf_cpu cpu;
	unsigned int idx;

	mutex_lock(&memo.lock);
	perf_cpu_map__for_each_cpu_skip_any(cpu, idx, online) {
		if (cpu.cpu >= memo.nr_cpus || memo.seen[cpu.cpu])
			continue;

		if (memo.known && !memo.wanted[cpu.cpu] && is_on_its_way_up(cpu))
			continue;

		if (!globbed) {
			char pattern[PATH_MAX];

			scnprintf(pattern, sizeof(pattern), "%s/bus/event_source/devices/*/cpus",
				  sysfs__mountpoint());
			glob(pattern, 0, NULL, &pmu_lists);
			globbed = true;
		}
		memo.seen[cpu.cpu] = read_cpu(cpu, &pmu_lists);
	}

	perf_cpu_map__for_each_cpu_skip_any(cpu, idx, memo.awaited) {
		if (cpu.cpu < memo.nr_cpus && !memo.seen[cpu.cpu])
			complete = false;
	}
	mutex_unlock(&memo.lock);

	globfree(&pmu_lists);
	perf_cpu_map__put(online);
	return complete;
}

/* Returns when a CPU may have come online. */
static void wait_for_a_cpu(void)
{
	static const char prefix[] = "online@/devices/system/cpu/";
	struct pollfd pollfd = { .fd = memo.uevents, .events = POLLIN };
	char text[sizeof(prefix)] = "";

	/* An error means that some uevents were dropped. */
	while (strcmp(text, prefix) && poll(&pollfd, 1, memo.timeout_ms) > 0 &&
	       recv(memo.uevents, text, sizeof(text) - 1, MSG_DONTWAIT) >= 0)
		;
}

static void *watch(void *arg __maybe_unused)
{
	struct sched_param lowest = { .sched_priority = 1 };

	/* A CPU may stay for milliseconds only, which is less than a turn on a busy machine. */
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &lowest);

	/* Shared with this thread, it would keep the others from calling setns(). */
	unshare(CLONE_FS);

	while (!look())
		wait_for_a_cpu();

	close(memo.uevents);
	return NULL;
}

/* Returns whether the uevents of CPUs are sure to arrive. */
static bool listen_to_uevents(void)
{
	struct sockaddr_nl kernel = { .nl_family = AF_NETLINK, .nl_groups = 1 };

	memo.uevents = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT);
	return memo.uevents >= 0 &&
	       !bind(memo.uevents, (struct sockaddr *)&kernel, sizeof(kernel)) &&
	       userns__is_initial();
}

static void start_watching(void)
{
	sigset_t all, old;
	pthread_t thread;
	int err;

	memo.timeout_ms = listen_to_uevents() ? -1 : LOOK_ANYWAY_MS;

	/* The tools rely on signals to interrupt their own thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	err = pthread_create(&thread, NULL, watch, NULL);
	pthread_sigmask(SIG_SETMASK, &old, NULL);

	if (err) {
		pr_debug("Cannot watch for CPUs that come online: error %d\n", err);
		close(memo.uevents);
	} else {
		pthread_detach(thread);
	}
}

static const char *fact(int cpu, int which)
{
	return cpu_memo__has(cpu) ? memo.known[cpu][which] : NULL;
}

static char *cpu_list__new(struct perf_cpu_map *cpus)
{
	size_t size = perf_cpu_map__nr(cpus) * sizeof("2147483647,");
	char *list = malloc(size);

	if (list)
		cpu_map__snprint(cpus, list, size);
	return list;
}

/* A list of siblings has only those online at the time: give old and new ones the same. */
static void join_siblings(int new_cpu, int which)
{
	const char *last = fact(new_cpu, which);
	struct perf_cpu_map *online, *all;
	struct perf_cpu cpu;
	char *list;
	unsigned int idx;

	if (!last)
		return;

	online = perf_cpu_map__new(last);
	all = perf_cpu_map__get(online);
	perf_cpu_map__for_each_cpu_skip_any(cpu, idx, online) {
		const char *theirs = fact(cpu.cpu, which);
		struct perf_cpu_map *more;

		if (!theirs || !strcmp(theirs, last))
			continue;

		more = perf_cpu_map__new(theirs);
		perf_cpu_map__merge(&all, more);
		perf_cpu_map__put(more);
		last = theirs;
	}

	list = all ? cpu_list__new(all) : NULL;
	perf_cpu_map__for_each_cpu_skip_any(cpu, idx, all) {
		if (list && fact(cpu.cpu, which)) {
			free(memo.known[cpu.cpu][which]);
			memo.known[cpu.cpu][which] = strdup(list);
		}
	}

	free(list);
	perf_cpu_map__put(all);
	perf_cpu_map__put(online);
}

static void learn(struct perf_cpu cpu)
{
	memo.known[cpu.cpu] = memo.seen[cpu.cpu];

	for (int i = 0; i < CACHES; i++) {
		if (strstr(topology_files[i], "_list"))
			join_siblings(cpu.cpu, i);
	}
	for (int index = 0; index < MAX_CACHE_LVL; index++)
		join_siblings(cpu.cpu, CACHES + index * NR_CACHE_FILES + SHARED_BY);
}

/* Something has run on @cpu: do not wait for the thread. Reads sysfs once for a CPU at most. */
void cpu_memo__want(int cpu)
{
	if (!cpu_memo__active() || cpu < 0 || cpu >= memo.nr_cpus || memo.known[cpu] ||
	    memo.wanted[cpu])
		return;

	mutex_lock(&memo.lock);
	memo.wanted[cpu] = true;
	mutex_unlock(&memo.lock);
	look();
}

/* As cpu_memo__update(), but with all CPUs that are online now. Not for use in a loop. */
void cpu_memo__catch_up(void)
{
	if (cpu_memo__active())
		look();
	cpu_memo__update();
}

/* Make known the CPUs that have been seen since the last call. Returns whether there are any. */
bool cpu_memo__update(void)
{
	bool news = false;
	int cpu = 0;

	while (cpu_memo__has(cpu))
		cpu++;
	if (!cpu_memo__active() || cpu == memo.nr_cpus)
		return false;

	mutex_lock(&memo.lock);
	for (; cpu < memo.nr_cpus; cpu++) {
		if (memo.seen[cpu] && !memo.known[cpu]) {
			learn((struct perf_cpu){ .cpu = cpu });
			news = true;
		}
	}
	mutex_unlock(&memo.lock);

	return news;
}

/*
 * From here on the memo answers for sysfs, and all of @cpus count as present.
 * Call it once.
 */
int cpu_memo__start(struct perf_cpu_map *cpus)
{
	int nr = min(perf_cpu_map__max(cpus).cpu + 1, (int)cpu__max_cpu().cpu);
	bool complete;

	memo.nr_cpus = max(nr, (int)cpu__max_present_cpu().cpu);
	memo.seen = calloc(2 * memo.nr_cpus, sizeof(*memo.seen));
	memo.wanted = calloc(memo.nr_cpus, sizeof(*memo.wanted));
	if (!memo.seen || !memo.wanted) {
		pr_err("No memory for the CPUs' topology\n");
		return -ENOMEM;
	}

	mutex_init(&memo.lock);
	memo.awaited = perf_cpu_map__get(cpus);
	complete = look();

	memo.known = memo.seen + memo.nr_cpus;
	memcpy(memo.known, memo.seen, memo.nr_cpus * sizeof(*memo.seen));

	if (!complete)
		start_watching();
	return 0;
}

bool cpu_memo__active(void)
{
	return memo.known;
}

int cpu_memo__nr_cpus(void)
{
	return memo.nr_cpus;
}

bool cpu_memo__has(int cpu)
{
	return memo.known && cpu >= 0 && cpu < memo.nr_cpus && memo.known[cpu];
}

/*
 * For the header: how many CPUs have been online. An older timechart takes that
 * for a bound on their numbers, which holds of the CPUs online now if they have
 * no hole. It must then hold of the known ones too.
 */
int cpu_memo__nr_online(void)
{
	struct perf_cpu_map *online = perf_cpu_map__new_online_cpus();
	bool has_hole = perf_cpu_map__max(online).cpu >= (int)perf_cpu_map__nr(online);
	int nr = 0;

	for (int cpu = 0; cpu < memo.nr_cpus; cpu++) {
		if (cpu_memo__has(cpu))
			nr = has_hole ? nr + 1 : cpu + 1;
	}

	perf_cpu_map__put(online);
	return nr;
}

/* The file @name in the topology directory of @cpu, or NULL. */
const char *cpu_memo__topology(int cpu, const char *name)
{
	for (int i = 0; i < CACHES; i++) {
		if (!strcmp(name, topology_files[i]))
			return fact(cpu, i);
	}

	return NULL;
}

/* Returns 0 with @cache to be freed, 1 if @cpu has no such cache, or -1. */
int cpu_memo__cache(int cpu, int index, struct cpu_cache_level *cache)
{
	int first = CACHES + index * NR_CACHE_FILES;

	for (int i = 0; i < NR_CACHE_FILES; i++) {
		if (!fact(cpu, first + i))
			return i == LEVEL ? 1 : -1;
	}

	cache->level = atoi(fact(cpu, first + LEVEL));
	cache->line_size = atoi(fact(cpu, first + LINE_SIZE));
	cache->sets = atoi(fact(cpu, first + SETS));
	cache->ways = atoi(fact(cpu, first + WAYS));
	cache->type = strdup(fact(cpu, first + TYPE));
	cache->size = strdup(fact(cpu, first + SIZE));
	cache->map = strdup(fact(cpu, first + SHARED_BY));
	if (cache->type && cache->size && cache->map)
		return 0;

	cpu_cache_level__free(cache);
	return -1;
}

/* Replace @online_cpus with the list of known CPUs that have @value, if there are any. */
static char *cpus_with(int which, const char *value, char *online_cpus)
{
	struct perf_cpu_map *all = NULL;
	char *list;

	for (int cpu = 0; cpu < memo.nr_cpus; cpu++) {
		struct perf_cpu_map *one;
		char number[16];

		if (!fact(cpu, which) || strcmp(fact(cpu, which), value))
			continue;

		scnprintf(number, sizeof(number), "%d", cpu);
		one = perf_cpu_map__new(number);
		perf_cpu_map__merge(&all, one);
		perf_cpu_map__put(one);
	}

	list = all ? cpu_list__new(all) : NULL;
	perf_cpu_map__put(all);
	if (!list)
		return online_cpus;

	free(online_cpus);
	return list;
}

/* These two take over the list from sysfs, and return one that has the offline CPUs too. */
char *cpu_memo__node_cpus(int node, char *online_cpus)
{
	char name[16];

	scnprintf(name, sizeof(name), "node%d", node);
	return cpus_with(NODE, name, online_cpus);
}

char *cpu_memo__pmu_cpus(const char *pmu, char *online_cpus)
{
	return cpus_with(PMU, pmu, online_cpus);
}
