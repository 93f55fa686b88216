// SPDX-License-Identifier: GPL-2.0
/*
 * steady MILLIONS: retire that many million instructions in user mode, at an
 * even pace. Built without a C library, it adds fewer than a hundred to them.
 */
#include <asm/unistd.h>

asm(".globl _start; _start: mov 16(%rsp), %rdi; call run");

void run(const char *millions)
{
	unsigned long rounds = 0;

	while (*millions)
		rounds = 10 * rounds + *millions++ - '0';
	rounds *= 1000000 / 100;

	asm volatile("1: .rept 98; nop; .endr; dec %0; jnz 1b" : "+r" (rounds));
	asm volatile("syscall" : : "a" (__NR_exit), "D" (0));
}
