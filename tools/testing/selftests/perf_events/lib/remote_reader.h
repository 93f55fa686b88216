/* SPDX-License-Identifier: GPL-2.0 */
/* Read an event from another CPU, while the caller stays on its own. */
#ifndef PERF_EVENTS_REMOTE_READER_H
#define PERF_EVENTS_REMOTE_READER_H

#include <pthread.h>
#include <semaphore.h>

#include "event.h"

struct remote {
	pthread_t thread;
	sem_t request;
	int (*read)(int fd, struct reading *r);
	int fd, status;
	struct reading reading;
	bool done;
};

/* The thread lives as long as the process. Start it before any inherited event. */
int remote_start(struct remote *remote, int cpu);
/* The wait is busy: a context switch would bring the event's clocks up to date. */
int remote_read(struct remote *remote, int (*read)(int fd, struct reading *r), int fd,
		struct reading *r);

#endif /* PERF_EVENTS_REMOTE_READER_H */
