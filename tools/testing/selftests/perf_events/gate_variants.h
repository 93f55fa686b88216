/* SPDX-License-Identifier: GPL-2.0 */
/* Each kind of leader in each state. Include this once, after FIXTURE(gated). */

FIXTURE_VARIANT(gated) {
	enum leader leader;
	enum gate gate;
};

FIXTURE_VARIANT_ADD(gated, software_on) {
	.leader = LEADER_DUMMY,
	.gate = GATE_ON,
};

FIXTURE_VARIANT_ADD(gated, software_disabled) {
	.leader = LEADER_DUMMY,
	.gate = GATE_DISABLED,
};

FIXTURE_VARIANT_ADD(gated, cpu_clock_throttled) {
	.leader = LEADER_CPU_CLOCK,
	.gate = GATE_THROTTLED,
};

FIXTURE_VARIANT_ADD(gated, task_clock_throttled) {
	.leader = LEADER_TASK_CLOCK,
	.gate = GATE_THROTTLED,
};

FIXTURE_VARIANT_ADD(gated, hardware_on) {
	.leader = LEADER_CYCLES,
	.gate = GATE_ON,
};

FIXTURE_VARIANT_ADD(gated, hardware_disabled) {
	.leader = LEADER_CYCLES,
	.gate = GATE_DISABLED,
};

FIXTURE_VARIANT_ADD(gated, hardware_no_room) {
	.leader = LEADER_CYCLES,
	.gate = GATE_NO_ROOM,
};

FIXTURE_VARIANT_ADD(gated, hardware_error) {
	.leader = LEADER_CYCLES,
	.gate = GATE_ERROR,
};

FIXTURE_VARIANT_ADD(gated, hardware_rotated) {
	.leader = LEADER_CYCLES,
	.gate = GATE_ROTATED,
};

FIXTURE_VARIANT_ADD(gated, hardware_throttled) {
	.leader = LEADER_CYCLES,
	.gate = GATE_THROTTLED,
};
