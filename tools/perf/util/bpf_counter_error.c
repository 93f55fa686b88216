// SPDX-License-Identifier: GPL-2.0
/*
 * Say why bperf cannot run, in place of libbpf's account of what it tried.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "bpf_counter.h"
#include "debug.h"

/* The kernel's own code, which bpf(2) lets out. */
#define KERNEL_ENOTSUPP 524

static bool kernel_has_btf(void)
{
	char path[PATH_MAX];

	scnprintf(path, sizeof(path), "%s/kernel/btf/vmlinux", sysfs__mountpoint());
	return !access(path, R_OK);
}

static bool kernel_lacks_helper(enum bpf_func_id helper)
{
	return libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, helper, NULL) == 0;
}

static const char *find_cause(int err)
{
	/* The verifier says EACCES too, so try a program that it cannot object to. */
	int loads = libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL);

	if (err == -EPERM || (loads <= 0 && errno == EPERM))
		return "no permission to use BPF. It takes root, or CAP_SYS_ADMIN";
	if (loads <= 0)
		return "the kernel has no BPF tracing programs (CONFIG_BPF_EVENTS)";

	if (!kernel_has_btf())
		return "the kernel has no BTF (CONFIG_DEBUG_INFO_BTF)";
	if (kernel_lacks_helper(BPF_FUNC_perf_event_read_value))
		return "the kernel lacks the BPF helper bpf_perf_event_read_value()";
	if (kernel_lacks_helper(BPF_FUNC_task_storage_get))
		return "the kernel lacks the BPF helper bpf_task_storage_get()";
	if (err == -KERNEL_ENOTSUPP)
		return "the kernel has no BPF_PROG_TEST_RUN (CONFIG_NET)";

	return NULL;
}

/* Report that the attempt to do @what has failed with @err, and return @err. */
int bperf_error(int err, const char *what)
{
	const char *cause = find_cause(err);
	char buf[STRERR_BUFSIZE];

	if (cause)
		pr_err("Cannot count with BPF: %s.\n", cause);
	else
		pr_err("Cannot count with BPF: failed to %s: %s.%s\n", what,
		       str_error_r(-err, buf, sizeof(buf)), verbose > 0 ? "" : " -v may say more.");

	return err;
}

/* Load a skeleton. The verifier's log is shown only under -v. */
int bperf_load_skeleton(struct bpf_object_skeleton *skeleton)
{
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	int err;

	if (verbose > 0)
		libbpf_set_print(print);

	set_max_rlimit();
	err = bpf_object__load_skeleton(skeleton);
	libbpf_set_print(print);

	return err ? bperf_error(err, "load the programs") : 0;
}
