// SPDX-License-Identifier: GPL-2.0
/* Read the notes of a recording of counts: see stat-notes.h. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <internal/threadmap.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include <perf/cpumap.h>
#include <perf/threadmap.h>

#include "cgroup.h"
#include "counts.h"
#include "debug.h"
#include "env.h"
#include "event.h"
#include "evlist.h"
#include "metricgroup.h"
#include "pmu.h"
#include "pmus.h"
#include "session.h"
#include "stat-notes.h"
#include "strlist.h"
#include "tool_pmu.h"

void stat_note_reader__init(struct stat_note_reader *reader, struct perf_session *session,
			    struct perf_stat_config *config)
{
	*reader = (struct stat_note_reader){ .session = session, .config = config };
	INIT_LIST_HEAD(&reader->pmus);
}

/* Call once the events are known, for any recording. What notes there are come later. */
int stat_notes__set_defaults(struct stat_note_reader *reader)
{
	struct evsel *evsel;

	evlist__for_each_entry(reader->session->evlist, evsel) {
		/* Until it has a count. */
		evsel->supported = false;
		/* The name is the one that was printed, and its PMU may not be here. */
		evsel->use_config_name = true;
	}

	return 0;
}

/* A copy of @string that lasts as long as @reader. */
static int keep(struct stat_note_reader *reader, const char **copy, const char *string)
{
	struct str_node *node;

	if (!reader->strings)
		reader->strings = strlist__new(NULL, NULL);
	if (!reader->strings)
		return -ENOMEM;

	strlist__add(reader->strings, string);
	node = strlist__find(reader->strings, string);
	if (!node)
		return -ENOMEM;

	*copy = node->s;
	return 0;
}

static int replace(const char **owned, const char *string)
{
	char *copy = strdup(string);

	if (!copy)
		return -ENOMEM;

	free((char *)*owned);
	*owned = copy;
	return 0;
}

static void read_flag(const struct stat_note_flag *flag, void *object, const char *key)
{
	for (; flag->key; flag++) {
		if (!strcmp(flag->key, key))
			*(bool *)(object + flag->offset) = true;
	}
}

static struct evsel *find_event(struct stat_note_reader *reader, u64 id)
{
	struct perf_sample_id *sid = evlist__id2sid(reader->session->evlist, id);

	return sid ? container_of(sid->evsel, struct evsel, core) : NULL;
}

static struct evsel *named_event(struct stat_note_reader *reader, const char *value)
{
	return find_event(reader, strtoull(value, NULL, 10));
}

static int read_cluster(struct stat_note_reader *reader, const char *value)
{
	struct perf_env *env = &reader->session->header.env;
	int cpu, cluster;

	if (sscanf(value, "%d:%d", &cpu, &cluster) != 2)
		return -EINVAL;

	/* A pipe has no topology, and takes this machine's. */
	if (env->cpu && cpu >= 0 && cpu < env->nr_cpus_avail) {
		env->cpu[cpu].cluster_id = cluster;
		reader->new_topology = true;
	}

	return 0;
}

static int read_comm(struct stat_note_reader *reader, const char *value)
{
	struct perf_thread_map *threads = evlist__core(reader->session->evlist)->threads;
	char *comm;
	long idx = strtol(value, &comm, 10);

	if (*comm != ':' || idx < 0 || idx >= threads->nr)
		return -EINVAL;

	return replace((const char **)&threads->map[idx].comm, comm + 1);
}

static struct timeval to_timeval(u64 microseconds)
{
	return (struct timeval){
		.tv_sec = microseconds / USEC_PER_SEC,
		.tv_usec = microseconds % USEC_PER_SEC,
	};
}

static int read_usage(struct perf_stat_config *config, const char *value)
{
	unsigned long long user, system;

	if (sscanf(value, "%llu:%llu", &user, &system) != 2)
		return -EINVAL;

	config->ru_display = true;
	config->ru_data.ru_utime = to_timeval(user);
	config->ru_data.ru_stime = to_timeval(system);
	return 0;
}

static int read_run_note(struct stat_note_reader *reader, const char *key, const char *value)
{
	struct perf_stat_config *config = reader->config;

	if (!strcmp(key, "cpu-list"))
		return keep(reader, (const char **)&config->user_requested_cpu_list, value);
	if (!strcmp(key, "cgroup-list"))
		return keep(reader, &config->cgroup_list, value);
	if (!strcmp(key, "cluster"))
		return read_cluster(reader, value);
	if (!strcmp(key, "comm"))
		return read_comm(reader, value);
	if (!strcmp(key, "usage"))
		return read_usage(config, value);

	if (!strcmp(key, "summary")) {
		reader->summary = true;
		reader->elapsed = strtoull(value, NULL, 10);
	}

	read_flag(stat_note_run_flags, config, key);
	return 0;
}

