#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The time that CPU 1 is offline is nobody's run time or delay, whichever perf has recorded it.
# shellcheck disable=SC2016
set -euo pipefail

online=/sys/devices/system/cpu/cpu1/online
cycle="echo 0 > $online; sleep 1; echo 1 > $online; taskset 2 taskset 1 true"
sysctl=/proc/sys/kernel/perf_event_dormant
trap 'echo 1 > $online; echo "$before" > $sysctl' EXIT
before=$(cat $sysctl)
echo 1 > $sysctl

# Run the awk program $1 on what the command prints. It sets "ok", and sets no "bad".
check() {
	local program=$1

	shift
	echo "$*"
	"$@" > out 2> errors
	awk "$program END { exit !ok || bad }" out || {
		echo "Failed: $program"
		cat errors out
		exit 1
	}
}

# In milliseconds: the runs of cpuhp/1, less the longest time without a sample of CPU 1, and
# any other of over 20 ms, in which the host has stalled this guest.
true_run_time() {
	perf script --ns -C 1 -F trace:time,event,trace | tr -d . | awk '
		{ now = $1 + 0 }
		since && now - last > 2e7 { sum -= now - last; long = 1 }
		since && now - last > gap { gap = now - last }
		/prev_comm=cpuhp/ && since { sum += now - since; since = 0 }
		/next_comm=cpuhp/ { since = now }
		{ last = now }
		END { printf "%.3f", int((long ? sum : sum - gap) / 1000) / 1000 }'
}

# The gap is a second or more, so half of that in any figure is a piece of it.
check_sched() {
	check '$2 == "[0001]" { ok = 1; if ($5 > 500 || ($3 != "<idle>" && $6 > 500)) bad = 1 }' \
		perf sched timehist
	check '/^ *(cpuhp|migration)\/1/ { ok = 1; if ($4 > 500 || $6 + $7 + $8 > 500) bad = 1 }' \
		perf sched timehist -s --state
	check 'BEGIN { FS = "|" } /TOTAL/ { ok = 1 } $1 ~ /\/1/ && $5 ~ /[0-9] s/ { bad = 1 }' \
		perf sched latency
}

check_run_time() {
	check "/cpuhp.1/ { ok = \$4 == \"$(true_run_time)\" }" perf sched timehist -s
}

check_offline_time() {
	check '/CPU  1 offline or not traced for/ { ok = $8 >= 1000 }' perf sched timehist -s
}

for recorder in perf perf-stock; do
	$recorder sched record -- sh -c "$cycle"
	check_sched
	check_offline_time
	check_run_time
	check '/=> sleep:/ { ok = $3 == "secs" }' perf sched map
	check '/switch from cpuhp.1/ { ok = 1; if ($(NF - 1) > 5e8) bad = 1 }' \
		sh -c 'perf sched -v replay -r 1 2>&1'
	check '/cpuhp.1/ { ok = 1 }' perf-stock sched timehist -s

	$recorder timechart record -- sh -c "$cycle"
	check '/cpuhp.1 running/ { ok = 1 }
	       /(cpuhp.1 running|#1 waiting) [0-9][0-9][0-9][0-9.]* ms/ { bad = 1 }' \
		sh -c 'perf timechart -p cpuhp/1 -p migration/1 && cat output.svg'

	$recorder kwork -k sched,irq,softirq,workqueue record -- sh -c "$cycle"
	check '/cpuhp.1/ { ok = 1; if ($(NF - 2) > 500) bad = 1 }' perf kwork top
done

# No other CPU is there to show the stop.
perf sched record -C 1 -- sh -c "$cycle"
check_run_time
check_offline_time

# The gap is at one end.
perf sched record -- sh -c "echo 0 > $online; sleep 1"
check_offline_time
perf sched record -- sh -c "sleep 1; echo 1 > $online; taskset 2 true"
check_sched
check_offline_time

perf sched record -- sh -c 'echo mem > /sys/power/state; taskset 2 true'
check_run_time
check_sched

# A trace without a gap reads as it does in the stock perf.
perf sched record -- sh -c 'taskset 1 true; taskset 2 true; sleep 0.1'
for command in "timehist -S" latency map; do
	# shellcheck disable=SC2086
	diff <(perf sched $command 2>&1) <(perf-stock sched $command 2>&1)
done
