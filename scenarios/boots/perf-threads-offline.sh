#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf record --threads has the samples of CPUs that were offline at the start: here half of a
# core, and a whole socket.
set -eux

cpu=/sys/devices/system/cpu/cpu
cat > work <<END
for n in 1 2 3; do echo 1 > $cpu\$n/online; done
for mask in 1 2 4 8; do taskset \$mask sh -c 'printf renamed > /proc/self/comm'; done
END

for options in "--threads -a" "--threads=core -a" "--threads=package -a" --threads \
	"--threads -C 0-3" "--threads=0-1/0:2-3/2 -a"; do
	for n in 1 2 3; do
		echo 0 > $cpu$n/online
	done
	rm -rf threads.data
	# shellcheck disable=SC2086
	perf record -B -N --no-bpf-event --sample-cpu $options -o threads.data \
		-e task:task_rename --filter 'newcomm == "renamed"' -- sh -e work
	[ "$(perf script -i threads.data -F cpu | tr -d ' \n')" = '[000][001][002][003]' ]
done
