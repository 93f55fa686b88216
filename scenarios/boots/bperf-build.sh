#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# --bpf-counters on a job of 100 short children, as a build has. It needs no workload of our
# perf, so that the stock one gives its count too.
set -u

status=0
cat > job <<'END'
for _ in $(seq 25); do
	for _ in 1 2 3 4; do
		sh -c 'printf renamed > /proc/self/comm' &
	done
	wait
done
END

# expect WHAT: perf stat has counted every child.
expect() {
	count=$(awk -F, '/task_rename/ { print $1 }' out)
	echo "$1: $count of 100"
	[ "$count" = 100 ] || status=1
}

set -- -x, -o out --bpf-counters -e task:task_rename --filter 'newcomm == "renamed"'

perf stat "$@" -- sh job
expect "The job"

perf stat "$@" -D 1000 -- sh -c '(until grep -q "Events enabled" log; do :; done; sh job); :' 2> log
expect "The children of one that was forked during --delay"

mkfifo control ack
# shellcheck disable=SC2016
perf stat "$@" -a -D -1 --control fifo:control,ack -- sh -c '
	send() { echo "$1" > control; read -r _ < ack; }
	sh job; send enable; sh job; send disable; sh job'
expect "Between --control's enable and disable"

exit $status
