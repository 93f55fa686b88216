/* SPDX-License-Identifier: GPL-2.0 */
/* Open dormant events, and give them known work to count. The tests live on CPU 0. */
#ifndef PERF_EVENTS_DORMANT_H
#define PERF_EVENTS_DORMANT_H

#include <linux/perf_dormant.h>

#include "hardware.h"
#include "suspend.h"

#define DORMANT_SYSCTL	SYSCTL "perf_event_dormant"

/* Long enough for a clock that runs to show it */
#define PAUSE_US	20000

/* @attr with the bit set */
struct perf_event_attr as_dormant(struct perf_event_attr attr);
int read_status(int fd, struct perf_dormant_status *status);
bool stands_still(int fd);

/* Dormant. Counts the calls of visit(), exactly, once it is opened with open_calls(). */
struct perf_event_attr calls_attr(void);
/* A CPU-wide tracing event that counts only in the calling process */
int open_calls(struct perf_event_attr *attr, int cpu, int group_fd);

/* On @cpu, make @n calls and take @n page faults. Then return to CPU 0. */
int visit(int cpu, int n);
/* The same, on a CPU that is offline before and after */
int visit_briefly(int cpu, int n);

/* In place of cpus_supervise(): DORMANT_SYSCTL and the sleep settings are restored too. */
void dormant_supervise(void);
/* Choose the @cpu that comes and goes. Returns why the tests cannot run, or NULL. */
const char *dormant_prepare(int *cpu);

#endif /* PERF_EVENTS_DORMANT_H */
