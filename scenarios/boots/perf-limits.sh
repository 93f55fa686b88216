#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Of four CPUs, two are offline when a user without privilege starts perf record. It covers them
# if it can, and otherwise records the online ones and names those that it leaves out.
set -eux

cpus=/sys/devices/system/cpu
trap 'echo 1 > $cpus/cpu2/online; echo 1 > $cpus/cpu3/online' EXIT
mkdir -m 777 limits
cd limits
mkfifo -m 666 ready go hold

# As the user, after the commands $1, run perf record with the other arguments. CPU 3 comes up,
# and then cat runs there and on CPU 0.
record() {
	echo 0 > $cpus/cpu2/online
	echo 0 > $cpus/cpu3/online
	limits=$1
	shift
	su -s /bin/sh nobody -c "$limits; HOME=$PWD perf record -v -N -o data --sample-cpu -c 1 $* -- \
		sh -c 'echo > ready; read -r _ < go; taskset 1 cat /dev/null; taskset 8 cat /dev/null'" \
		> out 2>&1 &
	timeout 60 cat ready || { cat out; exit 1; }
	echo 1 > $cpus/cpu3/online
	echo > go
	wait $!
	seen=$(perf script -f -i data --comms cat -F comm,cpu | sort -u | tr -d 'cat \n')
}

# The online CPUs keep rings of the full size, which take all of perf_event_mlock_kb.
record 'ulimit -l 512' -e page-faults
grep 'rings of 128 pages, and of 32 on offline CPUs' out
[ "$(grep -c 'left out' out)" = 0 ]
[ "$seen" = '[000][003]' ]

record 'ulimit -l 0' -e page-faults
grep 'offline CPU 2-3 is left out: too little memory, or locked memory' out
[ "$seen" = '[000]' ]

# Small rings would fit in perf_event_mlock_kb, but the user's other sessions may need that.
record 'ulimit -l 0' -e page-faults -m 16
grep 'offline CPU 2-3 is left out: too little memory, or locked memory' out

# Another session of the user holds perf_event_mlock_kb.
echo 0 > $cpus/cpu3/online
su -s /bin/sh nobody -c "HOME=$PWD perf record -q -N --no-dormant --no-bpf-event -o other -e dummy -- \
	sh -c 'echo > ready; read -r _ < hold'" &
timeout 60 cat ready
record 'ulimit -l 1100' -e page-faults
grep 'offline CPU 2-3 is left out: too little memory, or locked memory' out
[ "$seen" = '[000]' ]
echo > hold
wait

record 'ulimit -n 70' -e "$(printf 'page-faults,%.0s' $(seq 19))page-faults"
grep 'offline CPU 2-3 is left out: too few file descriptors' out
[ "$seen" = '[000]' ]

# Four such rings are more than the guest has, and root may lock them all.
echo 0 > $cpus/cpu3/online
perf record -q -N -a -m 256M -e dummy -o large true

perf record -N -C 2 -e dummy -o absent true 2> out
grep 'CPU 2 stayed offline' out

perf record -v -N -a --threads -e dummy -o threads true 2> out
[ "$(grep -c 'started on cpu' out)" = 2 ]

timeout 3 perf top --stdio -d 1 -e cpu-clock < /dev/null > out || true
grep 'all, 2 CPUs' out
