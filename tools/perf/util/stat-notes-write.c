// SPDX-License-Identifier: GPL-2.0
/* Write the notes of a recording of counts: see stat-notes.h. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include <perf/cpumap.h>
#include <perf/threadmap.h>

#include "cgroup.h"
#include "cpumap.h"
#include "event.h"
#include "evlist.h"
#include "metricgroup.h"
#include "pmu.h"
#include "stat-notes.h"
#include "tool_pmu.h"

#define MAX_NOTE	60000

#define RUN_FLAG(key, member)	{ key, offsetof(struct perf_stat_config, member) }
#define EVENT_FLAG(key, member)	{ key, offsetof(struct evsel, member) }

const struct stat_note_flag stat_note_run_flags[] = {
	RUN_FLAG("system-wide", system_wide),
	RUN_FLAG("null", null_run),
	RUN_FLAG("hybrid-merge", hybrid_merge),
	RUN_FLAG("percore-show-thread", percore_show_thread),
	RUN_FLAG("hide-zero", hide_zero),
	RUN_FLAG("metric-only", metric_only),
	{}
};

const struct stat_note_flag stat_note_event_flags[] = {
	EVENT_FLAG("supported", supported),
	EVENT_FLAG("core", core.is_pmu_core),
	EVENT_FLAG("percore", percore),
	EVENT_FLAG("per-pkg", per_pkg),
	EVENT_FLAG("snapshot", snapshot),
	EVENT_FLAG("skippable", skippable),
	EVENT_FLAG("default", default_metricgroup),
	EVENT_FLAG("default-shown", default_show_events),
	{}
};

/* After an error this writes nothing, so only the last call needs a check. */
static __printf(3, 4) void note(struct stat_note_writer *writer, const struct evsel *evsel,
				const char *fmt, ...)
{
	const size_t start = offsetof(struct perf_record_event_update, name);
	struct perf_record_event_update *update;
	va_list args;
	int len;

	if (writer->err)
		return;

	update = zalloc(start + MAX_NOTE + sizeof(u64));
	if (!update) {
		writer->err = -ENOMEM;
		return;
	}

	va_start(args, fmt);
	len = vsnprintf((char *)update + start, MAX_NOTE, fmt, args);
	va_end(args);

	/* A report without a note is better than one with a part of it. */
	if (len >= 0 && len < MAX_NOTE) {
		update->header.type = PERF_RECORD_EVENT_UPDATE;
		update->header.size = PERF_ALIGN(max(start + len + 1, sizeof(*update)),
						 sizeof(u64));
		update->type = PERF_EVENT_UPDATE__STAT_NOTE;
		update->id = evsel ? evsel->core.id[0] : 0;
		writer->err = writer->process(NULL, (union perf_event *)update, NULL, NULL);
	}

	free(update);
}

static void note_string(struct stat_note_writer *writer, const struct evsel *evsel,
			const char *key, const char *value)
{
	if (value)
		note(writer, evsel, "%s=%s", key, value);
}

static void note_event(struct stat_note_writer *writer, const struct evsel *evsel,
		       const char *key, const struct evsel *value)
{
	if (value)
		note(writer, evsel, "%s=%llu", key, (unsigned long long)value->core.id[0]);
}

static void note_flags(struct stat_note_writer *writer, const struct evsel *evsel,
		       const struct stat_note_flag *flag, const void *object)
{
	for (; flag->key; flag++) {
		if (*(const bool *)(object + flag->offset))
			note(writer, evsel, "%s=1", flag->key);
	}
}

/* Call before the first count. Each event's CPUs would otherwise be guessed by the reader. */
int stat_notes__write_cpus(struct stat_note_writer *writer)
{
	char *list = malloc(MAX_NOTE);
	struct evsel *evsel;

	if (!list)
		return -ENOMEM;

	evlist__for_each_entry(writer->evlist, evsel) {
		struct perf_cpu_map *cpus = evsel__cpus(evsel);

		/* bperf reads a task on each CPU, but the sum is under none. */
		if (evsel__is_bpf(evsel) && !evsel__is_tool(evsel))
			continue;

		cpu_map__snprint(cpus, list, MAX_NOTE);
		note(writer, evsel, "cpus=%s", list);
	}

	free(list);
	return writer->err;
}

/* The event whose row includes the counts of @evsel, if that is not its own. */
static struct evsel *merged_into(struct stat_note_writer *writer, struct evsel *evsel)
{
	if (evsel__is_hybrid(evsel) && !writer->config->hybrid_merge)
		return NULL;

	return evsel->first_wildcard_match;
}

static void describe_event(struct stat_note_writer *writer, struct evsel *evsel)
{
	note_flags(writer, evsel, stat_note_event_flags, evsel);
	note_string(writer, evsel, "name", evsel__name(evsel));
	note_string(writer, evsel, "unit", evsel->unit);
	note_event(writer, evsel, "merged-into", merged_into(writer, evsel));

	if (!evsel__is_group_leader(evsel))
		note_event(writer, evsel, "leader", evsel__leader(evsel));
	if (evsel->cgrp)
		note_string(writer, evsel, "cgroup", evsel->cgrp->name);

	if (evsel__is_tool(evsel))
		note(writer, evsel, "tool=%d", evsel__tool_event(evsel));
	else if (evsel->pmu)
		note_string(writer, evsel, "pmu", evsel->pmu->name);

	note_string(writer, evsel, "metric-id", evsel->metric_id);
	note_event(writer, evsel, "metric-leader", evsel->metric_leader);
}

