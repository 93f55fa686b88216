#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# bperf.sh both|one|neither|all: a context switch under perf stat --bpf-counters, between two
# tasks of which it counts so many, or while it counts whole CPUs.

set -e
sleep 1000 &
trap 'kill $!' EXIT

case $1 in
both) set -- ;;
one) set -- --no-inherit ;;
neither) set -- -p $! ;;
all) set -- -a ;;
*) echo "usage: bperf.sh both|one|neither|all"; exit 2 ;;
esac
# perf probes with task events, and the scheduler calls perf for a second after they have gone.
perf stat --bpf-counters -e instructions -x , -o counts "$@" -- \
	sh -c 'sleep 3; exec hot-path switch none'

if [ "$1" != -p ] && ! grep -q '^[1-9]' counts; then
	echo "perf counted nothing: $(cat counts)"
	exit 1
fi
