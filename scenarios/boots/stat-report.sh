#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf stat report prints what perf stat record did, and the stock perf still reads the file.
set -u

status=0
job=(sh -c 'usleep 30000; (:)')

fail() {
	echo "Failed: $*"
	status=1
}

# All but warnings and the title, which in a report is the command that made the file.
rows() {
	grep -v -e "Performance counter stats for" -e ^WARNING -e /proc/schedstat -e "max nodes"
}

same() {
	perf stat record -o perf.data "$@" "${job[@]}" 2>&1 | rows > recorded
	perf stat report -i perf.data 2>&1 | rows > reported
	if ! grep -q '[0-9]' recorded || ! diff recorded reported; then
		fail "perf stat record $*"
	fi
}

# A pipe prints nothing as it is recorded, so compare it with a file but for the numbers.
same_by_pipe() {
	local shape='s/#.*//; s/  *[0-9][0-9.]* / N /g; s/  */ /g'

	perf stat record -o perf.data "$@" "${job[@]}" 2>&1 | rows | sed "$shape" > recorded
	perf stat record -o - "$@" "${job[@]}" | perf stat report -i - 2>&1 | rows |
		sed "$shape" > reported
	diff recorded reported || fail "perf stat record -o - $*"
}

# The stock perf finds the same count of the first event, $1.
stock_agrees() {
	local ours theirs

	ours=$(grep -m 1 -o "[0-9]*  *$1" recorded | tr -s ' ')
	theirs=$(perf-stock stat report -i perf.data 2>&1 | rows |
		grep -m 1 -o "[0-9]*  *$1" | tr -s ' ')
	[ "$ours" = "$theirs" ] || fail "stock reads '$theirs' for '$ours'"
}

mixed=cs,duration_time,task-clock,user_time,system_time,instructions,sched:sched_switch,msr/tsc/
mkdir /sys/fs/cgroup/empty

same -a -e cs,duration_time
stock_agrees cs
same -e duration_time,cs
same -e sched:sched_process_fork
stock_agrees sched:sched_process_fork
same
same -a -I 10
same -d -a --per-core
same -e $mixed
same -e $mixed -I 10 --summary
for mode in '' -A --per-{core,cluster,cache=l2,socket,node,thread}; do
	# shellcheck disable=SC2086
	same -a -e $mixed $mode -I 20
done
same -C 1,3 -e $mixed -A
same -p $$ -e $mixed --per-thread
same -e '{cycles,instructions},branches' --no-scale
same -e cs,software/config=999/,faults
same -a -e cs,faults -G /,empty
same -a -e cs,faults --for-each-cgroup /,empty --per-socket
same -a -A -e cpu-clock/percore/
same -a -e instructions,task-clock --hybrid-merge
same -a -e instructions,cycles --metric-only
same -n
# HEADER_EVENT_DESC is bit 12 of the features at byte 72. Linux 7.3's perf objects to an empty one.
(($(od -An -tu4 -j72 -N4 perf.data) >> 12 & 1)) && fail "a null run describes its events"

# Two boxes of a made-up uncore PMU, whose events are all the TSC.
devices=/sys/bus/event_source/devices
for box in 0 1; do
	pmu=devices/uncore_mock_$box
	mkdir -p $pmu/events $pmu/format
	cp $devices/msr/type $pmu
	echo 1,3 > $pmu/cpumask
	echo config:0-63 > $pmu/format/event
	for event in ticks once level; do
		echo event=0 > $pmu/events/$event
	done
	echo 0.5 > $pmu/events/ticks.scale
	echo pairs > $pmu/events/ticks.unit
	echo 1 > $pmu/events/once.per-pkg
	echo 1 > $pmu/events/level.snapshot
done
for pmu in "$devices"/*; do
	ln -s "$(realpath "$pmu")" devices
done
mount --bind devices $devices

for mode in '' -A --per-socket '-I 20' '-C 0-3'; do
	# shellcheck disable=SC2086
	same -a -e cs,ticks,once,level $mode
done

# The average of several runs is of both boxes too.
perf stat -x, -v -r 2 -a -e once true 2>&1 |
	awk -F'[ ,]' '/once.*: / { sum += $2 } /^[0-9]*,,once/ { mean = $1 }
		END { exit !mean || mean * 2 - sum > 2 || sum - mean * 2 > 2 }' ||
	fail "the average of a merged event"
umount $devices

same_by_pipe -a -e cs,duration_time,task-clock,instructions,sched:sched_switch,software/config=999/
same_by_pipe -a -A -e cs,duration_time,instructions,msr/tsc/

# The stock perf's files: it writes no formats of tracepoints.
perf-stock stat record -o perf.data -e sched:sched_process_fork "${job[@]}" 2> recorded
perf stat report -i perf.data 2>&1 | grep -q " $(awk '/_fork/ { print $1 }' recorded)  *sched:" ||
	fail "a tracepoint in the stock perf's file"

# Where it can record tool events at all, it gives them no IDs.
if perf-stock stat record -o perf.data -a -e cs,duration_time,user_time,faults true 2> recorded; then
	perf stat report -i perf.data 2>&1 | rows > reported
	rows < recorded | diff - reported || fail "tool events in the stock perf's file"
fi

exit $status
