#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A perf that knows nothing of dormant events keeps its CPU.
# Unless: dormant-tools
set -eu

sysctl=/proc/sys/kernel/perf_event_dormant
[ -e /sys/devices/system/cpu/cpu1/online ] || { echo "This demo needs CPUS=2 or more"; exit 1; }

count() {
	echo "\$ perf stat -C 1 -e page-faults cycle-faults"
	perf stat -C 1 -e page-faults cycle-faults 2>&1 | grep page-faults
}

echo "=== Dormant events: 1,000 page faults on CPU 1 before each of 10 offline cycles"
if [ ! -e $sysctl ]; then
	count
	echo "This kernel has no dormant events, so the first cycle ends the count."
	exit
fi

count
echo "--- As on stock: the first cycle ends the count"
echo "\$ echo 0 > $sysctl"
echo 0 > $sysctl
count
