/* SPDX-License-Identifier: GPL-2.0 */
/* Read an event with bpf_perf_event_read_value(), with no need of libbpf or clang. */
#ifndef PERF_EVENTS_BPF_READER_H
#define PERF_EVENTS_BPF_READER_H

#include <stddef.h>
#include <linux/bpf.h>

#include "event.h"

struct bpf_reader {
	int events;	/* a perf event array with one slot */
	int result;	/* an array with one struct bpf_result */
	int program;
};

/* What the program's latest run found */
struct bpf_result {
	struct reading value;
	__s64 error;
	__u64 runs;
};

#define INSN(op, dst, src, offset, value) \
	{ .code = (op), .dst_reg = (dst), .src_reg = (src), .off = (offset), .imm = (value) }
#define INSN_SET(dst, value)	INSN(BPF_ALU64 | BPF_MOV | BPF_K, dst, 0, 0, value)
#define INSN_COPY(dst, src)	INSN(BPF_ALU64 | BPF_MOV | BPF_X, dst, src, 0, 0)
#define INSN_CALL(helper)	INSN(BPF_JMP | BPF_CALL, 0, 0, 0, helper)
#define INSN_EXIT		INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)
/* A load of a map, or of its first value, takes a second, empty instruction. */
#define INSN_MAP(dst, what, fd)	INSN(BPF_LD | BPF_DW | BPF_IMM, dst, what, 0, fd)
#define INSN_EMPTY		INSN(0, 0, 0, 0, 0)

/* A map with one element, and a command on that element */
int bpf_new_map(enum bpf_map_type type, size_t value_size);
int bpf_element(enum bpf_cmd command, int map, void *value);
int bpf_load(enum bpf_prog_type type, const struct bpf_insn *insns, size_t nr);
/* Run a BPF_PROG_TYPE_RAW_TRACEPOINT program, in this task and on this CPU. */
int bpf_run(int program);
/* Can the caller load and run a tracing program that calls no helper? */
bool have_bpf(void);

int bpf_reader_load(struct bpf_reader *reader, enum bpf_prog_type type);
/* Choose the event to read. */
int bpf_reader_set(struct bpf_reader *reader, int fd);
int bpf_reader_result(struct bpf_reader *reader, struct bpf_result *result);
/* Run the program now. The helper's error, if any, becomes errno. */
int bpf_reader_read(struct bpf_reader *reader, struct reading *r);

#endif /* PERF_EVENTS_BPF_READER_H */
