#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What is done for a sleeping task counts in its group, and is sampled.
set -eu

taskset -p 1 $$ > /dev/null
mkfifo orders
exec 3<> orders
cat <&3 > /dev/null &
sleeper=$!
sleep 0.5

cat > wake << END
for n in \$(seq 20); do
	until grep -q '^State:.S' /proc/$sleeper/status; do :; done
	echo > orders
done
END

echo "=== Software events in a group: another task wakes a sleeping one 20 times"
events="{sched:sched_switch,sched:sched_waking}"
echo "\$ perf record -e '$events' -p $sleeper; perf script"
perf record -q -N -B -o perf.data -e "$events" -p $sleeper -- sh wake
perf script -i perf.data -F comm,tid,event,trace 2> /dev/null | grep "waking:.* pid=$sleeper " > wakeups || true
head -n 3 wakeups
echo "$(wc -l < wakeups) wakeups were sampled. A stock kernel samples none: make demo KERNEL=stock"
