#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# bperf while task storage cannot be allocated. It needs the debug kernel's fault injection.
set -eu

failslab=/sys/kernel/debug/failslab
echo 0 > $failslab/verbose
echo -1 > $failslab/times
echo Y > $failslab/ignore-gfp-wait
trap 'echo 0 > $failslab/probability' EXIT

# brood COUNT: that many children are alive at once. Each renames itself, and waits for EOF.
mkfifo hold
cat > brood << END
exec 3<> hold 4< hold
echo 100 > $failslab/probability
for n in \$(seq \$1); do
	(exec 3>&-; printf child > /proc/self/comm; read -r line <&4) &
done
echo 0 > $failslab/probability
exec 3>&-
wait
END

perf stat --bpf-counters -x, -e task:task_rename --filter 'newcomm == "child"' \
	sh brood 100 > out 2>&1
cat out
grep -q "^100,,task:task_rename," out
