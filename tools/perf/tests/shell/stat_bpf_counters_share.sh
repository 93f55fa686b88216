#!/bin/bash
# perf stat --bpf-counters shares a counter between sessions
# SPDX-License-Identifier: GPL-2.0

# shellcheck source-path=SCRIPTDIR source=lib/stat_bpf.sh
. "$(dirname "$0")/lib/stat_bpf.sh"
need_bperf "${event}"

bperf=(--bpf-counters --bpf-attr-map "/sys/fs/bpf/${dir##*.}")
cgroups=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts)
trap 'cleanup; rm -f "${bperf[2]}"; rmdir "${cgroups}/${dir##*/}"-[ab] 2> /dev/null' EXIT

# One session counts everything, one a process, and one a workload that lets that process go.
start_session all "${bperf[@]}" -a "${renamed[@]}"
start_gated chain 1000
run_stat outer "${bperf[@]}" -p "${pid}" "${renamed[@]}" -- \
	perf stat -v -x, -o "${dir}/inner" "${bperf[@]}" "${renamed[@]}" \
	sh -c "${release[2]}; ${renames[*]} threads 200"
cp "${dir}/outer.log" "${dir}/inner.log"

# Another filter is another counter.
run_stat unfiltered "${bperf[@]}" -e "${event}" "${renames[@]}" self 30
stop_session
expect all 1230
expect outer 1000
expect inner 200
expect unfiltered 31
[ "$(grep -c "joins a counter" "${dir}/outer.log")" = 2 ] || fail outer "not shared by both"
logged unfiltered "opens a counter"

# The session that opened the counter is killed under one that has joined it.
start_session victim "${bperf[@]}" -a -e "${event}"
run_stat survivor "${bperf[@]}" -e "${event}" \
	sh -c "kill -KILL ${session}; exec ${renames[*]} chain 100"
wait "${session}"
expect survivor 102
logged survivor "joins a counter"
run_stat next "${bperf[@]}" -e "${event}" "${renames[@]}" chain 100
expect next 101

# Another cgroup is another counter.
a=${dir##*/}-a b=${dir##*/}-b
cat > "${dir}/visit" << END
sh -c 'echo 0 > ${cgroups}/${a}/cgroup.procs; ${renames[*]} chain 100'
sh -c 'echo 0 > ${cgroups}/${b}/cgroup.procs; ${renames[*]} chain 20'
END
if mkdir "${cgroups}/${a}" "${cgroups}/${b}" 2> /dev/null &&
   perf stat -a -e "${event}" -G "${a}" true 2> /dev/null; then
	run_stat cgroups "${bperf[@]}" -a -e "${event},${event}" -G "${a},${b}" sh "${dir}/visit"
	expect cgroups "101 21"

	run_stat each --bpf-counters -a -r 2 "${renamed[@]}" --for-each-cgroup "${a},${b}" \
		sh "${dir}/visit"
	[ "$(counts each)" = "100 20" ] || fail each "counted $(counts each)"

	# Each run enables only the second event, and ends disabled.
	export -f send
	run_stat second --bpf-counters -a -r 2 -D -1 --control fd:5,6 -e page-faults \
		"${renamed[@]}" --for-each-cgroup "${a},${b}" \
		bash -c "send 'enable ${event}'; sh ${dir}/visit; send disable"
	[[ $(counts second) =~ ^[^1-9]+100[^1-9]+20$ ]] || fail second "counted $(counts second)"
fi

perf stat -x, record -o "${dir}/data" "${bperf[@]}" -e faults true 2> "${dir}/recorded.log"
perf stat -x, report -i "${dir}/data" > "${dir}/recorded" 2>&1
[[ $(counts recorded) = [1-9]* && $(counts recorded) = "$(counts recorded.log)" ]] ||
	fail recorded "the file does not have the count"

# What cannot be shared is counted, or refused, as without bperf.
run_stat mixed "${bperf[@]}" -e "duration_time,software/config=9999/,${event}" true
[[ $(counts mixed) = [1-9]*" <not supported> 1" ]] || fail mixed "counted $(counts mixed)"

finish
