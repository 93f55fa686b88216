#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# For the tests of perf stat --bpf-counters that expect exact counts.
# shellcheck disable=SC2034

# The workload fires this 10000 times, and every exec once.
event=task:task_rename
renames=(perf test -w renames)
# The workload's alone
renamed=(-e "${event}" --filter 'newcomm == "renamed"')

failed=0
dir=$(mktemp -d /tmp/__perf_test.bperf.XXXXXX)
mkfifo "${dir}"/{gate,said,control,ack}
exec 5<> "${dir}/control" 6<> "${dir}/ack"

cleanup() {
	jobs -p > "${dir}/jobs"
	xargs kill -KILL < "${dir}/jobs" 2> /dev/null
	wait 2> /dev/null
	rm -rf "${dir}"
}
trap cleanup EXIT
trap 'exit 1' TERM INT

skip() {
	echo "Skipping: $*"
	exit 2
}

# The run called NAME has its counts in ${dir}/NAME, and its messages in ${dir}/NAME.log.
fail() {
	echo "Failed: $1: $2"
	cat "${dir}/$1.log" "${dir}/$1"
	failed=1
}

finish() {
	[ "${failed}" = 1 ] || echo "Success"
	exit "${failed}"
}

# run_stat NAME ARGUMENTS...
run_stat() {
	local name=$1

	shift
	perf stat -v -x, -o "${dir}/${name}" "$@" 2> "${dir}/${name}.log"
}

# counts NAME: the first column, on one line
counts() {
	awk -F, 'NF > 4 { printf "%s%s", space, $1; space = " " }' < "${dir}/$1"
}

# logged NAME PATTERN
logged() {
	grep -Eq "$2" "${dir}/$1.log" || fail "$1" "no message like '$2'"
}

# expect NAME COUNTS: and it was BPF that counted, and it did not complain.
expect() {
	[ "$(counts "$1")" = "$2" ] || fail "$1" "counted '$(counts "$1")', not '$2'"
	logged "$1" '^bperf: .* (opens|joins) a counter$'
	! grep -q '^Warning: ' "${dir}/$1.log" || fail "$1" "a warning"
}

# start_gated SHAPE: start the workload as ${pid}, and wait until it is at its gate.
start_gated() {
	RENAMES_GATE=${dir}/gate "${renames[@]}" "$@" > "${dir}/said" &
	pid=$!
	exec 7< "${dir}/said"
	read -r -u 7
}

# A command that opens the gate and waits for the end of the workload
release=(sh -c "echo > ${dir}/gate; cat <&7")

# send COMMAND, to the session that has --control fd:5,6
send() {
	echo "$1" >&5
	read -r -t 300 -u 6 || exit 1
}

# start_session NAME ARGUMENTS...: leave it counting, as ${session}
start_session() {
	local name=$1

	shift
	perf stat -v -x, -o "${dir}/${name}" -D -1 --control fd:5,6 "$@" 2> "${dir}/${name}.log" &
	session=$!
	send enable
}

stop_session() {
	kill -INT "${session}"
	wait "${session}"
}

need_bperf() {
	run_stat probe --bpf-counters -e "$1" true || skip "$(tail -n 1 "${dir}/probe.log")"
	case $(counts probe) in
	[0-9]*) ;;
	*) skip "$1 is not counted" ;;
	esac
}
