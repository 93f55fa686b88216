#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# scaled-counts.sh MILLIONS: cgroups a and b share CPU 1. a retires that many million instructions
# and b half as many, and perf stat counts them with more events than the PMU has counters.

a=$1
b=$((a / 2))
status=0

# config1 means nothing to this event. It keeps --bpf-counters from sharing one counter.
events=$(seq 16 | sed 's|.*|cpu/event=0xc0,config1=&/u|' | paste -s -d ,)

mkdir /sys/fs/cgroup/a /sys/fs/cgroup/b
cat > workload << END
echo \$\$ > /sys/fs/cgroup/\$1/cgroup.procs
exec steady \$2
END

measure() {
	if ! perf stat -a -x ';' -o counts -e "$events" "$@" -- \
		taskset -c 1 sh -c "sh workload a $a & sh workload b $b; wait" 2> errors; then
		printf '%-40s does not start\n' "$*"
		status=1
		return
	fi

	# count;unit;event;cgroup;running time;percent of enabled time
	awk -F ';' -v options="$*" -v a="$a" -v b="$b" '
		$4 == "a" || $4 == "b" {
			error = 100 * ($1 / ($4 == "a" ? a : b) / 1e6 - 1)
			if (!n++ || error < low)
				low = error
			if (n == 1 || error > high)
				high = error
			share += $6
		}
		END {
			if (!n)
				exit 1
			printf "%-40s %6d %9.0f%% %+9.1f%% %+9.1f%%\n", options, n, share / n, low, high
			exit low < -5 || high > 5
		}' counts || status=1
}

printf '%-40s %6s %10s %10s %10s\n' "perf stat -a" counts "on the PMU" lowest highest
measure --for-each-cgroup a,b
measure --for-each-cgroup a,b --bpf-counters
measure -G a
measure -G a --bpf-counters
exit $status
