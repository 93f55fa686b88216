/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_USERNS_H
#define __PERF_USERNS_H

#include <stdbool.h>
#include <sys/stat.h>

#define INITIAL_USERNS_INODE	0xeffffffdU

/* Without the link, the kernel has no other user namespace. */
static inline bool userns__is_initial(void)
{
	struct stat st;

	return stat("/proc/self/ns/user", &st) || st.st_ino == INITIAL_USERNS_INODE;
}

#endif /* __PERF_USERNS_H */
