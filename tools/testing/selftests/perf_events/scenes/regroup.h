/* SPDX-License-Identifier: GPL-2.0 */
/* A scene with groups that change while their task runs. */
#ifndef PERF_EVENTS_SCENES_REGROUP_H
#define PERF_EVENTS_SCENES_REGROUP_H

#include "../lib/event.h"

void play_regroup(void);

#endif /* PERF_EVENTS_SCENES_REGROUP_H */
