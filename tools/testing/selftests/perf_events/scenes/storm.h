/* SPDX-License-Identifier: GPL-2.0 */
/* A scene with samplers that overflow too fast. */
#ifndef PERF_EVENTS_SCENES_STORM_H
#define PERF_EVENTS_SCENES_STORM_H

#include "../lib/event.h"

void play_storm(void);

#endif /* PERF_EVENTS_SCENES_STORM_H */
