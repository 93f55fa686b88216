#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# CPU 2 is hot-added while perf stat and perf record run, and is offline again when they end.
# One of the recorders has no privilege, and may lock rings for the online CPUs only.
set -eux

online=/sys/devices/system/cpu/cpu2/online
mkdir -m 777 new-cpu
cd new-cpu
mkfifo -m 666 ready go

cat > user <<'END'
ulimit -l 0
perf record -N --no-bpf-event -o user.data --dormant=possible --sample-cpu -e page-faults -c 1 \
	-- sh -c 'echo > ready; read -r _ < go; taskset 4 cat /dev/null'
END
cat > work <<END
su -s /bin/sh nobody -c 'HOME=$PWD sh user' &
timeout 60 cat ready || exit
timeout 60 add-cpu.sh 2 && echo 1 > $online
echo > go
wait \$! || exit
taskset 4 sh -c 'printf renamed > /proc/self/comm'
echo 0 > $online
END

perf stat -o counts -x, -a --dormant=possible --per-core \
	-e task:task_rename --filter 'newcomm == "renamed"' -- \
	perf record -N --no-bpf-event -o root.data -a --dormant=possible -e page-faults:u -c 1 -- \
	sh work

grep '^S0-D0-C2,1,1,' counts
[ "$(grep -c '^S' counts)" = 3 ]

for reader in perf perf-stock; do
	for file in root.data user.data; do
		$reader report -f -i $file --header-only -I | grep 'CPU 2: Core ID 2, Die ID 0, Socket ID 0'
		$reader script -f -i $file -C 2 --comms cat -F comm,ip,dso > samples
		grep -q busybox samples
		[ "$(grep -c unknown samples)" = 0 ]
	done
done
