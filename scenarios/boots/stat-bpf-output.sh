#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Beside a bpf-output event, perf stat counts a task on the first CPU too.
set -eux

for events in bpf-output bpf-output,user_time; do
	taskset 1 perf stat -x, -o out -e $events,sched:sched_process_fork -- sh -c '(:); (:); :'
	cat out
	grep -q '^2,,sched:sched_process_fork' out
done
