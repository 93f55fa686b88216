#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# perf's BPF programs reach a CPU whose number is not its place among the CPUs that perf covers.
set -ux

status=0

perf trace -C 1 -e openat -o out taskset 2 cat /dev/null
grep '"/dev/null"' out || status=1

echo 0 > /sys/devices/system/cpu/cpu1/online
perf record -N --no-bpf-event --off-cpu -a -e dummy -- taskset 4 usleep 600000
echo 1 > /sys/devices/system/cpu/cpu1/online
perf script -F event | grep offcpu-time || status=1

exit $status
