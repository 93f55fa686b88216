#!/bin/bash
# The rows of perf stat for CPUs that come and go
# SPDX-License-Identifier: GPL-2.0

set -eu

# shellcheck source-path=SCRIPTDIR source=lib/dormant.sh
. "$(dirname "$0")/lib/dormant.sh"
setup

refuses "takes 'present' or 'possible', not 'all'" stat --dormant=all -a true

run down stat -x, -v -a "${renames[@]}" -e duration_time "${cycles[@]}"
expect 1 "^21,,${event},[0-9]+,100.00"
expect 1 "^CPU${cpu}: dormant for [0-9.]+ s, wakes: 3, now dormant"

run down stat -j --dormant=possible -a -A "${renames[@]}" "${cycles[@]}"
expect 1 "\"cpu\" : \"${cpu}\", \"counter-value\" : \"21\."

run down stat -x, --dormant -a -A -e cs true
expect 1 "^CPU${cpu},<not counted>"

# The CPU is down both when perf starts and when it prints, and has its place all the same.
for mode in "core S${socket}-D${die}-C${core}" "socket S${socket}" "die S${socket}-D${die}" \
	    "cluster S${socket}-D${die}-CLS-?[0-9]+" "cache S${socket}-D${die}-L[0-9]-ID-?[0-9]+" \
	    "node N-?[0-9]+"; do
	run down stat -x, -a "--per-${mode% *}" "${renames[@]}" "${cycles[@]}"
	expect 1 "^${mode#* },[0-9]+,21,"
	expect 0 "^S-1|not counted"
done

# Also if it goes at once, while perf has the least claim to a CPU that is busy
cat > "${dir}/busy" << END
renice -n 19 -p \$(ls /proc/\$PPID/task)
renice -n -20 -p \$\$
for hog in 1 2 3; do
	while :; do :; done &
	hogs="\${hogs} \$!"
done
echo 1 > ${online}
echo 0 > ${online}
kill \${hogs}
END
echo 0 > "${online}"
taskset -c 0 perf stat -x, -a --per-core -e cs sh -e "${dir}/busy" > "${dir}/out" 2>&1 ||
	fail "perf stat on a busy CPU failed"
expect 1 "^S${socket}-D${die}-C${core},"
expect 0 "^S-1"

run down stat record -o "${dir}/data" --no-big-num -C "${cpu}" -e faults "${cycles[@]}"
faults=$(awk '$2 == "faults" { print $1 }' "${dir}/out")
run down stat --no-big-num report -i "${dir}/data" --per-core
expect 1 "^S${socket}-D${die}-C${core} +1 +${faults} +faults"

# A CPU that never wakes has no row, and is not among the counters of another.
run down stat -x, --dormant -a --per-core -e cs true
expect 0 "^S-1|not counted"
rows() {
	sed -n -E 's/[^,]+,,cs.*//p' "${dir}/out"
}
for mode in -A --per-core --per-socket --per-cache --per-node; do
	run down stat -x, --no-dormant -a ${mode} -e cs true
	expected=$(rows)
	run down stat -x, record -o "${dir}/data" -a ${mode} -e cs true
	[ "$(rows)" = "${expected}" ] || fail "${mode} has other rows than ${expected}"
	run down stat -x, report -i "${dir}/data" ${mode}
	expect 0 "not counted"
done
run down script -i "${dir}/data"
expect 0 "^ *${cpu} "

# JSON tells a CPU that is offline from a counter that is disabled.
run down stat -j -C "0,${cpu}" -A -D -1 -I 100 --interval-count 2 -e cs
expect 4 '"<not counted>"'
expect 2 '"offline"'
expect 2 "\"cpu\" : \"${cpu}\", .*\"offline\" : true, "
run down stat -j -C "${cpu}" -e cs true
expect 1 '"<not counted>".*"offline" : true, '
run down stat -j -C "${cpu}" -e cs "${cycles[@]}"
expect 0 '"offline"'

# After the first interval take the CPU down, and stay until a whole interval has passed without it.
cat > "${dir}/intervals" << END
intervals() { cut -d, -f1 ${dir}/out | uniq | wc -l; }
until [ -s ${dir}/out ]; do sleep 0.1; done
echo 0 > ${online}
last=\$((\$(intervals) + 3))
while [ \$(intervals) -lt \$last ]; do sleep 0.1; done
END
for mode in "core_cpus core" "package_cpus socket"; do
	echo 1 > "${online}"
	grep -q '[-,]' "${cpus}/cpu${cpu}/topology/${mode% *}_list" || continue

	run up stat -x, -a "--per-${mode#* }" -I 100 -e cs sh "${dir}/intervals"
	expect 0 "not counted"
	run up stat -x, -a "--per-${mode#* }" -I 100 -e cs --no-dormant sh "${dir}/intervals"
	grep -q "not counted" "${dir}/out" || fail "--no-dormant: the ${mode#* } was counted"
done

# A cgroup that ran on this CPU alone
cgroups=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts)
if [ -n "${cgroups}" ] && ! grep -q '^cgroup .*perf_event' /proc/mounts; then
	group=perf-test-dormant-$$
	mkdir "${cgroups}/${group}"
	trap 'cleanup; rmdir "${cgroups}/${group}"' EXIT
	run down stat -x, -a --per-socket "${renames[@]}" -G ${group} sh -c \
		"${cycles[*]}; echo \$\$ > ${cgroups}/${group}/cgroup.procs; ${cycles[*]}"
	expect 1 "^S${socket},[0-9]+,21,,${event},${group},"
fi

echo "Success"
