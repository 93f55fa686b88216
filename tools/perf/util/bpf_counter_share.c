// SPDX-License-Identifier: GPL-2.0
/*
 * Find the counter that another bperf session has opened for an event, or open
 * one for others to find. <perf/bpf_perf.h> describes the maps.
 */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <api/fs/fs.h>
#include <internal/xyarray.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <perf/bpf_perf.h>

#include "bpf_counter.h"
#include "bpf_counter_share.h"
#include "cgroup.h"
#include "cpumap.h"
#include "debug.h"
#include "evsel.h"

#include "bpf_skel/bperf_leader.skel.h"

#define ATTR_MAP_SIZE	16
#define DIRECTORY_SIZE	1024

/* Room for a key of either map */
union bperf_key {
	struct perf_event_attr attr;
	struct perf_counter_key counter;
};

static bool map_has_shape(int fd, enum bpf_map_type type, __u32 key_size, __u32 value_size)
{
	struct bpf_map_info info = {};
	__u32 len = sizeof(info);

	return !bpf_obj_get_info_by_fd(fd, &info, &len) && info.type == type &&
	       info.key_size == key_size && info.value_size == value_size;
}

static bool is_table(int fd, __u32 key_size)
{
	return map_has_shape(fd, BPF_MAP_TYPE_HASH, key_size,
			     sizeof(struct perf_event_attr_map_entry));
}

static int create_table(const char *name, __u32 key_size, __u32 size, __u32 flags)
{
	LIBBPF_OPTS(bpf_map_create_opts, opts, .map_flags = flags);

	return bpf_map_create(BPF_MAP_TYPE_HASH, name, key_size,
			      sizeof(struct perf_event_attr_map_entry), size, &opts);
}

/* An fd of the map that @table has for @key. -ENOENT if it has none, or that one is gone. */
static int table_get(int table, const void *key)
{
	struct perf_event_attr_map_entry entry;

	return bpf_map_lookup_elem(table, key, &entry) ?: bpf_map_get_fd_by_id(entry.diff_map_id);
}

/* Nobody removes an entry on the way out: a session may be killed, or not be the last. */
static int table_evict_one(int table)
{
	union bperf_key key, *prev = NULL;

	for (; !bpf_map_get_next_key(table, prev, &key); prev = &key) {
		int fd = table_get(table, &key);

		if (fd == -ENOENT)
			return bpf_map_delete_elem(table, &key);
		if (fd >= 0)
			close(fd);
	}

	return -E2BIG;
}

static int table_put(int table, const void *key, int map_fd)
{
	struct perf_event_attr_map_entry entry = { .diff_map_id = bpf_map_get_id(map_fd) };
	int err = bpf_map_update_elem(table, key, &entry, BPF_ANY);

	if (err == -E2BIG)
		err = table_evict_one(table) ?: bpf_map_update_elem(table, key, &entry, BPF_ANY);

	return err;
}

static int open_attr_map(const char *path)
{
	char buf[STRERR_BUFSIZE];
	int fd = bpf_obj_get(path);

	if (fd == -ENOENT) {
		int err;

		fd = create_table(NULL, sizeof(struct perf_event_attr), ATTR_MAP_SIZE, 0);
		if (fd < 0)
			return bperf_error(fd, "create the attr map");

		err = bpf_obj_pin(fd, path);
		if (err) {
			close(fd);
			fd = err == -EEXIST ? bpf_obj_get(path) : err;
		}
	}

	if (fd < 0) {
		pr_err("Cannot count with BPF: %s: %s.\n"
		       "The attr map needs a writable place on a BPF file system: see --bpf-attr-map.\n",
		       path, str_error_r(-fd, buf, sizeof(buf)));
	} else if (!is_table(fd, sizeof(struct perf_event_attr))) {
		pr_err("Cannot count with BPF: %s is not an attr map of this version of perf.\n",
		       path);
		close(fd);
		fd = -EINVAL;
	}

	return fd;
}

static int lock_registry(struct bperf_registry *registry)
{
	while (flock(registry->attr_map_fd, LOCK_EX)) {
		if (errno != EINTR)
			return bperf_error(-errno, "lock the attr map");
	}

	return 0;
}

