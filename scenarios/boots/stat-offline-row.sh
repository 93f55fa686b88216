#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A CPU that is offline by the first reading has its counts in its own row.
set -eux

online=/sys/devices/system/cpu/cpu1/online
trap 'echo 1 > $online' EXIT

perf stat -x, -o out -a --per-core -e task:task_rename --filter 'newcomm == "renamed"' -- \
	sh -c "taskset 2 sh -c 'printf renamed > /proc/self/comm'; echo 0 > $online"
cat out
grep -q -e -C1,1,1, out
