# SPDX-License-Identifier: GPL-2.0
"""How each path's cost grows with the events, groups, children and cgroups around it."""

import json
import re
import shlex
from dataclasses import astuple, dataclass
from pathlib import Path

from harness import cache
from harness.checks.bench import measure
from harness.checks.bench.report import Figure, Growth
from harness.guest.initramfs import Initramfs
from harness.guest.machine import Guest
from harness.options import SCENARIOS
from harness.project import Project

PROGRAM = SCENARIOS / "bench/growth.c"
SIZES = (10, 100, 1000)
# At the largest size, as a share of stock
LIMIT = 1.10


@dataclass(frozen=True)
class Price:
    """What a guarantee may cost the events that ask for it, in place of LIMIT."""

    limit: float
    reason: str


@dataclass(frozen=True)
class Row:
    title: str
    arguments: str  # of PROGRAM, with N for the size
    price: Price | None = None
    must: float = LIMIT  # unless it has a price
    aim: float | None = None
    buys: str = ""  # what more MSR accesses or IPIs than stock's are for

    def command(self, size: int) -> str:
        return shlex.join(["growth", *re.sub(r"\bN\b", str(size), self.arguments).split()])


_PAGE_AT_STOP = Price(1.4, "A mapped software event has its page written when it leaves the "
                           "CPU too. Stock leaves the times of its arrival there.")
_PAGE_OF_SIBLING = Price(10, "Each mapped sibling of a group that does not fit has its page "
                             "written. Stock writes none unless the leader is mapped.")
_GATE = Price(1.6, "A swap looks up the cpu-migrations member of each group that is on the PMU, "
                   "in logarithmic time.")
_DEPARTURE = Price(1.4, "Each cpu-migrations event is asked whether its group was on when the "
                        "task is moved.")
_WITHDRAWAL = Price(1.25, "Each mapped counter that its task leaves behind loses cap_user_time.")
_WAITING_SAMPLE = Price(1.7, "The events sample the wakeups of their sleeping task. Stock takes "
                             "no such sample.")
_OWN_RECORD = Price(1.3, "Each sampler prepares its own record. Stock gives the first one's "
                         "to all.")
_HOLD = Price(8, "A throttle stops and starts each member of its own group.")
_PROMOTION = Price(1.7, "Each enabled sibling of a closed leader goes on the PMU. Stock leaves it "
                        "off. Other groups add nothing.")
_SURVIVAL = Price(1.3, "The events go back on the PMU when the CPU returns. On stock they are "
                       "dead by then.")
_FORGET = Price(3.5, "When the last cpu-migrations event goes, every task forgets its pending "
                     "migration, with interrupts on.")
_ANCESTORS = Price(1.5, "A CPU's first and last cgroup event start and stop the clock of each "
                        "ancestor. Stock leaves them wrong.")

_SELF_IPI = ("A throttle raises an irq_work, which holds the rest of the group if it could not "
             "be held at once, and writes the mapped pages.")
_RESTART = "The siblings that a closed leader leaves go on the PMU. Stock leaves them off."
_SNAPSHOT = "The PMU is told which counters a record is to hold. Stock takes no snapshots."
_KICK = "Before the tasks forget, every CPU is waited for that may be noting a migration."

# The model has 8 general counters.
_NO_ROOM = "8*misses:pinned 20*misses"

