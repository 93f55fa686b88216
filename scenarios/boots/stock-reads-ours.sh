#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The stock perf reads what ours recorded on an offline CPU, from a file, from a pipe and after
# perf inject. Ours reads the stock perf's files.
set -eux

online=/sys/devices/system/cpu/cpu1/online
trap 'echo 1 > $online' EXIT

# Run perf with a workload that brings CPU 1 up, runs cat there and takes it down.
cycle() {
	echo 0 > $online
	"$@" -- sh -c "echo 1 > $online; taskset 2 cat /dev/null; echo 0 > $online"
}

# Both print the same for file $1, and stock's output is left in "out".
both() {
	file=$1
	shift
	for reader in perf perf-stock; do
		case $file in
		*.pipe) $reader "$@" -i - < "$file" > "$reader.out" 2>&1 ;;
		*) $reader "$@" -i "$file" > "$reader.out" 2>&1 ;;
		esac
	done
	diff perf.out perf-stock.out
	mv perf-stock.out out
}

cycle perf stat record -o stat.data -C 1 -e page-faults -e cs
cycle perf stat record -o - -C 1 -e page-faults -e cs > stat.pipe
# Stock 7.3 reads the counts only of CPUs that are online.
echo 1 > $online
for file in stat.data stat.pipe; do
	both $file stat report
	grep '^ *[1-9][0-9]*  *page-faults' out
done
perf-stock report --header-only -i stat.data | grep 'name = cs,'

set -- record -B -N --no-bpf-event -a -e page-faults -c 1
cycle perf "$@" -o ours.data
cycle perf "$@" -o - > ours.pipe
perf inject -i ours.data -o injected.data
perf inject -i - -o - < ours.pipe > injected.pipe
echo 1 > $online
perf-stock "$@" -o stock.data -- taskset 2 cat /dev/null
for file in ours.data ours.pipe injected.data injected.pipe stock.data; do
	both $file report --stdio -n --sort socket,cpu,comm
	grep -E ' 000 +001 +cat' out
	grep "of event 'page-faults'" out
done

# CPU 1 is offline throughout, and where the files are read as well.
echo 0 > $online
perf "$@" -o down.data -- cat /dev/null
perf "$@" -o - -- cat /dev/null > down.pipe
for file in down.data down.pipe; do
	both $file report --stdio -n --sort socket,cpu,comm
	grep -E ' 000 +000 +cat' out
done
perf stat record -o down.data -a -e page-faults -- cat /dev/null
perf stat record -o - -a -e page-faults -- cat /dev/null > down.pipe
for file in down.data down.pipe; do
	both $file stat report
	grep '^ *[1-9][0-9]*  *page-faults' out
done

# With the records it cannot, and says so.
cycle perf "$@" --dormant --dormant-records -o records.data
perf-stock script -i records.data 2>&1 | grep 'Please update perf tool'
