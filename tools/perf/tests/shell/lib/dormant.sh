#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Shared by the tests of dormant events, which take one CPU up and down.
# shellcheck disable=SC2034

cpus=/sys/devices/system/cpu
sysctl=/proc/sys/kernel/perf_event_dormant
cpu=

# Nothing but the tests' own workloads passes the filter, so counts are exact.
event=task:task_rename
renames=(-e "${event}" --filter 'newcomm == "dormant-test"')

skip() {
	echo "Skipping: $*"
	exit 2
}

fail() {
	echo "Failed: $*"
	tail -n 30 "${dir}/out"
	exit 1
}

cleanup() {
	echo 1 > "${online}"
	echo "${level}" > ${sysctl}
	rm -rf "${dir}"
}

# Use CPU ${cpu}, or the first that can go offline. The sysctl is 0 for the test, so that
# only the events that perf asks for are dormant. Leaves these scripts in ${dir}:
#   rename CPU [N]   renames a task there 7 times, or N
#   cycles           three times: brings the CPU up, renames, takes the CPU down
setup() {
	cpu=${cpu:-$(find ${cpus}/cpu[1-9]*/online -exec grep -l 1 {} + 2> /dev/null |
		sed -n '1s/.*cpu\([0-9]*\).online/\1/p')}
	online=${cpus}/cpu${cpu}/online
	[ -w "${online}" ] || skip "no CPU that this user can take offline"
	[ -e ${sysctl} ] || skip "the kernel has no dormant events"
	perf stat -e ${event} true > /dev/null 2>&1 || skip "cannot count ${event}"

	socket=$(cat "${cpus}/cpu${cpu}/topology/physical_package_id")
	die=$(cat "${cpus}/cpu${cpu}/topology/die_id" 2> /dev/null || echo 0)
	core=$(cat "${cpus}/cpu${cpu}/topology/core_id")

	dir=$(mktemp -d /tmp/__perf_test.dormant.XXXXXX)
	level=$(cat ${sysctl})
	trap cleanup EXIT
	trap 'exit 1' TERM INT
	echo 0 > ${sysctl}

	cat > "${dir}/rename" <<- 'END'
	taskset -c "$1" sh -c 'n=$0; while [ $((n -= 1)) -ge 0 ]; do
		printf dormant-test > /proc/self/comm; done' "${2:-7}"
	END
	cat > "${dir}/cycles" <<- END
	for cycle in 1 2 3; do
		echo 1 > ${online}
		sh ${dir}/rename ${cpu}
		echo 0 > ${online}
	done
	END
	cycles=(sh "${dir}/cycles")
}

# Run perf with the CPU at first "up" or "down".
run() {
	[ "$1" = up ] && echo 1 > "${online}" || echo 0 > "${online}"
	shift
	perf "$@" > "${dir}/out" 2>&1 || fail "perf $* failed"
}

# Expect $1 lines of the output to match $2.
expect() {
	local lines

	lines=$(grep -c -E -e "$2" "${dir}/out" || true)
	[ "${lines}" = "$1" ] || fail "${lines} lines match '$2', not $1"
}

# With the CPU down, expect perf to fail with a message that matches $1.
refuses() {
	local message=$1

	shift
	echo 0 > "${online}"
	! perf "$@" > "${dir}/out" 2>&1 || fail "perf $* did not fail"
	expect 1 "${message}"
}
