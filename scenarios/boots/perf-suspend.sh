#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# perf stat and perf record have both CPUs after a suspend to RAM.
set -eux

cat > work <<'END'
echo mem > /sys/power/state
for mask in 1 2; do
	taskset $mask sh -c 'printf renamed > /proc/self/comm'
done
END

set -- -a -e task:task_rename --filter 'newcomm == "renamed"'
perf stat -o counts -x, -A "$@" -- perf record -B -N --no-bpf-event -o suspend.data "$@" -- sh -e work

[ "$(grep -c '^CPU[01],1,' counts)" = 2 ]
[ "$(perf script -i suspend.data -F cpu | tr -d ' \n')" = '[000][001]' ]
