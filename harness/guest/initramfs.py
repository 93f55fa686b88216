# SPDX-License-Identifier: GPL-2.0
"""The guest's root file system. A guest that runs from its initramfs also survives suspend."""

import re
import stat
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from harness.options import HARNESS
from harness.steps import run

FOLDERS = ("dev", "proc", "root", "run", "sys", "tmp", "var/tmp")
USERS = "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n"


class Initramfs:
    def __init__(self, busybox: Path) -> None:
        self.entries: dict[str, tuple[int, bytes | Path]] = {}
        for folder in FOLDERS:
            self._add(folder, stat.S_IFDIR | 0o755, b"")
        self.add_file("bin/busybox", busybox)
        self._add("bin/sh", stat.S_IFLNK | 0o777, b"busybox")
        self.add_file("init", HARNESS / "guest/init.sh")
        self.add_text("etc/passwd", USERS)

    def _add(self, name: str, mode: int, data: bytes | Path) -> None:
        for parent in reversed(PurePosixPath(name).parents[:-1]):
            self.entries.setdefault(str(parent), (stat.S_IFDIR | 0o755, b""))
        self.entries[name] = (mode, data)

    def add_text(self, name: str, text: str) -> None:
        self._add(name, stat.S_IFREG | 0o644, text.encode(errors="surrogateescape"))

    def add_file(self, name: str, file: Path) -> None:
        self._add(name, stat.S_IFREG | 0o755, file)

    def add_program(self, name: str, file: Path) -> None:
        """A file, with the host's shared libraries if it needs any."""
        self.add_file(name, file)
        for library in re.findall(r"(?:=> |^\t)/(\S+) \(0x", run(["ldd", file]).stdout,
                                  re.MULTILINE):
            self.add_file(library, Path("/", library))

    def add_folder(self, name: str, folder: Path) -> None:
        for file in sorted(folder.rglob("*")):
            if file.is_file():
                self.add_file(f"{name}/{file.relative_to(folder)}", file)

    def write(self, file: BinaryIO) -> None:
        """The cpio 'newc' format, as in Documentation/driver-api/early-userspace."""
        entries = [*self.entries.items(), ("TRAILER!!!", (0, b""))]
        for inode, (name, (mode, content)) in enumerate(entries, 1):
            data = content.read_bytes() if isinstance(content, Path) else content
            path = name.encode(errors="surrogateescape") + b"\0"
            fields = (inode, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(path), 0)
            for chunk in (b"070701" + b"".join(b"%08x" % field for field in fields) + path, data):
                file.write(chunk + bytes(-len(chunk) % 4))
