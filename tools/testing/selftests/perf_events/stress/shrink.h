/* SPDX-License-Identifier: GPL-2.0 */
/* Cut a failing sequence down to what it needs in order to fail, print it, and read it back. */
#ifndef PERF_EVENTS_STRESS_SHRINK_H
#define PERF_EVENTS_STRESS_SHRINK_H

#include "episode.h"

/* Print a short form of @ops, which has just failed, and how reliably that fails. */
void shrink_and_print(const struct sequence *ops);

bool sequence_parse(struct sequence *ops, char *text);

#endif /* PERF_EVENTS_STRESS_SHRINK_H */
