#!/bin/bash
# Hardware events on an offline CPU
# SPDX-License-Identifier: GPL-2.0

set -eu

# shellcheck source-path=SCRIPTDIR source=lib/dormant.sh
. "$(dirname "$0")/lib/dormant.sh"

# The last CPU that is online: on a hybrid machine, one of the other kind than the boot CPU.
cpu=$(sed 's/.*[-,]//' ${cpus}/online)
setup
run up stat -x, -C "${cpu}" -e cycles true
grep -q '^[1-9]' "${dir}/out" || skip "cannot count cycles"

# Only the PMU that the CPU had takes it.
run down stat -x, -a -A -e cycles "${cycles[@]}"
expect 1 "^CPU${cpu},[1-9][0-9]*,,.*cycles"
expect 0 "not supported"

run down stat -x, -a -A -e cycles/percore/ true
expect 0 "^(S-1|CPU${cpu},)"

run down stat -x, -C "${cpu}" -e '{cycles,instructions}' "${cycles[@]}"
expect 2 "^[1-9][0-9]*,,.*(cycles|instructions)"

# The default event, for the machine and for a workload, which forks while the CPU is down
for target in -a ""; do
	run down record -B -N --no-bpf-event -o "${dir}/data" --sample-cpu -c 100000 \
		${target} "${cycles[@]}"
	run down script -i "${dir}/data" -C "${cpu}" -F event
	grep -q cycles "${dir}/out" || fail "no sample from the CPU"
done
run up record -B -N --no-bpf-event -o "${dir}/data" sh -e "${dir}/cycles"

echo "Success"
