#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# On a hybrid machine, CPU 3 has never booted: perf warns, and counts its software events.
# The header lists both small cores under their PMU, though neither is online at the end.
set -eux

cpus=/sys/devices/system/cpu

perf stat -x, --dormant -a -A -e cycles -e task:task_rename --filter 'newcomm == "renamed"' -- \
	sh -c "echo 1 > $cpus/cpu3/online; taskset 8 sh -c 'printf renamed > /proc/self/comm'" \
	2> counts
cat counts
grep 'no core PMU takes offline CPU 3,' counts
grep '^CPU3,1,,task:task_rename' counts
[ "$(grep -c '^CPU[012],[1-9].*cycles' counts)" = 3 ]
[ "$(grep -c '^CPU3,[0-9]' counts)" = 1 ]

perf record -B -N --no-bpf-event -a -e cs -- \
	sh -c "echo 0 > $cpus/cpu2/online; echo 0 > $cpus/cpu3/online"
perf report --header-only -I | grep 'cpu_atom cpu list : 2-3$'
