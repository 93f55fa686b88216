/* SPDX-License-Identifier: GPL-2.0 */
/* A scene with several samplers of one source. */
#ifndef PERF_EVENTS_SCENES_SAMPLERS_H
#define PERF_EVENTS_SCENES_SAMPLERS_H

#include "../lib/event.h"

void play_samplers(void);

#endif /* PERF_EVENTS_SCENES_SAMPLERS_H */
