/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_STAT_NOTES_H
#define __PERF_STAT_NOTES_H

/*
 * Notes carry what "perf stat report" needs, beyond the counts, to print what
 * "perf stat record" did. A note is a PERF_RECORD_EVENT_UPDATE of a type that
 * other readers pass over, and holds "key=value" as text. Its ID is that of an
 * event, or 0 for the whole run. Unknown keys are ignored.
 */
#include <stdbool.h>
#include <stddef.h>
#include <linux/list.h>
#include <linux/types.h>
#include "evsel.h"
#include "stat.h"
#include "synthetic-events.h"

/* From the top, since the other types count up from 0. */
#define PERF_EVENT_UPDATE__STAT_NOTE	(~0ULL)

struct perf_session;
struct strlist;

/* A bool in a struct, and the key of the note that sets it. The tables end with a NULL key. */
struct stat_note_flag {
	const char *key;
	size_t offset;
};

extern const struct stat_note_flag stat_note_run_flags[];
extern const struct stat_note_flag stat_note_event_flags[];

struct stat_note_writer {
	struct evlist *evlist;
	struct perf_stat_config *config;
	perf_event__handler_t process;
	/* The CPUs whose cluster has been noted. */
	bool *placed;
	bool described;
	int err;
};

int stat_notes__write_cpus(struct stat_note_writer *writer);
int stat_notes__write_round(struct stat_note_writer *writer);
int stat_notes__write_summary(struct stat_note_writer *writer, u64 elapsed);
void stat_note_writer__exit(struct stat_note_writer *writer);

struct stat_note_reader {
	struct perf_session *session;
	struct perf_stat_config *config;
	struct strlist *strings;
	/* Stand-ins for PMUs that this machine lacks. The events refer to them. */
	struct list_head pmus;
	/* For the caller to act on and clear: rows have to be laid out again, or summed up. */
	bool new_topology;
	bool summary;
	u64 elapsed;
};

void stat_note_reader__init(struct stat_note_reader *reader, struct perf_session *session,
			    struct perf_stat_config *config);
int stat_notes__set_defaults(struct stat_note_reader *reader);
int stat_notes__read(struct stat_note_reader *reader, union perf_event *event);
void stat_note_reader__exit(struct stat_note_reader *reader);

#endif /* __PERF_STAT_NOTES_H */