static int open_directory(struct bperf_registry *registry)
{
	struct perf_event_attr key;
	int fd, err;

	memset(&key, 0, sizeof(key));
	key.type = BPF_PERF_DIRECTORY_TYPE;

	fd = table_get(registry->attr_map_fd, &key);
	if (fd >= 0 && is_table(fd, sizeof(struct perf_counter_key))) {
		registry->directory_fd = fd;
		return 0;
	}
	if (fd >= 0)
		close(fd);
	else if (fd != -ENOENT)
		return bperf_error(fd, "find the shared counters");

	fd = create_table("perf_counters", sizeof(struct perf_counter_key), DIRECTORY_SIZE,
			  BPF_F_NO_PREALLOC);
	if (fd < 0)
		return bperf_error(fd, "create the directory of counters");

	err = table_put(registry->attr_map_fd, &key, fd);
	if (!err) {
		registry->directory_fd = fd;
		return 0;
	}

	close(fd);
	if (err != -E2BIG)
		return bperf_error(err, "update the attr map");

	pr_warning("The attr map is full: this session will not share its counters.\n");
	return 0;
}

/* @path is NULL for the default. Call bperf_registry__close() even after a failure. */
int bperf_registry__open(struct bperf_registry *registry, const char *path)
{
	char default_path[PATH_MAX];
	int err;

	scnprintf(default_path, sizeof(default_path), "%s/fs/bpf/%s", sysfs__mountpoint(),
		  BPF_PERF_DEFAULT_ATTR_MAP_PATH);

	registry->directory_fd = -1;
	registry->attr_map_fd = open_attr_map(path ?: default_path);
	if (registry->attr_map_fd < 0)
		return registry->attr_map_fd;

	err = lock_registry(registry) ?: open_directory(registry);
	flock(registry->attr_map_fd, LOCK_UN);
	return err;
}

void bperf_registry__close(struct bperf_registry *registry)
{
	if (registry->directory_fd >= 0)
		close(registry->directory_fd);
	if (registry->attr_map_fd >= 0)
		close(registry->attr_map_fd);
}

/* False if no key can tell this event from all others. */
static bool make_key(struct evsel *evsel, struct perf_counter_key *key)
{
	struct stat st;

	memset(key, 0, sizeof(*key));
	memcpy(&key->attr, &evsel->core.attr, sizeof(key->attr));

	if (evsel->cgrp) {
		if (fstat(evsel->cgrp->fd, &st))
			return false;
		key->cgroup = st.st_ino;
	}

	if (evsel->filter) {
		if (strlen(evsel->filter) >= sizeof(key->filter))
			return false;
		memcpy(key->filter, evsel->filter, strlen(evsel->filter));
	}

	return true;
}

/* Load a leader around the map @map_fd, or if that is negative around an empty one. */
static int load_leader(int map_fd, struct bperf_leader_bpf **leader)
{
	int err;

	*leader = bperf_leader_bpf__open();
	if (!*leader)
		return bperf_error(-errno, "open the leader");

	if (map_fd >= 0)
		err = bpf_map__reuse_fd((*leader)->maps.events, map_fd);
	else
		err = bpf_map__set_max_entries((*leader)->maps.events, cpu__max_cpu().cpu);

	if (err)
		return bperf_error(err, "set up the leader");

	return bperf_load_skeleton((*leader)->skeleton);
}

/*
 * Unless it is dormant, a counter lacks the CPUs that have been offline at any
 * time since it was opened. It is not mended under the sessions that use it.
 */
static bool works_on(struct bperf_leader_bpf *leader, struct perf_cpu_map *cpus, bool dormant)
{
	int prog_fd = bpf_program__fd(leader->progs.probe);
	struct perf_cpu cpu;
	int idx;

	perf_cpu_map__for_each_cpu(cpu, idx, cpus) {
		__u32 first, second;
		int err = bperf_run_on_cpu(prog_fd, cpu, 0, &first);

		if (dormant && err == -ENXIO)
			continue;
		if (err || !first)
			return false;
		if (!dormant && (bperf_run_on_cpu(prog_fd, cpu, 0, &second) || second == first))
			return false;
	}

	return true;
}

