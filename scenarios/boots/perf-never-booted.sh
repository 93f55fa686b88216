#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# On a hybrid machine, CPU 3 has never booted: perf counts its software events, and warns
# of the others at the start if the CPU was asked for, or else once it has come up.
# The header lists both small cores under their PMU, though neither is online at the end.
set -eux

cpus=/sys/devices/system/cpu

perf stat -x, --dormant -a -e cycles true 2>&1 | grep 'no core PMU takes offline CPU 3,'
perf stat -x, -a -A -e cycles -e cs true 2> counts
[ "$(grep -c -v '^CPU[012],' counts)" = 0 ]

perf stat -x, -a -A -e cycles -e task:task_rename --filter 'newcomm == "renamed"' -- \
	sh -c "echo 1 > $cpus/cpu3/online; taskset 8 sh -c 'printf renamed > /proc/self/comm'
		echo 0 > $cpus/cpu3/online" 2> counts
cat counts
grep 'CPU 3 came online for the first time, and had no hardware events' counts
grep '^CPU3,1,,task:task_rename' counts
[ "$(grep -c '^CPU[012],[1-9].*cycles' counts)" = 3 ]
[ "$(grep -c '^CPU3,[0-9]' counts)" = 1 ]

echo 1 > $cpus/cpu3/online
perf record -B -N --no-bpf-event -a -e cs -- \
	sh -c "echo 0 > $cpus/cpu2/online; echo 0 > $cpus/cpu3/online"
perf report --header-only -I | grep 'cpu_atom cpu list : 2-3$'
