#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The stock perf draws the topology of a recording during which the last CPU went offline.
set -eux

cpu=/sys/devices/system/cpu/cpu
trap 'echo 1 > ${cpu}2/online; echo 1 > ${cpu}3/online' EXIT

# Mainline's header has a section from /proc/schedstat, which this kernel lacks.
mkdir real-proc fake-proc
mount -t proc proc real-proc
ln -s "$PWD"/real-proc/* fake-proc
printf 'version 17\ncpu0 0\ncpu1 0\n' > fake-proc/schedstat

# CPUs 2 and 3 go, or 3 does when 2 has never been there.
for before in 1 0; do
	echo $before > ${cpu}2/online
	echo 1 > ${cpu}3/online
	perf timechart record -- sh -c "echo 0 > ${cpu}3/online; echo 0 > ${cpu}2/online
		mount --bind fake-proc /proc"
	umount /proc

	for reader in perf perf-stock; do
		$reader timechart -t > out 2>&1
		[ "$(sed 's/[0-9.]* seconds/some/' out)" = 'Written some of trace to output.svg.' ]
		$reader report --header-only -I > out 2> errors
		grep '^# sibling sockets : 0-[13]' out
		[ ! -s errors ]
	done
done
