#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# How far perf stat's scaled counts for a cgroup are from the truth: see docs/scaling.md.
# Arguments are make variables, such as KERNEL=stock.

set -e
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

"${CC:-gcc}" -O2 -Wall -static -nostdlib -fno-stack-protector -o "$scratch/steady" "$here/steady.c"
make -s -C "$here/../.." run CPUS=2 "$@" FILES="$scratch/steady $here/in-guest.sh" \
	CMD="in-guest.sh ${MILLIONS:-20000}"
