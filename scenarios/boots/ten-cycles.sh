#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# perf stat counts the 1,000 page faults before each of 10 offline cycles. It asks for no feature,
# so that a stock kernel gives its count where the kselftests would skip.
set -eu

perf stat -x, -o out -C 1 -e exceptions:page_fault_user --filter 'comm == "cycle-faults"' -- \
	taskset 1 cycle-faults
count=$(awk -F, '/page_fault_user/ { print $1 }' out)
echo "Page faults counted: $count"
[ "$count" = 10000 ]
