/* SPDX-License-Identifier: GPL-2.0 */
/* Scratch cgroups, below the caller's own in the cgroup2 hierarchy. */
#ifndef PERF_EVENTS_CGROUP_H
#define PERF_EVENTS_CGROUP_H

#include "event.h"

/* All zeroes if it does not exist */
struct cgroup {
	char path[PATH_MAX];
	int fd;
};

/*
 * Below @parent, or below the caller's cgroup if that is NULL. Fails, as a
 * reason to skip, unless the caller can open events on the result.
 */
int cgroup_create(struct cgroup *cgroup, struct cgroup *parent);
/* The caller may still be inside, but nobody else. Children go first. */
int cgroup_destroy(struct cgroup *cgroup);

/* Move a process, with all its threads. @pid 0 is the caller. */
int cgroup_enter(struct cgroup *cgroup, pid_t pid);
/* Move a process to the parent of @cgroup. */
int cgroup_leave(struct cgroup *cgroup, pid_t pid);

int cgroup_open_event(struct cgroup *cgroup, struct perf_event_attr *attr, int cpu, int group_fd);

#endif /* PERF_EVENTS_CGROUP_H */
