#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# libperf's example keeps a group alive for perf, and joins one of perf's.

# shellcheck source=tools/perf/tests/shell/lib/stat_bpf.sh
. /perf-tests/lib/stat_bpf.sh

session_of=(--bpf-counters -C 1 -e '{cycles,branches}:H')

start_agent() {
	coproc sharing 1
	read -r -u "${COPROC[0]}" said
	[ "${said}" = "$1" ] || { echo "Failed: the agent has '${said}', not '$1'"; failed=1; }
}

branches() {
	echo >&"${COPROC[1]}"
	read -r -u "${COPROC[0]}" _ _ count _
	echo "${count}"
}

stop_agent() {
	local input=${COPROC[1]}

	exec {input}>&-
	wait "${COPROC_PID}" || failed=1
}

# bracketed NAME: the agent's readings enclose a session's count.
bracketed() {
	local first last got

	branches > "${dir}/first"
	run_stat "$1" "${session_of[@]}" visit-cpus 1:20
	branches > "${dir}/last"
	read -r first < "${dir}/first"
	read -r last < "${dir}/last"
	read -r _ got <<< "$(counts "$1")"
	logged "$1" "branches.* joins a counter$"
	((got > 200000 && last - first >= got)) || fail "$1" "the agent read ${first} and ${last}"
}

start_agent opened
bracketed first-session
bracketed second-session
# A session that does not start would be waited for.
[ "${failed}" = 0 ] || finish
stop_agent

# It reads on when the session that opened the group has ended.
start_session opener "${session_of[@]}"
start_agent joined
stop_session
bracketed heir
stop_agent

finish
