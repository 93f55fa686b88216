#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The exit status and the times of a workload that has ended before perf stat waits for it. A
# long delay or timeout makes sure of that, since it is SIGCHLD that ends either.
# shellcheck disable=SC2016
set -u

failed=0

fail() {
	echo "Failed: $*"
	cat out
	failed=1
}

mkfifo commands
for wait in "" "--delay 1000000" "--timeout 1000000" "--control fifo:commands"; do
	for code in 0 1 42; do
		# shellcheck disable=SC2086
		perf stat -o out $wait -e page-faults -- sh -c "sleep 0.2; exit $code"
		status=$?
		[ $status = $code ] || fail "with '$wait', exit $code gives $status"
	done

	# The workload goes on until it has a tenth of a second of user time.
	# shellcheck disable=SC2086
	perf stat -o out $wait -e page-faults -- sh -c \
		'until read -r line < /proc/$$/stat; set -- $line; [ ${14} -ge 10 ]; do :; done'
	awk '/seconds user/ && $1 >= 0.1 { right = 1 } END { exit !right }' out ||
		fail "with '$wait', the user time is lost"
done

exit $failed
