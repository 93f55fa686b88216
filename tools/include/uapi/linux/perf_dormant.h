/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * Events that outlive their CPU: see Documentation/userspace-api/perf/dormant-events.rst.
 * This file also works beside a <linux/perf_event.h> that does not know them.
 */
#ifndef _UAPI_LINUX_PERF_DORMANT_H
#define _UAPI_LINUX_PERF_DORMANT_H

#include <asm/byteorder.h>
#include <linux/const.h>
#include <linux/ioctl.h>
#include <linux/perf_event.h>
#include <linux/types.h>

/* The attr's bits, as masks of the 64-bit word that follows read_format */
#ifdef __BIG_ENDIAN_BITFIELD
#define PERF_ATTR_FLAG_DORMANT		_BITULL(0)
#define PERF_ATTR_FLAG_DORMANT_RECORDS	_BITULL(1)
#else
#define PERF_ATTR_FLAG_DORMANT		_BITULL(63)
#define PERF_ATTR_FLAG_DORMANT_RECORDS	_BITULL(62)
#endif

/* In any flags below: the event is dormant now. */
#define PERF_DORMANT_PARKED		_BITUL(0)
/* In a status: the event cannot be dormant, and will die with its CPU, core or package. */
#define PERF_DORMANT_MORTAL		_BITUL(1)
/* In a status: the event has lost its CPU, or its last task, and will never count again. */
#define PERF_DORMANT_DEAD		_BITUL(2)

/**
 * struct perf_dormant_status - the argument of PERF_EVENT_IOC_DORMANT_STATUS
 * @size: the caller sets the size of its structure, and gets back how much of
 *        it the kernel knows. The rest is zeroed.
 * @flags: of the PERF_DORMANT_* flags, none if the event is awake and outlives any CPU
 * @wakes: how often the event has woken since it was opened
 * @dormant_ns: for how long it has been dormant, by CLOCK_BOOTTIME
 */
struct perf_dormant_status {
	__u32	size;
	__u32	flags;
	__u64	wakes;
	__u64	dormant_ns;
};

#define PERF_DORMANT_STATUS_SIZE_VER0	24

/* The number holds no size, so that it stays as the structure grows. */
#define PERF_EVENT_IOC_DORMANT_STATUS	_IO('$', 0x7f)

#define PERF_RECORD_DORMANT		63

/**
 * struct perf_record_dormant - an event with attr.dormant_records parks or wakes
 * @header: its type is PERF_RECORD_DORMANT
 * @id: as PERF_EVENT_IOC_ID gives it
 * @cpu: the event's CPU
 * @flags: PERF_DORMANT_PARKED at a park, 0 at a wake
 *
 * With attr.sample_id_all, a struct sample_id follows.
 */
struct perf_record_dormant {
	struct perf_event_header header;
	__u64	id;
	__u32	cpu;
	__u32	flags;
};

#endif /* _UAPI_LINUX_PERF_DORMANT_H */
