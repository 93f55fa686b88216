#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# bperf's groups and metrics on the emulated PMU, where an instruction takes two cycles.
# shellcheck disable=SC2317

# shellcheck source=tools/perf/tests/shell/lib/stat_bpf.sh
. /perf-tests/lib/stat_bpf.sh
need_cgroups job

job=("${inside[@]}" job visit-cpus 0:30 fork 1:30 thread 0:30)
targets=("" "-p PID" "-t PID" -a "-C 0" "-a -G ${top}/job" "-a --for-each-cgroup ${top}/job,${top}")

# The job is there before perf, for -p and -t.
gated() {
	"${inside[@]}" job visit-cpus ">${dir}/said" "<${dir}/gate" 0:30 fork 1:30 thread 0:30 \
		">${dir}/said" &
	pid=$!
	read -r < "${dir}/said"
}

# on TARGET FUNCTION ARGUMENTS...: call it with the target and the job added.
on() {
	local options

	read -r -a options <<< "$1"
	shift
	case ${options[0]} in
	-p | -t) before=gated "$@" "${options[@]}" -- sh -c "echo > ${dir}/gate; read x < ${dir}/said" ;;
	*) "$@" "${options[@]}" -- "${job[@]}" ;;
	esac
}

# rows NAME: the events and the metrics that it has, and which of them have a value.
# The unit of a rate follows its size, which no two runs share.
rows() {
	awk -F';' 'NF > 4 {
		sub("[KMG]/sec", "/sec", $NF)
		print ($1 ~ /^</ ? $1 : ""), ($1 == "" ? "" : $3), ($(NF - 1) ~ /[0-9]/), $NF
	}' "${dir}/$1" | sort
}

# alike NAME PATTERN ARGUMENTS...
alike() {
	local name=$1 pattern=$2

	shift 2
	run_both "${name}" -x';' "$@"
	rows "${name}.plain" > "${dir}/left"
	rows "${name}" | diff "${dir}/left" - || fail "${name}" "other rows with $*"
	grep -Eq -- "${pattern}" "${dir}/${name}" || fail "${name}" "no '${pattern}' with $*"
	! grep "left to an ordinary" "${dir}/${name}.log" | grep -qv '_time ' ||
		fail "${name}" "not all is shared with $*"
}

run_stat exact -e '{instructions,cycles,branches}:u,{instructions,cycles,branches}:ub' "${job[@]}"
read -r -a got <<< "$(counts exact)"
expect exact "${got[*]:0:3} ${got[*]:0:3}"
# A perf that refuses groups would leave the gated job waiting.
[ "${failed}" = 0 ] || finish

for target in "${targets[@]}"; do
	on "${target}" run_both ratio -x, -e '{instructions,cycles,ref-cycles}:u'
	read -r -a got <<< "$(counts ratio)"
	((got[0] > 60000000 && got[1] == 2 * got[0] && got[2] == 3 * got[0])) ||
		fail ratio "not exact with '${target}'"
done

# -G names a cgroup for each event of -e, and for no others. Without bperf, nested cgroups
# would take turns at the counter of slots.
for target in "" "-p PID" -a "-a --for-each-cgroup ${top}/job"; do
	on "${target}" alike detailed "[0-9];;instructions" -d
	on "${target}" alike metrics ";(4[0-9]|50)\.[0-9];% +tma_retiring" -M TopdownL1
done
on "" alike default ";0\.50?;.*insn.per.cycle"
on "" alike ipc ";0\.50?;.*tma_info_thread_ipc" -M tma_info_thread_ipc

on -a run_both topdown --topdown
grep -q tma_retiring "${dir}/topdown" || fail topdown "no metrics"

# Twelve do not fit on the PMU, so the group is given up and they take turns.
twelve=$(yes branches:u | head -n 12 | paste -sd,)
on "" alike weak "^[0-9]{6};;branches" -e "{${twelve}}:W"
twelve=$(seq 12 | sed 's|.*|cpu/event=0xc4,config1=&/u|' | paste -sd,)
on -a alike turns "^[0-9]{6,};;cpu.*;[0-9]{2}\.[0-9]{2};" -e "${twelve}"

# Six events on CPU 0 leave the eight counters of CPU 1 alone.
six=$(seq 6 | sed 's|.*|cpu/event=0x2e,umask=&/|' | paste -sd,)
start_session beside --bpf-counters -C 0 -e "${six}"
run_stat other -C 1 -e "${six}" visit-cpus 1:100
stop_session
[ "$(grep -c ',100\.00,' "${dir}/other")" = 6 ] || fail other "they had to take turns"

finish