static void describe_metrics(struct stat_note_writer *writer, struct metric_event *metrics)
{
	const struct evsel *evsel = metrics->evsel;
	struct metric_expr *metric;

	list_for_each_entry(metric, &metrics->head, nd) {
		note(writer, evsel, "metric=%s", metric->metric_name);
		note(writer, evsel, "metric.default=%d", metrics->is_default);
		note(writer, evsel, "metric.runtime=%d", metric->runtime);
		note_string(writer, evsel, "metric.expr", metric->metric_expr);
		note_string(writer, evsel, "metric.threshold", metric->metric_threshold);
		note_string(writer, evsel, "metric.unit", metric->metric_unit);
		note_string(writer, evsel, "metric.group", metric->default_metricgroup_name);

		for (struct evsel **used = metric->metric_events; *used; used++)
			note_event(writer, evsel, "metric.event", *used);
		for (struct metric_ref *ref = metric->metric_refs; ref && ref->metric_name; ref++)
			note(writer, evsel, "metric.ref=%s=%s", ref->metric_name, ref->metric_expr);
	}
}

/* The thread map has room for only a part of a kernel thread's name. */
static void note_long_comms(struct stat_note_writer *writer)
{
	const size_t room = sizeof(((struct perf_record_thread_map_entry *)NULL)->comm);
	struct perf_thread_map *threads = evlist__core(writer->evlist)->threads;

	for (int idx = 0; idx < perf_thread_map__nr(threads); idx++) {
		const char *comm = perf_thread_map__comm(threads, idx);

		if (comm && strlen(comm) > room)
			note(writer, NULL, "comm=%d:%s", idx, comm);
	}
}

static void describe_run(struct stat_note_writer *writer)
{
	struct perf_stat_config *config = writer->config;
	struct rblist *metrics = evlist__metric_events(writer->evlist);
	struct evsel *evsel;

	note_flags(writer, NULL, stat_note_run_flags, config);
	note_string(writer, NULL, "cpu-list", config->user_requested_cpu_list);
	note_string(writer, NULL, "cgroup-list", config->cgroup_list);
	note_long_comms(writer);

	evlist__uniquify_evsel_names(writer->evlist, config);
	evlist__for_each_entry(writer->evlist, evsel)
		describe_event(writer, evsel);

	for (unsigned int i = 0; i < rblist__nr_entries(metrics); i++)
		describe_metrics(writer,
				 container_of(rblist__entry(metrics, i), struct metric_event, nd));
}

/* The header has all of a CPU's place but its cluster. That of an offline CPU has to wait. */
static void note_clusters(struct stat_note_writer *writer)
{
	struct perf_cpu_map *cpus = evlist__core(writer->evlist)->user_requested_cpus;
	struct perf_cpu cpu;
	unsigned int idx;

	if (!writer->placed)
		writer->placed = calloc(perf_cpu_map__nr(cpus), sizeof(*writer->placed));
	if (!writer->placed) {
		writer->err = -ENOMEM;
		return;
	}

	perf_cpu_map__for_each_cpu_skip_any(cpu, idx, cpus) {
		int cluster;

		if (writer->placed[idx] || cpu__get_socket_id(cpu) < 0)
			continue;

		writer->placed[idx] = true;
		cluster = cpu__get_cluster_id(cpu);
		if (cluster > 0)
			note(writer, NULL, "cluster=%d:%d", cpu.cpu, cluster);
	}
}

static unsigned long long microseconds(const struct timeval *time)
{
	return (u64)time->tv_sec * USEC_PER_SEC + time->tv_usec;
}

static void note_usage(struct stat_note_writer *writer)
{
	const struct perf_stat_config *config = writer->config;

	if (config->ru_display && !config->interval)
		note(writer, NULL, "usage=%llu:%llu", microseconds(&config->ru_data.ru_utime),
		     microseconds(&config->ru_data.ru_stime));
}

/* Call before each PERF_RECORD_STAT_ROUND, once its counts have been processed. */
int stat_notes__write_round(struct stat_note_writer *writer)
{
	/* The events could not be opened. */
	if (!writer->evlist)
		return 0;

	if (!writer->described)
		describe_run(writer);
	writer->described = true;

	note_clusters(writer);
	note_usage(writer);
	return writer->err;
}

/* Other readers would take a round for one more interval. */
int stat_notes__write_summary(struct stat_note_writer *writer, u64 elapsed)
{
	if (!writer->described)
		return 0;

	note_usage(writer);
	note(writer, NULL, "summary=%llu", (unsigned long long)elapsed);
	return writer->err;
}

void stat_note_writer__exit(struct stat_note_writer *writer)
{
	zfree(&writer->placed);
}
