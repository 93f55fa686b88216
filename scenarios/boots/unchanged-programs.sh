#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Debian's own perf and opensnoop know nothing of dormant events. By default they keep all three
# CPUs through an offline cycle of CPU 1 and then three suspends. With the sysctl at 0, as on
# stock, the cycle costs them CPU 1 and the first suspend CPU 2.
set -eu

sysctl=/proc/sys/kernel/perf_event_dormant
online=/sys/devices/system/cpu/cpu1/online
filter='newcomm == "work"'
failed=0
mark=0
padding=$(printf '.%0200d' 0)

# opensnoop empties every ring in each round, so after two it has printed all. The marks are
# many and long enough to fill its output buffer.
catch_up() {
	for _ in 1 2; do
		mark=$((mark + 1))
		until grep -qF "mark-$mark." opens; do
			for _ in $(seq 20); do
				true > "mark-$mark$padding"
			done
			usleep 100000
		done
	done
}

# On each CPU, rename a task and open work-CPU, 7 times.
work() {
	catch_up
	for cpu in 0 1 2; do
		taskset -c $cpu sh -c "for n in 1 2 3 4 5 6 7; do
			printf work > /proc/self/comm; true > work-$cpu; done"
	done
}

# Compare with $want how many lines of the file $2 have $3 followed by each CPU's number.
lines() {
	expect "$1" "$(grep -c "${3}0" "$2") $(grep -c "${3}1" "$2") $(grep -c "${3}2" "$2")"
}

expect() {
	echo "With the sysctl at $level, $1 saw on each CPU: $2"
	[ "$2" = "$want" ] || { echo "  which should be $want"; failed=1; }
}

check() {
	level=$1
	want=$2

	# The innermost shell says when both perfs run, and ends when it is told to.
	debian-perf record -q -N -B --no-bpf-event --synth=no -a -o data \
		-e task:task_rename --filter "$filter" -- \
		debian-perf stat -a -A -x , -o counts -e task:task_rename --filter "$filter" -- \
		sh -c 'echo > go; cat stop' &
	perf=$!
	cat go > /dev/null

	# Without TZ it looks for /etc/localtime at each open, and so feeds itself.
	: > opens
	TZ=UTC0 opensnoop >> opens &
	catch_up

	echo 0 > $online
	echo 1 > $online
	work
	for _ in 1 2 3; do
		echo mem > /sys/power/state
		work
	done

	catch_up
	kill -9 $!
	: > stop
	wait $perf
	debian-perf script -i data -F cpu > samples

	expect "perf stat" "$(awk -F , '/^CPU/ { printf "%s%d", n++ ? " " : "", $2 }' counts)"
	lines "perf record" samples 00
	lines opensnoop opens work-
}

taskset -p 1 $$ > /dev/null
echo deep > /sys/power/mem_sleep
mkfifo go stop

check "its default" "28 28 28"
[ ! -e $sysctl ] || echo 0 > $sysctl
check 0 "28 0 7"
exit $failed
