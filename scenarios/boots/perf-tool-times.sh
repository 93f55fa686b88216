#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# user_time and system_time of CPUs that are offline, go or come, against /proc/stat. With the
# argument "dormant", the cases that need events on an offline CPU.
# shellcheck disable=SC2016
set -euo pipefail

cpu=/sys/devices/system/cpu/cpu
trap 'for n in 1 2 3; do echo 1 > $cpu$n/online; done' EXIT
taskset -p 1 $$

cat > steps <<'END'
up() { echo 1 > /sys/devices/system/cpu/cpu$1/online; }
down() { echo 0 > /sys/devices/system/cpu/cpu$1/online; }
# The user and system ticks of a CPU
ticks() { awk "/^cpu$1 / { print \$2, \$4 }" /proc/stat; }
# Spend $2 ticks of user time on CPU $1, and note its ticks before and after.
burn() {
	ticks $1 > before.$1
	read -r start _ < before.$1
	taskset $((1 << $1)) sh -c 'while :; do :; done' &
	until ticks $1 > after.$1; read -r now _ < after.$1; [ $((now - start)) -ge $2 ]; do
		sleep 0.02
	done
	kill $!
	wait
	ticks $1 > after.$1
}
END
# shellcheck disable=SC1091
. ./steps

fail() {
	echo "Failed: $*"
	cat out
	exit 1
}

# Run the steps $1 under perf stat, which must have nothing to say but counts.
run() {
	local steps=$1

	shift
	echo "perf stat $* -- $steps"
	for n in 1 2 3; do
		[ "$(cat $cpu$n/online)" = 0 ] || ticks $n > first.$n
	done
	perf stat -x, -o out "$@" -- sh -c ". ./steps; $steps" 2> errors
	# The bases differ in the unit and the name.
	sed -i -E 's/,(ns)?,(tool.)?([a-z]*_time)[^,]*/,ns,\3/' out
	! grep -v Terminated errors || fail "perf complained"
	for n in 1 2 3; do
		up $n
		ticks $n > last.$n
	done
}

# The rows that match $1 add up to the time of CPU $2: no less than it had while it burnt, and
# no more than it has had in all. Where its line was missing, each of the $3 others is rounded.
expect() {
	local slack=${3:-0} field=1 event least most ticks

	for event in user_time system_time; do
		least=$(($(cut -d' ' -f$field "after.$2") - $(cut -d' ' -f$field "before.$2")))
		most=$(($(cut -d' ' -f$field "last.$2") - $(cut -d' ' -f$field "first.$2")))
		ticks=$(sed -n "/$1/ s/^\(.*,\)\?\([0-9]*\),ns,$event,.*/\2/p" out |
			awk '{ sum += $1 } END { if (NR) printf "%d", sum / 1e7 }')
		if [ -z "$ticks" ] || ((ticks < least - slack || ticks > most + slack)); then
			fail "$event of CPU $2 is '$ticks' ticks, not $least to $most"
		fi
		field=2
	done
}

rows() {
	[ "$(grep -c -E -e "$2" out)" = "$1" ] || fail "not $1 rows of $2"
}

times=(-e "user_time,system_time,duration_time,page-faults")

if [ "${1:-}" != dormant ]; then
	# A CPU below is offline.
	down 1
	run 'burn 2 20; burn 3 40' -a -A "${times[@]}"
	expect ^CPU2 2
	expect ^CPU3 3

	# It goes, alone or with another, or is away for a while.
	run 'burn 3 20; down 3' -C 3 "${times[@]}"
	expect . 3 4
	run 'burn 1 20; burn 2 40; down 1; down 2; burn 3 60' -a -A "${times[@]}"
	expect ^CPU1 1 4
	expect ^CPU2 2 4
	expect ^CPU3 3
	run 'burn 1 20; down 1; sleep 0.3' -a --per-core -I 100 "${times[@]}"
	expect -C1, 1 4
	rows "$(grep -c duration_time out)" -C1,.*user_time
	run 'down 1; sleep 0.2; up 1; burn 1 20' -C 1 -I 100 "${times[@]}"
	expect . 1 4

	# Only mainline has these.
	if perf list tool | grep num_cpus_online > /dev/null; then
		run 'down 2' -a -e num_cpus,num_cpus_online
		rows 2 '^(4,,num_cpus|3,,num_cpus_online),'
	fi
	exit
fi

# It comes, with time from an earlier life.
for mode in "-C 1" "-C 1 -A" "-C 1 -I 100" "-C 1,2 --per-core" "-a -A"; do
	ticks 1 > first.1
	down 1
	# shellcheck disable=SC2086
	run 'up 1; burn 1 20' $mode "${times[@]}"
	case $mode in
	*core) expect -C1, 1 4 ;;
	*-A) expect ^CPU1 1 4 ;;
	*) expect . 1 4 ;;
	esac
	grep -q '[1-9][0-9]*,ns,duration_time' out || fail "no duration"
done

# No other event shows that it has come.
ticks 1 > first.1
down 1
run 'up 1; burn 1 20' -a -A -e user_time,system_time
expect ^CPU1 1 4

# Two come and go between two readings.
ticks 1 > first.1
ticks 3 > first.3
down 1
down 3
run 'up 1; up 3; burn 1 20; burn 3 40; down 1; down 3' -a -A "${times[@]}"
expect ^CPU1 1 4
expect ^CPU3 3 4

# It never comes.
down 1
run true -C 1 "${times[@]}"
rows 1 '^<not counted>,ns,user_time'
rows 1 '^[1-9][0-9]*,ns,duration_time'
down 1
run true -C 1,2 -A "${times[@]}"
rows 1 '^CPU2,[1-9][0-9]*,ns,duration_time'
down 1
run true -C 1
