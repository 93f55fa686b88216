// SPDX-License-Identifier: GPL-2.0
#include "bpf_reader.h"

static int sys_bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	return syscall(__NR_bpf, command, attr, sizeof(*attr));
}

int bpf_new_map(enum bpf_map_type type, size_t value_size)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = type;
	attr.key_size = sizeof(__u32);
	attr.value_size = value_size;
	attr.max_entries = 1;
	return sys_bpf(BPF_MAP_CREATE, &attr);
}

int bpf_element(enum bpf_cmd command, int map, void *value)
{
	union bpf_attr attr;
	__u32 key = 0;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = map;
	attr.key = (unsigned long)&key;
	attr.value = (unsigned long)value;
	return sys_bpf(command, &attr);
}

int bpf_load(enum bpf_prog_type type, const struct bpf_insn *insns, size_t nr)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = type;
	attr.insns = (unsigned long)insns;
	attr.insn_cnt = nr;
	attr.license = (unsigned long)"GPL";
	return sys_bpf(BPF_PROG_LOAD, &attr);
}

int bpf_run(int program)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.test.prog_fd = program;
	return sys_bpf(BPF_PROG_TEST_RUN, &attr);
}

bool have_bpf(void)
{
	const struct bpf_insn insns[] = { INSN_SET(BPF_REG_0, 0), INSN_EXIT };
	int program = bpf_load(BPF_PROG_TYPE_RAW_TRACEPOINT, insns, ARRAY_SIZE(insns));
	bool works = program >= 0 && !bpf_run(program);

	if (program >= 0)
		close(program);
	return works;
}

int bpf_reader_load(struct bpf_reader *reader, enum bpf_prog_type type)
{
	int events = bpf_new_map(BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(int));
	int result = bpf_new_map(BPF_MAP_TYPE_ARRAY, sizeof(struct bpf_result));
	const struct bpf_insn insns[] = {
		INSN_MAP(BPF_REG_6, BPF_PSEUDO_MAP_VALUE, result), INSN_EMPTY,
		/* error = bpf_perf_event_read_value(events, 0, &value, sizeof(value)) */
		INSN_MAP(BPF_REG_1, BPF_PSEUDO_MAP_FD, events), INSN_EMPTY,
		INSN_SET(BPF_REG_2, 0),
		INSN_COPY(BPF_REG_3, BPF_REG_6),
		INSN_SET(BPF_REG_4, sizeof(struct reading)),
		INSN_CALL(BPF_FUNC_perf_event_read_value),
		INSN(BPF_STX | BPF_MEM | BPF_DW, BPF_REG_6, BPF_REG_0,
		     offsetof(struct bpf_result, error), 0),
		/* runs++ */
		INSN_SET(BPF_REG_0, 1),
		INSN(BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_6, BPF_REG_0,
		     offsetof(struct bpf_result, runs), BPF_ADD),
		INSN_SET(BPF_REG_0, 0),
		INSN_EXIT,
	};

	if (events < 0 || result < 0)
		return -1;
	reader->events = events;
	reader->result = result;
	reader->program = bpf_load(type, insns, ARRAY_SIZE(insns));
	return reader->program < 0 ? -1 : 0;
}

int bpf_reader_set(struct bpf_reader *reader, int fd)
{
	return bpf_element(BPF_MAP_UPDATE_ELEM, reader->events, &fd);
}

int bpf_reader_result(struct bpf_reader *reader, struct bpf_result *result)
{
	return bpf_element(BPF_MAP_LOOKUP_ELEM, reader->result, result);
}

int bpf_reader_read(struct bpf_reader *reader, struct reading *r)
{
	struct bpf_result result;

	if (bpf_run(reader->program) || bpf_reader_result(reader, &result))
		return -1;
	*r = result.value;
	errno = -result.error;
	return result.error ? -1 : 0;
}