_SWITCHES = [
    Row("Switch, N software events", "switch N*dummy"),
    Row("Switch, N clocks", "switch N*clock"),
    Row("Switch, N pinned events", "switch N*dummy:pinned"),
    Row("Switch, N disabled events", "switch dummy N*dummy:off"),
    Row("Switch, N multiplexed counters", "switch N*misses"),
    Row("Switch, N siblings", "switch misses+N*dummy"),
    Row("Switch, N disabled siblings", "switch misses+N*dummy:off"),
    Row("Switch, N siblings of a precise sampler", "switch instructions:precise:group+N*dummy",
        buys=_SNAPSHOT),
    Row("Switch, N siblings that do not fit", f"switch {_NO_ROOM} misses+N*dummy"),
    Row("Switch, N groups that do not fit", "switch N*misses+misses+dummy"),
    Row("Switch, N groups with cpu-migrations", "switch N*misses+migrations"),
    Row("Switch, N mapped software events", "switch N*dummy:mapped", _PAGE_AT_STOP),
    Row("Switch, N mapped siblings that do not fit",
        f"switch {_NO_ROOM} misses+N*dummy:mapped", _PAGE_OF_SIBLING),
    Row("Switch, N mapped counters", "switch N*misses:mapped"),
    Row("Switch, N mapped counters bound to this CPU", "switch N*misses:here:mapped"),
    Row("Switch, N mapped counters bound to another CPU", "switch N*misses:away:mapped"),
    Row("Switch, one mapped among N bound to another CPU",
        "switch misses:away:mapped N*misses:away"),
    Row("Swap, N software events", "swap N*dummy:inherit"),
    Row("Swap, N siblings", "swap misses:inherit+N*dummy"),
    Row("Swap, a group with cpu-migrations among N",
        "swap N*dummy:inherit misses:inherit+migrations"),
    Row("Swap, N groups with cpu-migrations", "swap_rotated N*misses:inherit+migrations", _GATE),
    Row("Swap, N software groups with cpu-migrations", "swap N*dummy:inherit+migrations"),
    Row("Swap, cpu-migrations among N siblings", "swap misses:inherit+N*dummy+migrations"),
    Row("Swap, CPU-bound cpu-migrations among N", "swap N*dummy:inherit migrations:here:inherit"),
    Row("Swap, N inherit_stat counters", "swap_rotated N*misses:stat"),
    Row("Swap, N inherit_stat counters, every second disabled",
        "swap_rotated N*misses:stat:half_off"),
    Row("Swap, one inherit_stat counter among N", "swap N*misses:inherit misses:stat"),
    Row("Swap, N inherit_stat siblings", "swap misses:stat+N*dummy:stat"),
    Row("Swap with the parent, N inherit_stat counters", "swap_with_parent N*misses:stat"),
]

_WAITING = [
    Row("Migration, N software events", "migrate N*dummy migrations"),
    Row("Migration, N disabled events", "migrate N*dummy:off migrations"),
    Row("Migration, N multiplexed counters", "migrate N*misses migrations"),
    Row("Migration, N siblings that do not fit",
        f"migrate {_NO_ROOM} misses+N*dummy migrations"),
    Row("Migration, counted by N events", "migrate N*migrations"),
    Row("Migration, counted by N CPU-bound events", "migrate N*migrations:here"),
    Row("Migration, N groups with cpu-migrations", "migrate N*misses+migrations", _DEPARTURE),
    Row("Migration, N mapped counters bound to one of its CPUs",
        "migrate N*misses:here:mapped", _WITHDRAWAL),
    Row("Migration, N mapped counters bound to another CPU", "migrate N*misses:away:mapped"),
    Row("Wakeup, N unrelated events", "swap N*dummy:here:inherit waking:wide"),
    Row("Wakeup, N unrelated siblings", "swap misses:here:inherit+N*dummy waking:wide"),
    Row("Wakeup, N other tracepoints", "swap N*syscall:here:inherit waking:wide"),
    Row("Wakeup, N tracepoints bound to another CPU", "swap N*waking:away:inherit waking:wide"),
    Row("Wakeup, counted by one among N", "swap N*dummy:here:inherit waking:here:inherit"),
    Row("Wakeup, counted by N events", "swap N*waking:here:inherit"),
    Row("Wakeup, sampled by N events", "swap N*waking:here:inherit:sample:mapped", _WAITING_SAMPLE),
]

