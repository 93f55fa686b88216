# SPDX-License-Identifier: GPL-2.0
"""Play the same seeded scenes on the stock kernel and on ours, and fail where ours is worse."""

import re
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from harness.checks.stress import tester
from harness.project import Project
from harness.steps import say

KINDS = ("samplers", "idle", "regroup", "storm", "crowd")
# How many times scene_test's own size the run is at SIZE=100
TIMES = 5
# Our longest stretch with interrupts off may be so many times stock's.
STRETCH = 1.5
# A guest has hung if it takes a minute more than so many times what stock's took.
PATIENCE = 5
LINE = re.compile(r"^# (\w+\.\d+) (?:(begins|ends|stops|hangs)|(\S+) (\w+))(?:: (.*))?$",
                  re.MULTILINE)


@dataclass
class Scene:
    description: str
    ending: str = "hangs"
    grades: dict[str, str] = field(default_factory=dict)  # exact, declared or wrong
    details: dict[str, str] = field(default_factory=dict)
    stretches: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Play:
    scenes: dict[str, Scene]
    problem: str = ""  # with the guest, or with the program as a whole
    seconds: int = 0

    def __str__(self) -> str:
        grades = Counter(grade for scene in self.scenes.values() for grade in scene.grades.values())
        ended = sum(scene.ending == "ends" for scene in self.scenes.values())
        return (f"{ended} of {len(self.scenes)} scenes end; {grades['exact']} exact, "
                f"{grades['declared']} declared, {grades['wrong']} wrong"
                + (f"; {self.problem.splitlines()[0]}" if self.problem else ""))


def parse(text: str) -> dict[str, Scene]:
    scenes: dict[str, Scene] = {}
    for name, stage, subject, grade, detail in LINE.findall(text):
        scene = scenes.setdefault(name, Scene(detail if stage == "begins" else ""))
        if grade == "stretch":
            scene.stretches[subject] = int(detail or 0)
        elif grade:
            scene.grades[subject], scene.details[subject] = grade, detail
        elif stage != "begins":
            scene.ending = f"{stage}: {detail}" if detail else stage
    return scenes


def _worse(stock: Scene, ours: Scene) -> list[str]:
    if ours.ending != "ends":
        return [f"it ends on stock, and here it {ours.ending}"]
    if ours.description != stock.description:
        return [f"stock has other events: {stock.description}"]
    found = [f"{subject} is exact on stock; here {ours.details.get(subject, 'it is missing')}"
             for subject, grade in stock.grades.items()
             if grade == "exact" and ours.grades.get(subject, "wrong") == "wrong"]
    for act, theirs in stock.stretches.items():
        # An act can take long enough to have a tick in it here, and not on stock.
        most = STRETCH * max(theirs, stock.stretches.get("tick", 0))
        if act not in ours.stretches:
            found.append(f"{act} was not measured")
        elif ours.stretches[act] > most:
            found.append(f"{act} keeps interrupts off for {ours.stretches[act]:,} instructions, "
                         f"and on stock for {theirs:,}")
    return found


def worse(stock: Play, ours: Play) -> list[str]:
    """Where we do less well than stock. A scene that stock does not end sets no standard."""
    ended = {name: scene for name, scene in stock.scenes.items() if scene.ending == "ends"}
    found = [f"{name} ({scene.description}): {complaint}" for name, scene in ended.items()
             if name in ours.scenes for complaint in _worse(scene, ours.scenes[name])]
    if missing := [name for name in ended if name not in ours.scenes]:
        found.append(f"{len(missing)} scenes from {missing[0]} on were played only on stock")
    return found


def wrong(ours: Play) -> list[str]:
    """What is wrong whatever stock does."""
    found = []
    for name, scene in ours.scenes.items():
        complaints = [f"{subject}: {scene.details[subject]}"
                      for subject, grade in scene.grades.items() if grade == "wrong"]
        complaints += [f"it {scene.ending}"] * (scene.ending != "ends")
        found += [f"{name} ({scene.description}): {complaint}" for complaint in complaints]
    return found + [ours.problem] * bool(ours.problem)


@dataclass(frozen=True)
class Script:
    """The scenes of one kind. Each has a guest of its own, since stock does not survive all."""

    project: Project
    kind: str
    seed: int
    percent: int = 100

    def _play(self, kernel: Path, title: str, timeout: int) -> Play:
        guest = tester.new_guest(self.project)
        guest.kernel = kernel
        title = f"scenes {self.kind} {title}"
        command = f"scene_test -t {self.kind} seed={self.seed} size={TIMES * self.percent}"
        start = time.monotonic()
        outcome, text, log = guest.capture(command, self.project.options.timeout or timeout, title)
        scenes = parse(text)
        return Play(scenes, outcome.problem or ("" if scenes else f"no scene began (log: {log})"),
                    round(time.monotonic() - start))

    @cached_property
    def stock(self) -> Play:
        kernel = self.project.builder("stock").kernel("release")
        return self._play(kernel, "stock", 120 + 3 * self.percent)

    def play(self, kernel: Path, title: str) -> Play:
        # Stock may have crashed early, and then its time says nothing.
        seconds = max(self.stock.seconds, self.percent if self.stock.problem else 0)
        return self._play(kernel, title, 60 + PATIENCE * seconds)


def run(project: Project, seed: int, percent: int) -> list[str]:
    failures = []
    for kind in KINDS:
        say(f"Playing the {kind} scenes on stock and patched")
        script = Script(project, kind, seed, percent)
        stock, ours = script.stock, script.play(project.kernel, "patched")
        print(f"{kind}, stock: {stock}\n{kind}, patched: {ours}", flush=True)
        if not stock.scenes:
            failures.append(f"{kind} on stock: {stock.problem}")
        failures += worse(stock, ours) + wrong(ours)
    return failures
