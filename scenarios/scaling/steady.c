// SPDX-License-Identifier: GPL-2.0
/*
 * steady MILLIONS: retire that many million instructions in user mode, at an
 * even pace. The C library's start adds some thousands to them.
 */
#include <err.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	long rounds = argc == 2 ? atol(argv[1]) * (1000000 / 100) : 0;

	if (rounds <= 0)
		errx(2, "usage: steady MILLIONS");

	asm volatile("1: .rept 98; nop; .endr; dec %0; jnz 1b" : "+r" (rounds));
	return 0;
}