_HITS = [
    Row("Fault, counted by N events", "fault N*faults"),
    Row("Fault, sampled by N events", "fault N*faults:sample:mapped", _OWN_RECORD),
    Row("Fault, sampled with N siblings", "fault faults:sample:group:mapped+N*dummy"),
    Row("Tracepoint, counted by N events", "syscall N*syscall"),
    Row("Tracepoint, sampled by N events", "syscall N*syscall:sample:mapped"),
    Row("Tick, N software events", "tick N*dummy"),
    Row("Tick, N frequency events", "tick N*faults:freq"),
    Row("Tick, a software frequency event among N", "tick N*dummy faults:freq"),
    Row("Tick, a hardware frequency event among N", "tick N*dummy misses:freq"),
    Row("Tick, a frequency event with N siblings", "tick misses:freq+N*dummy"),
    Row("Tick, a throttled event among N", "tick N*dummy clock:throttled", buys=_SELF_IPI),
    Row("Tick, a throttled event beside N siblings", "tick dummy+N*dummy clock:throttled",
        buys=_SELF_IPI),
    Row("Tick, a throttled event with N siblings", "tick clock:throttled+N*dummy", _HOLD,
        buys=_SELF_IPI),
    Row("Rotation, N counters", "tick N*misses", must=1, aim=0.5),
    Row("Rotation, N mapped counters", "tick N*misses:mapped", must=1),
    Row("Rotation, N groups", "tick N*misses+misses+dummy", must=1),
]

_CALLS = [
    Row("Read, N siblings", "read misses:group:this+N*dummy"),
    Row("Read, N children", "read misses:inherit:this N*child"),
    Row("Read, a group with N children", "read misses:inherit:group:this+dummy N*child"),
    Row("Disable and enable, one among N", "toggle N*dummy dummy:this"),
    Row("Disable and enable, a counter among N", "toggle N*misses misses:this"),
    Row("Disable and enable, a leader of N", "toggle misses:this+N*dummy"),
    Row("Disable and enable, one of N siblings", "toggle misses+N*dummy:this"),
    Row("Disable and enable, a sibling of another PMU among N",
        "toggle N*dummy dummy+clock:this"),
    Row("Disable and enable, a leader of N that do not fit",
        f"toggle {_NO_ROOM} misses:this+N*dummy"),
    Row("Disable and enable, N children", "toggle misses:inherit:this N*child"),
    Row("Reset, N siblings", "reset misses:this+N*dummy"),
    Row("Reset, N children", "reset misses:inherit:this N*child"),
    Row("Period, N siblings", "period misses:sample:this+N*dummy"),
    Row("Refresh, a precise sampler with N siblings",
        "refresh instructions:precise:group:this+N*dummy"),
    Row("O_ASYNC, N children", "async misses:sample:inherit:this N*child"),
    Row("mmap, one among N", "mmap N*misses:away misses:away:this"),
    Row("Open, one among N", "open N*dummy -- dummy"),
    Row("Open, a disabled one among N", "open N*dummy -- dummy:off"),
    Row("Open, one more of N siblings", "open misses+N*dummy -- +dummy"),
    Row("Open, a sibling of another PMU among N", "open N*dummy -- +clock"),
    Row("Open, a counter that moves N siblings", "open dummy -- dummy+N*dummy +misses"),
    Row("Close, one among N", "close N*dummy -- dummy:this"),
    Row("Close, one of N siblings", "close misses+N*dummy -- +dummy:this"),
    Row("Close, a leader of N", "close dummy -- dummy:this+N*dummy"),
    Row("Close, a disabled leader of N", "close dummy -- dummy:off:this+N*dummy", _PROMOTION),
    Row("Close, a disabled leader among N events",
        "close N*dummy -- dummy:off:this+dummy", _PROMOTION),
    Row("Close, N children", "close dummy:wide -- dummy:inherit:this N*child"),
    Row("Close, the last cpu-migrations with N tasks",
        "close dummy N*child -- migrations:this", _FORGET, buys=_KICK),
    Row("Fork, N events", "fork N*dummy:inherit"),
    Row("Fork, N siblings", "fork misses:inherit+N*dummy"),
    Row("Exit, N events", "exit N*dummy:inherit"),
    Row("Exit, N siblings", "exit misses:inherit+N*dummy"),
    Row("Exit, N inherit_stat events", "exit N*dummy:stat"),
    Row("Exec, N events to enable", "exec N*dummy:inherit:enable_on_exec"),
    Row("Exec, N events to remove", "exec N*dummy:inherit:remove_on_exec"),
    Row("Exec, N disabled groups to remove",
        "exec N*dummy:inherit:off:remove_on_exec+dummy:remove_on_exec"),
]

