#!/bin/bash
# perf record on CPUs that come and go
# SPDX-License-Identifier: GPL-2.0

set -eu

# shellcheck source-path=SCRIPTDIR source=lib/dormant.sh
. "$(dirname "$0")/lib/dormant.sh"
setup

data=${dir}/data
siblings=$(cat "${cpus}/cpu${cpu}/topology/core_cpus_list")
record=(record -B -N --no-bpf-event --sample-cpu -o "${data}")

# Expect $1 renames on the CPU.
expect_renames() {
	run down script -i "${data}" -F cpu,event
	expect "$1" "\[0*${cpu}\] +${event}"
}

run up "${record[@]}" -a "${renames[@]}" "${cycles[@]}"
expect_renames 21
run up "${record[@]}" -a --no-dormant "${renames[@]}" "${cycles[@]}"
expect_renames 7

for target in "-C ${cpu}" "--dormant" "-a --threads=cpu" "-a --threads=core"; do
	rm -rf "${data}"
	# shellcheck disable=SC2086
	run down "${record[@]}" ${target} "${renames[@]}" "${cycles[@]}"
	expect_renames 21
done
rm -rf "${data}"

# Programs that start on the CPU resolve, and it has its place, though it is down at both ends.
run down "${record[@]}" -v -a -e page-faults:u -c 1 "${cycles[@]}"
expect 1 "^CPU${cpu}: dormant for [0-9.]+ s, wakes: 3, now dormant"
run down script -i "${data}" -C "${cpu}" --comms sh -F comm,ip,dso
grep -q '(/' "${dir}/out" || fail "no sample of the shell"
expect 0 unknown
run down report -i "${data}" --header-only -I
expect 1 "^# CPU ${cpu}: Core ID ${core},.* Socket ID ${socket}$"
expect 1 "^# sibling threads : ${siblings}$"
expect 0 "dormant ="

# A pipe's header was written before the CPU came up.
perf record --no-bpf-event -o - -a "${renames[@]}" "${cycles[@]}" > "${dir}/pipe" \
	2> "${dir}/out" || fail "record to a pipe"
run down report -i - --stdio -n --sort socket,cpu < "${dir}/pipe"
expect 1 " 21 +0*${socket} +0*${cpu} *$"

# While it waits for the CPU, perf opens no file, and so records none of its own calls.
if perf stat -e syscalls:sys_enter_openat true > /dev/null 2>&1; then
	run down "${record[@]}" -a -e syscalls:sys_enter_openat --filter 'comm == "perf"' \
		"${renames[@]}" sh -c "sh ${dir}/rename 0 1; sleep 1.5; sh ${dir}/rename 0 1"
	run down script -i "${data}" -F event
	sed -i -n "/${event}/,/${event}/p" "${dir}/out"
	expect 2 "${event}"
	expect 0 openat
fi

# One record for each park and wake, whatever the number of events, and in order
refuses "cannot be used with --no-dormant" "${record[@]}" --no-dormant --dormant-records true
once="wake $(printf 'task %.0s' 1 2 3 4 5 6 7)park "
for target in "-a" ""; do
	# shellcheck disable=SC2086
	run down "${record[@]}" ${target} --dormant --dormant-records "${renames[@]}" \
		-e dummy "${cycles[@]}"
	run down inject -i "${data}" -o "${dir}/injected"
	run down script -i "${dir}/injected" --show-dormant-events
	order=$(grep -o -E "(wake|park) cpu: ${cpu} |${event}" "${dir}/out" | cut -c1-4 |
		tr '\n' ' ')
	[ "${order}" = "${once}${once}${once}" ] || fail "out of order: ${order}"
done
run down script -i "${data}"
expect 0 DORMANT
run down report -i "${data}" --stats
expect 1 "DORMANT events: +6 "
run down report -i "${data}" -D
expect 3 "PERF_RECORD_DORMANT park cpu: ${cpu} "

echo "Success"
