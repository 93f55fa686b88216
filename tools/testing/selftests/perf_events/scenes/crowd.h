/* SPDX-License-Identifier: GPL-2.0 */
/* A scene with hundreds of inherited events. */
#ifndef PERF_EVENTS_SCENES_CROWD_H
#define PERF_EVENTS_SCENES_CROWD_H

#include "../lib/event.h"

void play_crowd(void);

#endif /* PERF_EVENTS_SCENES_CROWD_H */
