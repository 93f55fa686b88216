#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The times of a cgroup event, held against cpu-clock, whose count is a time too.

set -e
echo "== Enabled and running times: two busy tasks of a cgroup share CPU 1, one with an event of its own"

mkdir /sys/fs/cgroup/busy
cat > busy << 'END'
echo $$ > /sys/fs/cgroup/busy/cgroup.procs
while :; do :; done
END
taskset -c 1 sh busy &
other=$!
taskset -c 1 sh busy &
watched=$!
perf stat -o /dev/null -e page-faults -p $watched &
trap 'kill $other $watched' EXIT

echo "\$ perf stat -C 1 -e cpu-clock -G busy sleep 1"
perf stat -x , -o times -C 1 -e cpu-clock -G busy sleep 1

# milliseconds,unit,event,cgroup,running time in nanoseconds,...
awk -F , '$4 == "busy" {
	printf "the cgroup ran for    %8.0f ms, by the count of cpu-clock\n", $1
	printf "its event was running %8.0f ms, by time_running\n", $5 / 1e6
	wrong = $5 / 1e6 < 0.95 * $1 || $5 / 1e6 > 1.05 * $1
	print wrong ? "They disagree, so any count scaled by these times is wrong." \
		    : "They agree. To see a stock kernel get this wrong: make demo KERNEL=stock"
}' times
