// SPDX-License-Identifier: GPL-2.0
/*
 * Fit the rings of offline CPUs into the memory that the user may lock.
 *
 * That is perf_event_mlock_kb for each online CPU, less what the user's other
 * sessions hold, and then RLIMIT_MEMLOCK. Where it is short, the side band and
 * the offline CPUs get smaller rings, so that the online CPUs keep theirs.
 *
 * The offline CPUs may never come up, so unless the user insists on them, they
 * must not take what others need: most of the memory, or the user's allowance.
 */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <api/fs/fs.h>
#include <internal/lib.h>
#include <linux/capability.h>
#include <linux/kernel.h>
#include <perf/cpumap.h>

#include "cap.h"
#include "debug.h"
#include "dormant.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "evsel_config.h"
#include "mmap.h"
#include "record.h"
#include "userns.h"

/* A ring must hold the largest record. */
#define MIN_RING_BYTES		(64 * 1024)
#define SMALL_SIDE_BAND_PAGES	2
/* Offline CPUs get at most this fraction of the memory that the others leave. */
#define SPARE_MEMORY_DIVISOR	8

/* In pages of data. A ring has one more. */
struct ring_sizes {
	unsigned int	online;
	unsigned int	offline;
	unsigned int	side_band;
};

/* Both are set only if memory is short. */
static struct ring_sizes sizes;
static struct perf_cpu_map *offline_cpus;

static bool is_sure_to_lock(u64 pages)
{
	struct rlimit limit;

	return perf_event_paranoid() < 0 ||
	       (perf_cap__capable(CAP_IPC_LOCK) && userns__is_initial()) ||
	       getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur / page_size >= pages;
}

/* How many of @wanted pages the kernel grants. Only trying tells what other sessions hold. */
static u64 lockable_pages(struct target *target, u64 wanted)
{
	static const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
	};
	struct { void *base; size_t len; } rings[64];
	u64 locked = 0, pages = 1 << 18;
	unsigned int nr = 0;

	if (is_sure_to_lock(wanted))
		return wanted;

	while (pages && locked < wanted && nr < ARRAY_SIZE(rings)) {
		int fd;

		while (pages > wanted - locked)
			pages /= 2;

		/* If this fails, so will the user's events, and say why. */
		fd = perf_event_attr__open_dormant(attr, target__has_cpu(target) ? -1 : 0, 0);
		if (fd < 0) {
			locked = wanted;
			break;
		}

		rings[nr].len = (pages + 1) * page_size;
		rings[nr].base = mmap(NULL, rings[nr].len, PROT_READ | PROT_WRITE, MAP_SHARED,
				      fd, 0);
		close(fd);

		if (rings[nr].base == MAP_FAILED) {
			pages /= 2;
		} else {
			locked += pages + 1;
			nr++;
		}
	}

	while (nr--)
		munmap(rings[nr].base, rings[nr].len);
	return locked;
}

/* The pages that the machine can spare, beyond the @needed ones */
static u64 spare_pages(u64 needed)
{
	unsigned long long kb = 0;
	char line[PATH_MAX];
	FILE *file;
	u64 pages;

	scnprintf(line, sizeof(line), "%s/meminfo", procfs__mountpoint());
	file = fopen(line, "r");
	if (!file)
		return ULLONG_MAX;

	while (fgets(line, sizeof(line), file) && sscanf(line, "MemAvailable: %llu", &kb) != 1)
		;
	fclose(file);

	pages = kb * 1024 / page_size;
	return pages > needed ? (pages - needed) / SPARE_MEMORY_DIVISOR : 0;
}

/* Events that overwrite and events that do not cannot share a ring. */
static int evlist__rings_per_cpu(struct evlist *evlist, struct record_opts *opts)
{
	struct evsel_config_term *term;
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		list_for_each_entry(term, &evsel->config_terms, list) {
			if (term->type == EVSEL__CONFIG_TERM_OVERWRITE &&
			    term->val.overwrite != opts->overwrite)
				return 2;
		}
	}

	return 1;
}

static u64 total_pages(const struct ring_sizes *s, u64 rings_per_cpu, u64 online, u64 offline)
{
	return rings_per_cpu * (online * (s->online + 1) + offline * (s->offline + 1)) +
	       (online + offline) * (s->side_band + 1);
}

/* Whether rings of @pages in all for CPUs that nobody has asked for are at nobody's cost. */
static bool is_modest(u64 pages, u64 spare)
{
	return pages <= spare && is_sure_to_lock(pages);
}

/*
 * Choose sizes with which @offline get their rings too. With @insist, that may
 * be at the cost of the @online CPUs, unless the user has chosen their size.
 */
bool dormant_rings__fit(struct evlist *evlist, struct record_opts *opts, int online,
			struct perf_cpu_map *offline, bool insist)
{
	unsigned int usual = perf_event_mlock_kb_in_pages();
	unsigned int pages = opts->mmap_pages == UINT_MAX ? usual : opts->mmap_pages;
	struct ring_sizes s = { .online = pages, .offline = pages, .side_band = usual };
	int per_cpu = evlist__rings_per_cpu(evlist, opts), nr = perf_cpu_map__nr(offline);
	u64 wanted = total_pages(&s, per_cpu, online, nr);
	u64 spare = spare_pages(total_pages(&s, per_cpu, online, 0));
	u64 room = lockable_pages(&opts->target, wanted);

	if (room >= wanted && (insist || is_modest(total_pages(&s, per_cpu, 0, nr), spare)))
		return true;

	s.side_band = SMALL_SIDE_BAND_PAGES;
	while (total_pages(&s, per_cpu, online, nr) > room ||
	       !(insist || is_modest(total_pages(&s, per_cpu, 0, nr), spare))) {
		if (s.offline > 1 && s.offline > MIN_RING_BYTES / page_size) {
			s.offline /= 2;
		} else if (insist && opts->mmap_pages == UINT_MAX && s.online > 1) {
			s.online /= 2;
			s.offline = min(s.offline, s.online);
		} else {
			return false;
		}
	}

	pr_debug("Memory is short: rings of %u pages, and of %u on offline CPUs\n",
		 s.online, s.offline);
	sizes = s;
	offline_cpus = perf_cpu_map__get(offline);
	return true;
}

/* The size for rings that were asked for with @pages, where UINT_MAX is the default. */
unsigned int dormant_rings__pages(unsigned int pages)
{
	return offline_cpus && pages == UINT_MAX ? sizes.online : pages;
}

unsigned int dormant_rings__side_band_pages(void)
{
	return offline_cpus ? sizes.side_band : UINT_MAX;
}

/* Whether the ring of @cpu is to be mapped with @smaller in place of @mp. */
bool dormant_rings__shrink(struct perf_cpu cpu, const struct mmap_params *mp,
			   struct mmap_params *smaller)
{
	int len = sizes.offline * page_size;

	if (!offline_cpus || !perf_cpu_map__has(offline_cpus, cpu) || mp->core.mask < len)
		return false;

	*smaller = *mp;
	smaller->core.mask = len - 1;
	smaller->flush = min(mp->flush, len / 4);
	return true;
}
