#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The stock perf reads what ours recorded on an offline CPU, from a file and from a pipe.
set -eux

online=/sys/devices/system/cpu/cpu1/online
trap 'echo 1 > $online' EXIT

record() {
	echo 0 > $online
	perf stat record -o "$1" -C 1 -e syscalls:sys_enter_sync -e cs -- \
		sh -c "echo 1 > $online; taskset 2 sync; taskset 2 sync; taskset 2 sync"
}

record file.data
record - > pipe.data

for reader in perf perf-stock; do
	$reader stat report -i file.data > report 2>&1
	cat report
	grep -q '^ *3  *syscalls:sys_enter_sync' report
	grep -q '^ *[1-9][0-9]*  *cs' report
	if grep -qi 'reserved' report; then exit 1; fi

	$reader stat report -i - < pipe.data > report 2>&1
	cat report
	grep -q '^ *3 ' report
	if grep -qi 'reserved' report; then exit 1; fi
done
