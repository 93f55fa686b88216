/* SPDX-License-Identifier: GPL-2.0 */
/* A scene with clocks that sample on an idle CPU. */
#ifndef PERF_EVENTS_SCENES_IDLE_H
#define PERF_EVENTS_SCENES_IDLE_H

#include "../lib/event.h"

void play_idle(void);

#endif /* PERF_EVENTS_SCENES_IDLE_H */
