#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# In a Debian system that has the packages: perf stat -C 1 starts while CPU 1 is offline, and
# counts exactly what runs there once it is up.
set -eu

online=/sys/devices/system/cpu/cpu1/online
dpkg-query -W "linux-image-$(uname -r)" "$(dpkg -S /usr/bin/perf | cut -d : -f 1)"

echo 0 > $online
perf stat -C 1 -x , -o /tmp/counts -e task:task_rename --filter 'newcomm == "work"' -- \
	sh -c "echo 1 > $online
	       taskset -c 1 sh -c 'for n in 1 2 3 4 5 6 7; do printf work > /proc/self/comm; done'"
cat /tmp/counts
grep -q '^7,' /tmp/counts
