#!/bin/bash
# perf stat on an offline CPU
# SPDX-License-Identifier: GPL-2.0

set -eu

# Every exec renames a task once, so this counts the programs that were run.
event=task:task_rename

skip() {
	echo "Skipping: $*"
	exit 2
}

fail() {
	echo "Failed: $*"
	cat "${dir}/out"
	exit 1
}

cpu=$(find /sys/devices/system/cpu/cpu[1-9]*/online -exec grep -l 1 {} + 2> /dev/null |
	sed -n '1s/.*cpu\([0-9]*\).online/\1/p')
online=/sys/devices/system/cpu/cpu${cpu}/online
[ -w "${online}" ] || skip "no CPU that this user can take offline"
perf stat -e ${event} true > /dev/null 2>&1 || skip "cannot count ${event}"
perf stat -vv -C 0 -e cs true 2>&1 | grep -q "dormant  *1" ||
	skip "the kernel has no dormant events"

dir=$(mktemp -d /tmp/__perf_test.dormant.XXXXXX)
trap 'echo 1 > "${online}"; rm -rf "${dir}"' EXIT
trap 'exit 1' TERM INT

# Three times: bring the CPU up, rename a task there 7 times, take the CPU down.
cat > "${dir}/cycles" << END
for cycle in 1 2 3; do
	echo 1 > ${online}
	taskset -c ${cpu} sh -c 'for n in 1 2 3 4 5 6 7; do
		printf dormant-test > /proc/self/comm; done'
	echo 0 > ${online}
done
END
filter='newcomm == "dormant-test"'

# Run perf stat with the CPU at first up ($1 is 1) or down.
run_stat() {
	echo "$1" > "${online}"
	shift
	perf stat -x, "$@" > "${dir}/out" 2>&1
}

expect() {
	grep -q "^$1,,${event}," "${dir}/out" || fail "$2: expected $1"
}

run_stat 0 -C "${cpu}" -e ${event} --filter "${filter}" sh "${dir}/cycles" || fail "offline -C"
expect 21 "opened on an offline CPU"
! grep -q WARNING "${dir}/out" || fail "a warning about a CPU that works"

run_stat 0 -C "${cpu}" -e ${event} true || fail "offline throughout"
expect "<not counted>" "offline throughout"

run_stat 1 -a -e "{${event},${event}}" --filter "${filter}" sh "${dir}/cycles" || fail "-a"
expect 21 "a group, with -a"

run_stat 1 --no-dormant -a -e ${event} --filter "${filter}" sh "${dir}/cycles" ||
	fail "--no-dormant"
expect 7 "--no-dormant"

! run_stat 0 --no-dormant -C "${cpu}" -e ${event} true ||
	fail "--no-dormant opened an offline CPU"

# A breakpoint cannot be dormant. Its group goes without, and no other does.
for group in "{cs,faults,mem:0x1000}" "{mem:0x1000,cs}"; do
	run_stat 1 -v -a -e "${group}" true || fail "${group} did not open"
	grep -q "mem:0x1000 cannot be dormant" "${dir}/out" || fail "${group}: no note under -v"
	grep -q "^[0-9]*,,cs," "${dir}/out" || fail "${group} did not count"
done
run_stat 1 -a -e mem:0x1000 -e ${event} --filter "${filter}" sh "${dir}/cycles" ||
	fail "beside a breakpoint"
expect 21 "beside a breakpoint"

# The saved attr does not have the bit.
echo 0 > "${online}"
perf stat record -o "${dir}/data" -C "${cpu}" -e cs true > "${dir}/out" 2>&1 || fail "record"
{ perf evlist -v -i "${dir}/data"; perf report --header-only -i "${dir}/data"; } > "${dir}/out"
grep -q "name = cs" "${dir}/out" || fail "the file does not name the event"
! grep -q "dormant *[:=]" "${dir}/out" || fail "the file has the bit"

echo "Success"
