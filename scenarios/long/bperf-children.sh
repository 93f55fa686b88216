#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# bperf counts 100,000 short-lived children, while strangers take turns at the same 64 PIDs.
set -eu

children=${CHILDREN:-100000}
event=task:task_rename

fail() {
	echo "Failed: $*"
	cat counts
	exit 1
}

# PIDs below 300 are used only once.
echo 364 > /proc/sys/kernel/pid_max

bperf-brood 100000000 100000 > strangers &
strangers=$!

# The strangers take that name too. Memory is read while perf is still there.
filter='newcomm == "child"'
perf stat -v -x, -o counts -e $event --filter "$filter" -e $event:b --filter "$filter" -- sh -ec "
	grep SUnreclaim /proc/meminfo > before
	bperf-brood $children 0 > born 2>&3
	sleep 1
	grep SUnreclaim /proc/meminfo > after" 3>&2 2> log || fail "perf: $(cat log)"
kill $strangers
wait $strangers

plain=$(awk -F, 'NF > 4 { print $1; exit }' counts)
shared=$(awk -F, 'NF > 4 { last = $1 } END { print last }' counts)
growth=$(($(awk '{ print $2 }' after) - $(awk '{ print $2 }' before)))
echo "$(cat born) children beside $(cat strangers) strangers: $plain renames with an ordinary" \
	"counter, $shared with bperf; the kernel's memory grew by $growth kB"

grep -q "^bperf: .* opens a counter" log || fail "bperf was not used: $(cat log)"
! grep "^Warning: " log || fail "perf has warned"
[ "$(cat born)" = "$children" ] || fail "too few children"
[ "$(cat strangers)" -ge 256 ] || fail "too few strangers"
[ "$plain" = "$children" ] || fail "the ordinary count is off"
[ "$shared" = "$children" ] || fail "bperf's count is off"
# Storage that stayed behind would come to some 300 bytes a child.
[ "$growth" -lt $((4096 + children / 20)) ] || fail "memory follows the dead"
