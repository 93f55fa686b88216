# SPDX-License-Identifier: GPL-2.0
"""Git repositories of kernel source. A tree's id is the key of all that is built from it."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import steps

# What we store must not depend on the user's own git settings.
PLAIN = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}


def identity(name: str = "perf-continuity", email: str = "nobody@example.invalid",
             date: str = "") -> dict[str, str]:
    fields = {"NAME": name, "EMAIL": email, **({"DATE": date} if date else {})}
    return {f"GIT_{role}_{field}": value
            for role in ("AUTHOR", "COMMITTER") for field, value in fields.items()}


def user_identity() -> dict[str, str]:
    """Whoever git says the user is, or else the project."""
    name, email = (steps.run(["git", "config", f"user.{field}"]).stdout.strip()
                   for field in ("name", "email"))
    return identity(name, email) if name and email else identity()


@dataclass(frozen=True)
class Git:
    """Runs git in `folder`, on an index of its own if one is given."""

    folder: Path
    index: Path | None = None

    def env(self) -> dict[str, str]:
        return {**PLAIN, **({"GIT_INDEX_FILE": str(self.index)} if self.index else {})}

    def attempt(self, *args: str | Path, stdin: str = "",
                env: steps.Env = None) -> subprocess.CompletedProcess[str]:
        return steps.run(["git", *args], self.folder, {**self.env(), **(env or {})}, stdin)

    def raw(self, *args: str | Path, stdin: str = "", env: steps.Env = None) -> str:
        return steps.output(["git", *args], self.folder, {**self.env(), **(env or {})}, stdin)

    def __call__(self, *args: str | Path, stdin: str = "", env: steps.Env = None) -> str:
        return self.raw(*args, stdin=stdin, env=env).strip()

    def resolve(self, name: str) -> str:
        """The object's id, or "" if there is none."""
        return self.attempt("rev-parse", "-q", "--verify", name).stdout.strip()

    def commits(self, head: str) -> list[str]:
        """The commits from the base to `head`, oldest first."""
        return self("rev-list", "--reverse", f"base..{head}").split()


@dataclass(frozen=True)
class Source:
    """One state of the kernel source, in a repository whose tag `base` is the stock state."""

    git: Git
    revision: str
    version: str

    def stock(self) -> "Source":
        return Source(self.git, "base", self.version)

    def ids(self, *paths: str) -> str:
        """A listing that changes whenever anything under `paths` does."""
        return self.git("ls-tree", self.revision, "--", *paths)

    def check_out(self, folder: Path) -> None:
        """Make `folder` hold this state, touching only the files that differ."""
        index = folder / ".checkout-index"
        index.with_suffix(".lock").unlink(missing_ok=True)
        # Only git writes these files, so size and mtime suffice, and a moved cache stays valid.
        Git(self.git.folder, index)("-c", "core.checkStat=minimal", "-c", "core.trustCtime=false",
                                    f"--work-tree={folder}", "read-tree", "--reset", "-u",
                                    "--no-sparse-checkout", self.revision)
