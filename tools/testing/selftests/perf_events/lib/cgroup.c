// SPDX-License-Identifier: GPL-2.0
#include <mntent.h>

#include "cgroup.h"

/* The directory of the caller's cgroup */
static int cgroup_own_path(char path[PATH_MAX])
{
	struct mntent *mount = NULL;
	char line[PATH_MAX];
	FILE *file;
	int length;

	file = setmntent("/proc/self/mounts", "r");
	if (!file)
		return -1;
	do
		mount = getmntent(file);
	while (mount && strcmp(mount->mnt_type, "cgroup2"));
	length = mount ? snprintf(path, PATH_MAX, "%s", mount->mnt_dir) : 0;
	endmntent(file);

	file = fopen("/proc/self/cgroup", "r");
	if (!file)
		return -1;
	while (length && fgets(line, sizeof(line), file)) {
		if (strncmp(line, "0::", 3))
			continue;
		snprintf(path + length, PATH_MAX - length, "%.*s",
			 (int)strcspn(line + 3, "\n"), line + 3);
		return fclose(file);
	}
	fclose(file);
	errno = ENOENT;
	return -1;
}

int cgroup_create(struct cgroup *cgroup, struct cgroup *parent)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_DUMMY);
	char path[PATH_MAX];
	int probe, error;

	if (parent)
		memcpy(path, parent->path, sizeof(path));
	else if (cgroup_own_path(path))
		return -1;
	strncat(path, "/perf_events.XXXXXX", sizeof(path) - strlen(path) - 1);
	if (!mkdtemp(path))
		return -1;
	memcpy(cgroup->path, path, sizeof(path));
	cgroup->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	attr.disabled = 1;
	probe = cgroup_open_event(cgroup, &attr, sched_getcpu(), -1);
	if (probe >= 0)
		return close(probe);

	error = errno;
	cgroup_destroy(cgroup);
	errno = error;
	return -1;
}

int cgroup_destroy(struct cgroup *cgroup)
{
	int ret;

	if (!cgroup->path[0])
		return 0;
	close(cgroup->fd);
	ret = rmdir(cgroup->path);
	if (ret && errno == EBUSY && !cgroup_leave(cgroup, 0))
		ret = rmdir(cgroup->path);
	cgroup->path[0] = '\0';
	return ret;
}

static int cgroup_move(struct cgroup *cgroup, const char *procs, pid_t pid)
{
	char path[PATH_MAX + 32];

	snprintf(path, sizeof(path), "%s/%s", cgroup->path, procs);
	return write_file(path, "%d", pid);
}

int cgroup_enter(struct cgroup *cgroup, pid_t pid)
{
	return cgroup_move(cgroup, "cgroup.procs", pid);
}

int cgroup_leave(struct cgroup *cgroup, pid_t pid)
{
	return cgroup_move(cgroup, "../cgroup.procs", pid);
}

int cgroup_open_event(struct cgroup *cgroup, struct perf_event_attr *attr, int cpu, int group_fd)
{
	return perf_open(attr, cgroup->fd, cpu, group_fd, PERF_FLAG_PID_CGROUP);
}
