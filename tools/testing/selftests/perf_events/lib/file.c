// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>

#include "file.h"

long read_number(const char *format, ...)
{
	char path[256];
	long number;
	va_list args;
	FILE *file;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	file = fopen(path, "r");
	if (!file)
		return -1;
	if (fscanf(file, "%ld", &number) != 1)
		number = -1;
	fclose(file);
	return number;
}

int write_file(const char *path, const char *format, ...)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	int written, error;
	va_list args;

	if (fd < 0)
		return -1;
	va_start(args, format);
	written = vdprintf(fd, format, args);
	va_end(args);
	error = errno;
	close(fd);
	errno = error;
	return written < 0 ? -1 : 0;
}

bool cpu_list_has(const char *path, int cpu)
{
	FILE *file = fopen(path, "r");
	bool found = false;
	int first, last;

	if (!file)
		return false;
	while (!found && fscanf(file, "%d", &first) == 1) {
		if (fscanf(file, "-%d", &last) != 1)
			last = first;
		found = first <= cpu && cpu <= last;
		fgetc(file);
	}
	fclose(file);
	return found;
}
