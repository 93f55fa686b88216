// SPDX-License-Identifier: GPL-2.0
#include "hotplug.h"

cpu_set_t found_online, found_offline;

void cpus_supervise(void)
{
	char path[128];

	for (int cpu = 1; cpu < CPU_SETSIZE; cpu++) {
		snprintf(path, sizeof(path), CPU_SYSFS "/cpu%d/online", cpu);
		if (!access(path, W_OK))
			CPU_SET(cpu, read_number("%s", path) ? &found_online : &found_offline);
	}
	supervise(cpus_restore);
}

int cpus_restore(void)
{
	int ret = settings_restore();

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		bool online = CPU_ISSET(cpu, &found_online);

		if (!online && !CPU_ISSET(cpu, &found_offline))
			continue;
		cpu_write(cpu, "hotplug/fail", -1);
		if (cpu_write(cpu, "online", online)) {
			ksft_print_msg("cannot restore CPU %d: %s\n", cpu, strerror(errno));
			ret = -1;
		}
	}
	return ret;
}

int cpu_write(int cpu, const char *file, int value)
{
	char path[128];

	snprintf(path, sizeof(path), CPU_SYSFS "/cpu%d/%s", cpu, file);
	return write_file(path, "%d", value);
}

int cpu_up(int cpu)
{
	return cpu_write(cpu, "online", 1);
}

int cpu_down(int cpu)
{
	return cpu_write(cpu, "online", 0);
}

int cpu_cycle(int cpu)
{
	return cpu_down(cpu) ?: cpu_up(cpu);
}

int hotplug_state(const char *name)
{
	FILE *file = fopen(CPU_SYSFS "/hotplug/states", "r");
	int number, found = -1;
	char state[128];

	while (file && fscanf(file, "%d: %127[^\n]", &number, state) == 2) {
		if (!strcmp(state, name))
			found = number;
	}
	if (file)
		fclose(file);
	return found;
}