static int read_cpus(struct evsel *evsel, const char *value)
{
	int nr_threads = perf_thread_map__nr(evsel->core.threads);
	struct perf_cpu_map *cpus;

	cpus = strcmp(value, "-1") ? perf_cpu_map__new(value) : perf_cpu_map__new_any_cpu();
	if (!cpus)
		return -EINVAL;

	perf_cpu_map__put(evsel->core.cpus);
	evsel->core.cpus = cpus;

	evsel__free_counts(evsel);
	perf_counts__delete(evsel->prev_raw_counts);
	evsel->prev_raw_counts = perf_counts__new(perf_cpu_map__nr(cpus), nr_threads);
	return evsel->prev_raw_counts ? evsel__alloc_counts(evsel) : -ENOMEM;
}

static int read_cgroup(struct evsel *evsel, const char *name)
{
	struct evsel *other;

	if (evsel->cgrp)
		return -EINVAL;

	evlist__for_each_entry(evsel->evlist, other) {
		if (other->cgrp && !strcmp(other->cgrp->name, name)) {
			evsel->cgrp = cgroup__get(other->cgrp);
			return 0;
		}
	}

	nr_cgroups++;
	evsel->cgrp = cgroup__new(name, /*do_open=*/false);
	return evsel->cgrp ? 0 : -ENOMEM;
}

static int read_leader(struct evsel *evsel, struct evsel *leader)
{
	if (!leader)
		return -EINVAL;

	evsel__set_leader(evsel, leader);
	leader->core.nr_members = max(leader->core.nr_members, 2);
	return 0;
}

static int read_merge(struct evsel *evsel, struct evsel *first)
{
	if (!first)
		return -EINVAL;

	evsel->first_wildcard_match = first;
	return 0;
}

/* A metric picks its events by their PMUs, so these have to differ even if they are not here. */
static int read_pmu(struct stat_note_reader *reader, struct evsel *evsel, const char *name)
{
	struct perf_pmu *pmu;

	list_for_each_entry(pmu, &reader->pmus, list) {
		if (!strcmp(pmu->name, name)) {
			evsel->pmu = pmu;
			return 0;
		}
	}

	evsel->pmu = perf_pmus__find(name);
	if (evsel->pmu)
		return 0;

	pmu = zalloc(sizeof(*pmu));
	if (!pmu || keep(reader, &pmu->name, name)) {
		free(pmu);
		return -ENOMEM;
	}

	list_add(&pmu->list, &reader->pmus);
	evsel->pmu = pmu;
	return 0;
}

/* The numbers of the three times are the same in every version. */
static void read_tool(struct evsel *evsel, int event)
{
	if (event > TOOL_PMU__EVENT_NONE && event < TOOL_PMU__EVENT_MAX) {
		evsel->pmu = perf_pmus__find("tool");
		evsel->core.attr.type = PERF_PMU_TYPE_TOOL;
		evsel->core.attr.config = event;
	}
}

static struct metric_event *find_metrics(struct stat_note_reader *reader, struct evsel *evsel,
					 bool create)
{
	return metricgroup__lookup(evlist__metric_events(reader->session->evlist), evsel, create);
}

static int add_metric(struct stat_note_reader *reader, struct evsel *evsel, const char *name)
{
	struct metric_expr *metric = zalloc(sizeof(*metric));
	struct metric_event *metrics = NULL;

	if (!metric)
		return -ENOMEM;

	metric->metric_expr = "";
	metric->default_metricgroup_name = "";
	metric->metric_name = strdup(name);
	metric->metric_events = zalloc(sizeof(*metric->metric_events));
	if (metric->metric_name && metric->metric_events)
		metrics = find_metrics(reader, evsel, /*create=*/true);

	if (!metrics) {
		zfree(&metric->metric_name);
		free(metric->metric_events);
		free(metric);
		return -ENOMEM;
	}

	list_add_tail(&metric->nd, &metrics->head);
	return 0;
}

static int add_metric_event(struct metric_expr *metric, struct evsel *evsel)
{
	struct evsel **events = metric->metric_events;
	int nr = 0;

	if (!evsel)
		return -EINVAL;

	while (events[nr])
		nr++;

	events = realloc(events, (nr + 2) * sizeof(*events));
	if (!events)
		return -ENOMEM;

	events[nr] = evsel;
	events[nr + 1] = NULL;
	metric->metric_events = events;
	return 0;
}

