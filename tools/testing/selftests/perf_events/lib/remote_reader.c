// SPDX-License-Identifier: GPL-2.0
#include "remote_reader.h"

static void *remote_main(void *arg)
{
	struct remote *remote = arg;

	while (!sem_wait(&remote->request)) {
		remote->status = remote->read(remote->fd, &remote->reading) ? errno : 0;
		__atomic_store_n(&remote->done, true, __ATOMIC_RELEASE);
	}
	return NULL;
}

int remote_start(struct remote *remote, int cpu)
{
	pthread_attr_t attr;
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sem_init(&remote->request, 0, 0);
	pthread_attr_init(&attr);
	pthread_attr_setaffinity_np(&attr, sizeof(set), &set);
	errno = pthread_create(&remote->thread, &attr, remote_main, remote);
	return errno ? -1 : 0;
}

int remote_read(struct remote *remote, int (*read)(int fd, struct reading *r), int fd,
		struct reading *r)
{
	remote->read = read;
	remote->fd = fd;
	remote->done = false;
	sem_post(&remote->request);
	while (!__atomic_load_n(&remote->done, __ATOMIC_ACQUIRE)) {
#if defined(__x86_64__)
		asm volatile("pause");
#elif defined(__aarch64__)
		asm volatile("yield");
#endif
	}
	*r = remote->reading;
	errno = remote->status;
	return remote->status ? -1 : 0;
}
