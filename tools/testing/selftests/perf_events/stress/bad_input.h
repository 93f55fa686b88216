/* SPDX-License-Identifier: GPL-2.0 */
/* A racer's calls with attrs and arguments that are wrong, or that may be. */
#ifndef PERF_EVENTS_STRESS_BAD_INPUT_H
#define PERF_EVENTS_STRESS_BAD_INPUT_H

#include "racer.h"

void race_spoilt_attr(struct racer *self);
void race_bad_open(struct racer *self);
void race_bad_ioctl(struct racer *self);

#endif /* PERF_EVENTS_STRESS_BAD_INPUT_H */
