#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A sample from a CPU that was added after the stock perf described the machine has no socket.
set -eux

perf-stock record -N --no-bpf-event --per-thread --sample-cpu -e page-faults:u -c 1 -- sh -c \
	'add-cpu.sh 2; echo 1 > /sys/devices/system/cpu/cpu2/online; exec taskset 4 cat /dev/null'
perf report --stdio --sort cpu,socket > out
cat out
grep -Eq '% +0*2 +-0*1 *$' out
