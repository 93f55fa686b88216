// SPDX-License-Identifier: GPL-2.0
/*
 * visit-cpus STEP...: retire known numbers of instructions in user mode on
 * chosen CPUs. The steps, in order, are:
 *
 *   CPU:MILLIONS   move to that CPU and retire so many there
 *   fork, thread   leave the rest to a child or a thread, and wait for it
 *   <FIFO, >FIFO   read or write a byte
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void visit(const char *step)
{
	cpu_set_t set;
	long rounds;
	int cpu;

	if (sscanf(step, "%d:%ld", &cpu, &rounds) != 2)
		errx(2, "bad step '%s'", step);

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "CPU %d", cpu);

	rounds *= 1000000 / 100;
	if (rounds > 0)
		asm volatile("1: .rept 98; nop; .endr; dec %0; jnz 1b" : "+r" (rounds));
}

static void meet(const char *step)
{
	int fd = open(step + 1, *step == '<' ? O_RDONLY : O_WRONLY);
	char byte = '\n';

	if (fd < 0 || (*step == '<' ? read(fd, &byte, 1) : write(fd, &byte, 1)) != 1)
		err(1, "%s", step);
	close(fd);
}

static void *run(void *steps)
{
	pthread_t thread;

	for (char **step = steps; *step; step++) {
		if (!strcmp(*step, "fork")) {
			if (!fork())
				continue;
			wait(NULL);
			break;
		}

		if (!strcmp(*step, "thread")) {
			if (pthread_create(&thread, NULL, run, step + 1))
				errx(1, "no thread");
			pthread_join(thread, NULL);
			break;
		}

		if (**step == '<' || **step == '>')
			meet(*step);
		else
			visit(*step);
	}

	return NULL;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: visit-cpus STEP...");

	run(argv + 1);
	return 0;
}
