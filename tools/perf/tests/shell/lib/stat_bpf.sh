#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# For the tests of perf stat --bpf-counters that expect exact counts.
# shellcheck disable=SC2034

# The workload fires this 10000 times, and every exec once.
event=task:task_rename
renames=(perf test -w renames)
# The workload's alone
renamed=(-e "${event}" --filter 'newcomm == "renamed"')

# The messages are compared.
export LC_ALL=C

failed=0
top=
dir=$(mktemp -d /tmp/__perf_test.bperf.XXXXXX)
mkfifo "${dir}"/{gate,said,control,ack}
exec 5<> "${dir}/control" 6<> "${dir}/ack"

cleanup() {
	jobs -p > "${dir}/jobs"
	xargs kill -KILL < "${dir}/jobs" 2> /dev/null
	wait 2> /dev/null
	[ -z "${top}" ] || find "${cgroups}/${top}" -depth -type d -exec rmdir {} +
	rm -rf "${dir}"
}
trap cleanup EXIT
trap 'exit 1' TERM INT

skip() {
	echo "Skipping: $*"
	exit 2
}

# The run called NAME has its counts in ${dir}/NAME, and its messages in ${dir}/NAME.log.
fail() {
	echo "Failed: $1: $2"
	tail -n 40 "${dir}/$1.log" "${dir}/$1"
	failed=1
}

finish() {
	[ "${failed}" = 1 ] || echo "Success"
	exit "${failed}"
}

# run_stat NAME ARGUMENTS...
run_stat() {
	local name=$1

	shift
	perf stat -v -x, -o "${dir}/${name}" "$@" 2> "${dir}/${name}.log"
}

# counts NAME: the first column, on one line
counts() {
	awk -F, 'NF > 4 { printf "%s%s", space, $1; space = " " }' < "${dir}/$1"
}

# logged NAME PATTERN
logged() {
	grep -Eq "$2" "${dir}/$1.log" || fail "$1" "no message like '$2'"
}

# expect NAME COUNTS: and it was BPF that counted, and it did not complain.
expect() {
	[ "$(counts "$1")" = "$2" ] || fail "$1" "counted '$(counts "$1")', not '$2'"
	logged "$1" '^bperf: .* (opens|joins) a counter'
	! grep -q '^Warning: ' "${dir}/$1.log" || fail "$1" "a warning"
}

# start_gated SHAPE: start the workload as ${pid}, and wait until it is at its gate.
start_gated() {
	RENAMES_GATE=${dir}/gate "${renames[@]}" "$@" > "${dir}/said" &
	pid=$!
	exec 7< "${dir}/said"
	read -r -u 7
}

# A command that opens the gate and waits for the end of the workload
release=(sh -c "echo > ${dir}/gate; cat <&7")

# send COMMAND, to the session that has --control fd:5,6
send() {
	echo "$1" >&5
	read -r -t 300 -u 6 || exit 1
}

# start_session NAME ARGUMENTS...: leave it counting, as ${session}
start_session() {
	local name=$1

	shift
	perf stat -v -x, -o "${dir}/${name}" -D -1 --control fd:5,6 "$@" 2> "${dir}/${name}.log" &
	session=$!
	send enable
}

stop_session() {
	kill -INT "${session}"
	wait "${session}"
}

need_bperf() {
	"${renames[@]}" self 1 || skip "this perf lacks the workload"
	run_stat probe --bpf-counters -e "$1" true || skip "$(tail -n 1 "${dir}/probe.log")"
	case $(counts probe) in
	[0-9]*) ;;
	*) skip "$1 is not counted" ;;
	esac
}

# need_cgroups NAME...: make them below a cgroup ${top} of the test's own.
need_cgroups() {
	cgroups=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts)
	[ -n "${cgroups}" ] || skip "no cgroup2"
	mkdir "${cgroups}/${dir##*.}" || skip "cannot make a cgroup"
	top=${dir##*.}
	perf stat -a -e cs -G "${top}" true 2> /dev/null || skip "perf cannot count this cgroup"
	(cd "${cgroups}/${top}" && mkdir "$@") || exit 1

	# inside CGROUP COMMAND...
	cat > "${dir}/inside" <<- END
		echo 0 > "${cgroups}/${top}/\$1/cgroup.procs"
		shift
		exec "\$@"
	END
	inside=(sh "${dir}/inside")
}

# Blank out what no two runs share. Counts are below 10000, and times in ns are not.
mask() {
	sed -E -e '/^# started on|^Performance counter stats|^$/d' \
	    -e "s/^ *Performance counter stats for .*/header/" \
	    -e "s/(perf|renamed)-[0-9]+/thread/" \
	    -e 's/(^|[^0-9.])100\.00/\1all/g' \
	    -e 's/("counter-value" : "[0-9]+)\.0+"/\1"/' \
	    -e 's/[-+]?[0-9]+\.[0-9]+/F/g' \
	    -e 's/[0-9]{5,}/N/g' \
	    -e 's,[KMG]/sec,/sec,g' \
	    -e 's/#+/#/g' -e 's/ +/ /g' -e 's/^ //' -e 's/ $//' "${dir}/$1"
}

# run_both NAME ARGUMENTS...: as NAME.plain and as NAME. ${before} is run first each time,
# and PID in an argument stands for the ${pid} that it sets.
run_both() {
	local name=$1 status=()

	shift
	${before:-}
	perf stat -v -o "${dir}/${name}.plain" "${@//PID/${pid}}" 2> /dev/null
	status+=($?)
	${before:-}
	perf stat -v -o "${dir}/${name}" --bpf-counters "${@//PID/${pid}}" 2> "${dir}/${name}.log"
	status+=($?)

	[ "${status[0]}" = "${status[1]}" ] || fail "${name}" "the exit codes are ${status[*]}"
	logged "${name}" '^bperf: .* (opens|joins) a counter'
	! grep -q '^Warning: ' "${dir}/${name}.log" || fail "${name}" "a warning"
}

# same NAME PATTERN ARGUMENTS...: both print the same, and a line of that matches PATTERN.
same() {
	local name=$1 pattern=$2

	shift 2
	run_both "${name}" "$@"
	mask "${name}.plain" | sort > "${dir}/left"
	mask "${name}" | sort > "${dir}/right"
	diff "${dir}/left" "${dir}/right" || fail "${name}" "it differs from ordinary counters"
	grep -Eq -- "${pattern}" "${dir}/right" || fail "${name}" "no line like '${pattern}'"
}
