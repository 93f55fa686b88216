#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
set -eu

online=/sys/devices/system/cpu/cpu1/online
[ -e $online ] || { echo "This demo needs CPUS=2 or more"; exit 1; }
taskset -p 1 $$ > /dev/null

# At 0 only perf's own request makes an event dormant, so --no-dormant shows what stock does.
sysctl=/proc/sys/kernel/perf_event_dormant
[ ! -e $sysctl ] || echo 0 > $sysctl

# Run perf stat on CPU 1, which starts in state $1. The CPU is switched just after perf has
# printed an interval, so that each interval sees it up or down and the output can say which.
watch_cpu() {
	state=$1
	shift
	echo "$state" > $online
	echo "\$ perf stat -C 1 -e sched:sched_switch -I 1000 $*"
	perf stat -C 1 -e sched:sched_switch -I 1000 --interval-count 9 "$@" 2>&1 | {
		intervals=0
		while IFS= read -r line; do
			echo "$line" | sed 's/ *$//'
			case $line in *[0-9].[0-9]*sched:sched_switch*) ;; *) continue ;; esac

			intervals=$((intervals + 1))
			if [ $((intervals % 2)) = 0 ] && [ $intervals -lt 8 ]; then
				state=$((1 - state))
				echo "$state" > $online
				[ "$state" = 1 ] && word=online || word=offline
				echo "                 ... CPU 1 goes $word"
			fi
			[ "$state" = 0 ] || taskset 2 true
		done
	}
	echo
}

echo "=== Dormant events: counting on a CPU that is offline at the start"
watch_cpu 0
echo "--- As on stock, with kernel.perf_event_dormant at 0: it does not start"
watch_cpu 0 --no-dormant | head -n 4
echo
echo "--- As on stock, with CPU 1 online at the start: it never comes back"
watch_cpu 1 --no-dormant

echo "=== 1,000 page faults on CPU 1 before each of 10 offline cycles"
echo 1 > $online
for option in "" --no-dormant; do
	echo "\$ perf stat -C 1 -e page-faults $option cycle-faults"
	# shellcheck disable=SC2086
	perf stat -C 1 -e page-faults $option cycle-faults 2>&1 | grep page-faults
done

echo
echo "=== A profile of all CPUs, started while CPU 1 is offline"
echo 0 > $online
echo "\$ perf record -a --dormant-records -e sched:sched_process_exec ..."
perf record -q -a --dormant-records -e sched:sched_process_exec -o dormant.data -- \
	sh -c "for program in true uname; do
		echo 1 > $online; taskset 2 /bin/\$program > /dev/null; echo 0 > $online
	done"
echo "\$ perf script -C 1 --show-dormant-events"
perf script -i dormant.data -C 1 --show-dormant-events
echo 1 > $online
