#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A shared counter follows a job's children, and many runs need only one counter between them.
set -eu

cat > job << 'END'
seq 2001 2016 | xargs -P 4 -n 1 sh -c 'seq $0 | sort -r | gzip | md5sum' > /dev/null
END

echo "=== bperf: a parallel job, by an ordinary counter and by a shared one (:b)"
echo "\$ cat job"
cat job
events=instructions:u,instructions:ub,task:task_rename,task:task_rename:b
echo "\$ perf stat -e $events sh job"
if ! perf stat -e $events sh job > out 2>&1; then
	tail -n 2 out
	echo "A stock 6.12.122 cannot load bperf at all."
	exit
fi
grep -e instructions -e task_rename out
echo

echo "=== Three runs at once, each around the next, on one counter"
stat="perf stat -v --bpf-counters -e instructions:u"
echo "\$ $stat $stat $stat sh job" | fold -s
# shellcheck disable=SC2086
$stat $stat $stat sh job 2>&1 | grep -e '^bperf:' -e '^ *[0-9]* *instructions:u'
