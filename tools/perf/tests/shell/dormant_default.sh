#!/bin/bash
# With no option, the tools cover a CPU that is offline at the start
# SPDX-License-Identifier: GPL-2.0

set -eu

# shellcheck source-path=SCRIPTDIR source=lib/dormant.sh
. "$(dirname "$0")/lib/dormant.sh"
setup

record=(record -B -N --no-bpf-event -o "${dir}/data")
work="echo 1 > ${online}; sh ${dir}/rename ${cpu} 1000"

expect_samples() {
	perf script -i "${dir}/data" -F event > "${dir}/out" 2>&1 || fail "perf script failed"
	expect "$1" "${event}"
}

for value in 0 1 2; do
	echo ${value} > ${sysctl}
	run down stat -x, -a "${renames[@]}" sh -c "${work}"
	expect 1 "^1000,,${event},"
	run down stat -x, --no-dormant -a "${renames[@]}" sh -c "${work}"
	expect 1 "^0,,${event},"
done
echo 0 > ${sysctl}

for target in -a ""; do
	run down "${record[@]}" ${target} "${renames[@]}" sh -c "${work}"
	expect 0 WARNING
	expect_samples 1000
done
run down "${record[@]}" --no-dormant "${renames[@]}" sh -c "${work}"
expect_samples 0

mkfifo "${dir}/go" "${dir}/done"
(read -r _ < "${dir}/go"; sh -c "${work}"; echo > "${dir}/done"; exec sleep 600) &
task=$!
trap 'kill ${task}; cleanup' EXIT
run down "${record[@]}" -p ${task} "${renames[@]}" sh -c "echo > ${dir}/go; cat ${dir}/done"
expect_samples 1000

if perf trace --no-syscalls -e ${event} true > /dev/null 2>&1; then
	run down trace --no-syscalls "${renames[@]}" sh -c "${work}"
	expect 1000 "${event}"
fi

# The soft limit has room for 40 events on the online CPUs only. The workload keeps it.
echo 0 > "${online}"
many=$(printf 'cs,%.0s' $(seq 39))cs
fds=$((40 * $(getconf _NPROCESSORS_ONLN 2> /dev/null || nproc) + 30))
(
	ulimit -S -n ${fds}
	run down stat -x, -a -e "${many}" "${renames[@]}" sh -c "ulimit -S -n; ${work}"
	expect 1 "^${fds}$"
	expect 1 "^1000,,${event},"
)

echo "Success"