/* The map's reference is the only one that is kept. */
static int open_on_cpu(struct evsel *evsel, struct perf_cpu cpu, int map_fd)
{
	struct perf_cpu_map *one = perf_cpu_map__empty_new(1);
	int err;

	if (!one)
		return -ENOMEM;

	RC_CHK_ACCESS(one)->map[0] = cpu;
	err = evsel__open_per_cpu(evsel, one, 0);
	if (!err) {
		int *fd = xyarray__entry(evsel->core.fd, 0, 0);

		if (evsel->filter && ioctl(*fd, PERF_EVENT_IOC_SET_FILTER, evsel->filter))
			err = -errno;
		else
			err = bpf_map_update_elem(map_fd, &cpu.cpu, fd, BPF_ANY);
	}

	perf_evsel__close(&evsel->core);
	perf_cpu_map__put(one);
	return err;
}

static int open_on_cpus(struct evsel *evsel, struct perf_cpu_map *needed,
			struct perf_cpu_map *wanted, int map_fd)
{
	struct perf_cpu cpu;
	int idx;

	perf_cpu_map__for_each_cpu(cpu, idx, needed) {
		int err = open_on_cpu(evsel, cpu, map_fd);

		if (err)
			return err;
	}

	/* These may be offline, or belong to another PMU. */
	perf_cpu_map__for_each_cpu(cpu, idx, wanted) {
		if (!perf_cpu_map__has(needed, cpu))
			open_on_cpu(evsel, cpu, map_fd);
	}

	return 0;
}

/* Sets *@leader, unless there is no counter to join. */
static int join_counter(struct bperf_registry *registry, struct perf_counter_key *key,
			struct perf_cpu_map *needed, struct bperf_leader_bpf **leader)
{
	int err, fd = table_get(registry->directory_fd, key);

	if (fd < 0)
		return fd == -ENOENT ? 0 : bperf_error(fd, "find a shared counter");

	err = load_leader(fd, leader);
	close(fd);

	if (!err && !works_on(*leader, needed, key->attr.dormant)) {
		bperf_leader_bpf__destroy(*leader);
		*leader = NULL;
	}

	return err;
}

/**
 * bperf_registry__get_counter - join or open the shared counter of an event.
 * @registry: where to look.
 * @evsel: the event, with its attr as it is to be opened.
 * @needed: the CPUs on which it has to count.
 * @wanted: where else to open it if possible, for later CPUs and sessions.
 * @map_fd: gets an fd of the leader's map of events, or the negative error with
 *	which the kernel refuses the event.
 *
 * Return: 0, or a negative error that has been reported.
 */
int bperf_registry__get_counter(struct bperf_registry *registry, struct evsel *evsel,
				struct perf_cpu_map *needed, struct perf_cpu_map *wanted,
				int *map_fd)
{
	struct bperf_leader_bpf *leader = NULL;
	struct perf_counter_key key;
	bool shared = registry->directory_fd >= 0 && make_key(evsel, &key);
	int fd, err = lock_registry(registry);

	if (!err && shared)
		err = join_counter(registry, &key, needed, &leader);
	if (err)
		goto out;

	if (leader) {
		pr_debug("bperf: %s joins a counter\n", evsel__name(evsel));
	} else {
		err = load_leader(-1, &leader);
		if (err)
			goto out;

		fd = bpf_map__fd(leader->maps.events);
		*map_fd = open_on_cpus(evsel, needed, wanted, fd);
		if (*map_fd < 0)
			goto out;

		shared = shared && !table_put(registry->directory_fd, &key, fd);
		pr_debug("bperf: %s opens a counter%s\n", evsel__name(evsel),
			 shared ? "" : " that others cannot join");
	}

	*map_fd = dup(bpf_map__fd(leader->maps.events));
	if (*map_fd < 0)
		err = bperf_error(-errno, "keep a counter");
out:
	bperf_leader_bpf__destroy(leader);
	flock(registry->attr_map_fd, LOCK_UN);
	return err;
}