_CPU_WIDE = [
    Row("Switch, a pinned event and N CPU-wide siblings", "switch dummy:pinned dummy:wide+N*dummy"),
    Row("Rotation, N CPU-wide counters", "tick N*misses:wide", must=1, aim=0.5),
    Row("Close, leader first, among N disabled CPU-wide groups",
        "close N*misses:wide:off+misses -- misses:wide:off:this+misses", _PROMOTION, buys=_RESTART),
    Row("Close, sibling first, among N disabled CPU-wide groups",
        "close N*misses:wide:off+misses -- misses:wide:off+misses:this"),
    Row("Cgroup switch, N cgroups", "switch N*misses:cgroup", must=1, aim=0.5),
    Row("Cgroup switch, N events of one cgroup", "switch dummy:cgroup N*dummy:same_cgroup"),
    Row("Cgroup switch, N levels", "switch N*nest misses:cgroup"),
    Row("Cgroup read, N levels", "read N*nest misses:cgroup:this"),
    Row("Cgroup disable and enable, N cgroups", "toggle N*misses:cgroup:this"),
    Row("Cgroup disable and enable, N levels", "toggle N*nest misses:cgroup:this", _ANCESTORS),
    # Late, since a CPU's context remembers until the reboot that it has had a mapped event
    Row("Rotation, N CPU-wide counters and a mapped one", "tick N*misses:wide misses:wide:mapped",
        must=1),
    # Last, since after a hotplug the scheduler's tick can send IPIs to idle CPUs
    Row("Hotplug, N disabled events", "hotplug -- N*dummy:wide:off"),
    Row("Hotplug, N events", "hotplug -- N*dummy:wide", _SURVIVAL),
    Row("Hotplug, N siblings", "hotplug -- dummy:wide+N*dummy"),
]

ROWS = [*_SWITCHES, *_WAITING, *_HITS, *_CALLS, *_CPU_WIDE]


def _guest(project: Project) -> Guest:
    """It has no perf, so that only a kernel needs building."""
    options = project.options
    root = Initramfs()
    root.add_file("files/growth", project.compiled(PROGRAM))
    return Guest(options.arch, project.machine(options.pmu), project.kernel, root,
                 measure.CPUS, f"{measure.APPEND} {options.append}", measure.INSTRUCTION_CLOCK)


def _measure(project: Project, commands: list[str]) -> dict[str, Figure]:
    return measure.measure(_guest(project), f"{project.options.kernel}, growth", commands,
                           project.options.timeout or 1800)


def _measure_once(project: Project, commands: list[str]) -> dict[str, Figure]:
    """For a kernel that seldom changes: nothing of the host's is in the figures."""
    def fill(into: Path) -> None:
        figures = _measure(project, commands)
        (into / "figures").write_text(json.dumps([astuple(figures[each]) for each in commands]))

    guest = _guest(project)
    key = cache.key(guest.kernel, project.compiled(PROGRAM), guest.append,
                    *guest.machine, *guest.extra, *commands)
    saved = json.loads((cache.artifact("growth", key, fill) / "figures").read_text())
    return {command: Figure(*figure) for command, figure in zip(commands, saved)}


def judge(row: Row, stock: dict[str, Figure], patched: dict[str, Figure]) -> Growth:
    figures = {size: (stock[row.command(size)], patched[row.command(size)]) for size in SIZES}
    price = row.price or Price(row.must, "")
    theirs, ours = figures[SIZES[-1]]
    return Growth(row.title, figures, price.limit, row.aim, price.reason,
                  row.buys if ours.needs_more_than(theirs) else "")


def run(stock: Project, patched: Project, rows: list[Row]) -> list[Growth]:
    commands = [row.command(size) for row in rows for size in SIZES]
    theirs, ours = _measure_once(stock, commands), _measure(patched, commands)
    return [judge(row, theirs, ours) for row in rows]