static int add_metric_ref(struct stat_note_reader *reader, struct metric_expr *metric, char *value)
{
	struct metric_ref *refs = metric->metric_refs, ref;
	const char *name = strsep(&value, "=");
	int nr = 0;

	if (!value)
		return -EINVAL;

	if (keep(reader, &ref.metric_name, name) || keep(reader, &ref.metric_expr, value))
		return -ENOMEM;

	while (refs && refs[nr].metric_name)
		nr++;

	refs = realloc(refs, (nr + 2) * sizeof(*refs));
	if (!refs)
		return -ENOMEM;

	refs[nr] = ref;
	refs[nr + 1] = (struct metric_ref){};
	metric->metric_refs = refs;
	return 0;
}

/* A part of the metric that @evsel was given last. */
static int read_metric_note(struct stat_note_reader *reader, struct evsel *evsel,
			    const char *key, char *value)
{
	struct metric_event *metrics = find_metrics(reader, evsel, /*create=*/false);
	struct metric_expr *metric;

	if (!metrics)
		return -EINVAL;

	metric = list_last_entry(&metrics->head, struct metric_expr, nd);

	if (!strcmp(key, "expr"))
		return keep(reader, &metric->metric_expr, value);
	if (!strcmp(key, "threshold"))
		return keep(reader, &metric->metric_threshold, value);
	if (!strcmp(key, "unit"))
		return keep(reader, &metric->metric_unit, value);
	if (!strcmp(key, "group"))
		return keep(reader, &metric->default_metricgroup_name, value);
	if (!strcmp(key, "event"))
		return add_metric_event(metric, named_event(reader, value));
	if (!strcmp(key, "ref"))
		return add_metric_ref(reader, metric, value);

	if (!strcmp(key, "default"))
		metrics->is_default = atoi(value);
	else if (!strcmp(key, "runtime"))
		metric->runtime = atoi(value);
	return 0;
}

static int read_event_note(struct stat_note_reader *reader, struct evsel *evsel,
			   const char *key, char *value)
{
	/* The maps come first, and with them the room for the counts. */
	if (!evsel || !evsel->counts)
		return -EINVAL;

	if (!strcmp(key, "cpus"))
		return read_cpus(evsel, value);
	if (!strcmp(key, "name"))
		return replace((const char **)&evsel->name, value);
	if (!strcmp(key, "unit"))
		return replace(&evsel->unit, value);
	if (!strcmp(key, "pmu"))
		return read_pmu(reader, evsel, value);
	if (!strcmp(key, "cgroup"))
		return read_cgroup(evsel, value);
	if (!strcmp(key, "leader"))
		return read_leader(evsel, named_event(reader, value));
	if (!strcmp(key, "merged-into"))
		return read_merge(evsel, named_event(reader, value));
	if (!strcmp(key, "metric-id"))
		return replace(&evsel->metric_id, value);
	if (!strcmp(key, "metric"))
		return add_metric(reader, evsel, value);
	if (strstarts(key, "metric."))
		return read_metric_note(reader, evsel, key + strlen("metric."), value);

	if (!strcmp(key, "tool"))
		read_tool(evsel, atoi(value));
	else if (!strcmp(key, "metric-leader"))
		evsel->metric_leader = named_event(reader, value);
	else
		read_flag(stat_note_event_flags, evsel, key);
	return 0;
}

int stat_notes__read(struct stat_note_reader *reader, union perf_event *event)
{
	const size_t start = offsetof(struct perf_record_event_update, name);
	u64 id = event->event_update.id;
	char *key, *value;
	int err;

	if (event->header.size <= start)
		return -EINVAL;

	value = strndup((char *)event + start, event->header.size - start);
	if (!value)
		return -ENOMEM;

	key = strsep(&value, "=");
	if (!value)
		err = -EINVAL;
	else if (id)
		err = read_event_note(reader, find_event(reader, id), key, value);
	else
		err = read_run_note(reader, key, value);

	if (err)
		pr_err("Cannot use the note '%s' of the recording: error %d\n", key, err);
	free(key);
	return err;
}

/* Call after the session's events have been deleted. */
void stat_note_reader__exit(struct stat_note_reader *reader)
{
	struct perf_pmu *pmu, *next;

	list_for_each_entry_safe(pmu, next, &reader->pmus, list) {
		list_del(&pmu->list);
		free(pmu);
	}

	reader->config->user_requested_cpu_list = NULL;
	reader->config->cgroup_list = NULL;
	strlist__delete(reader->strings);
	reader->strings = NULL;
}
