#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf record --threads records though a CPU goes as it starts, and fails if a thread cannot start.
set -eux

online=/sys/devices/system/cpu/cpu3/online
record=(timeout -s KILL 30 perf record -B -N --no-bpf-event --threads -a -o threads.data
	-e task:task_rename --filter 'newcomm == "renamed"')

sleep 1000 &
sleeper=$!
maps=/proc/$sleeper/task/$sleeper/maps
trap 'echo 1 > $online; kill $sleeper' EXIT

# perf reads the maps of each process after it has opened its events, and before it starts
# its threads. A FIFO holds it there.
mkfifo gate
mount --bind gate "$maps"
# shellcheck disable=SC2016
"${record[@]}" -- sh -c 'for mask in 1 2 4; do
	taskset $mask sh -c "printf renamed > /proc/self/comm"; done' &
echo 0 3> gate > $online
wait $!
umount "$maps"
[ "$(perf script -i threads.data -F cpu | tr -d ' \n')" = '[000][001][002]' ]
echo 1 > $online

# There is room for the stack of one thread, but not of three.
status=0
(ulimit -s 400000 -v 1000000; "${record[@]}" -v true 2> errors) || status=$?
grep 'started on cpu' errors
grep 'Failed to start threads: Resource temporarily unavailable' errors
[ $status = 255 ]
