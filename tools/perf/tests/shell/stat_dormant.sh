#!/bin/bash
# perf stat on an offline CPU
# SPDX-License-Identifier: GPL-2.0

set -eu

# shellcheck source-path=SCRIPTDIR source=lib/dormant.sh
. "$(dirname "$0")/lib/dormant.sh"
setup

run down stat -x, -C "${cpu}" "${renames[@]}" "${cycles[@]}"
expect 1 "^21,,${event},[0-9]+,100.00"
expect 0 WARNING

run down stat -x, -C "${cpu}" -e ${event} true
expect 1 "^<not counted>,,${event},"

run up stat -x, -a -e "{${event},${event}}" "${renames[@]:2}" "${cycles[@]}"
expect 2 "^21,,${event},"

run up stat -x, --no-dormant -a "${renames[@]}" "${cycles[@]}"
expect 1 "^7,,${event},"

refuses "^No supported events" stat --no-dormant -C "${cpu}" -e cs true

# The probe for the feature is no task's event, which would slow every context switch.
if perf stat -e syscalls:sys_enter_perf_event_open true > /dev/null 2>&1; then
	for state in up down; do
		run ${state} stat -x, -e syscalls:sys_enter_perf_event_open --filter 'pid == 0' \
			perf stat -a -e cs true
		expect 1 "^0,,syscalls:"
	done
fi

# The saved attr does not have the bit.
run down stat record -o "${dir}/data" -C "${cpu}" -e cs true
run down report --header-only -i "${dir}/data"
expect 1 "name = cs"
expect 0 "dormant ="

echo "Success"
