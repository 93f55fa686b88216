#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The stock perf reads what ours recorded on an offline CPU, from a file and from a pipe.
set -eux

online=/sys/devices/system/cpu/cpu1/online
trap 'echo 1 > $online' EXIT

record() {
	echo 0 > $online
	perf stat record -o "$1" -C 1 -e page-faults -e cs -- sh -c "echo 1 > $online; taskset 2 true"
}

record file.data
record - > pipe.data

for reader in perf perf-stock; do
	$reader stat report -i file.data > "$reader.file" 2>&1
	$reader stat report -i - < pipe.data > "$reader.pipe" 2>&1
done

for form in file pipe; do
	cat perf-stock.$form
	grep -q '^ *[1-9][0-9]*  *page-faults' perf-stock.$form
	cmp perf.$form perf-stock.$form
done

perf-stock report --header-only -i file.data | grep 'name = cs,'
