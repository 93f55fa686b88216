# SPDX-License-Identifier: GPL-2.0
"""What goes wrong in a real guest fails the run."""

import tempfile
import unittest
from pathlib import Path

from harness.options import HARNESS, REPO
from harness.steps import run


def make(*args):
    done = run(["make", "-s", *args], REPO)
    return done.returncode, done.stdout, done.stderr


def make_test(boot, *args):
    return make("test", f"BOOTS={HARNESS}/tests/bad-boots", f"TESTS={boot}", *args)


class Test(unittest.TestCase):
    def test_a_failure_and_a_skip_fail(self):
        status, output, _ = make_test("bad-result")
        self.assertNotEqual(status, 0)
        self.assertIn("FAIL fails.sh", output)
        self.assertIn("FAIL skips.sh skipped", output)
        self.assertTrue(output.endswith("\n1 passed, 2 failed, 0 skipped\n"), output)

    def test_a_warning_fails_though_every_test_passes(self):
        status, output, _ = make_test("bad-warning")
        self.assertNotEqual(status, 0)
        self.assertRegex(output, r"WARNING: .*lkdtm")
        self.assertTrue(output.endswith("\n1 passed, 1 failed, 0 skipped\n"), output)

    def test_a_hang_fails(self):
        status, output, _ = make_test("bad-hang", "TIMEOUT=15")
        self.assertNotEqual(status, 0)
        self.assertIn("the guest hung", output)


class Run(unittest.TestCase):
    def test_a_panic_fails(self):
        status, _, errors = make("run", "CMD=echo PANIC > /sys/kernel/debug/provoke-crash/DIRECT")
        self.assertNotEqual(status, 0)
        self.assertIn("the guest panicked", errors)

    def test_output_status_files_and_cpus(self):
        with tempfile.TemporaryDirectory(prefix="a b") as folder:
            script = Path(folder, "greet")
            script.write_text("#!/bin/sh\necho hello\n")
            status, output, errors = make("run", "CPUS=3", f"FILES='{script}'",
                                          "CMD=greet; sleep 999 & n=$(nproc); echo \"$n\"; exit 7")
        self.assertEqual(output, "hello\n3\n")
        self.assertNotEqual(status, 0)
        self.assertIn("CMD failed with status 7", errors)

    def test_a_guest_has_its_topology_and_wakes(self):
        status, output, _ = make("run", "CPUS=8", "TOPOLOGY=sockets=2,threads=2", "TIMEOUT=120",
                                 "CMD=echo mem > /sys/power/state && cd /sys/devices/system/cpu && "
                                 "cat cpu7/topology/package_cpus_list cpu7/topology/core_cpus_list")
        self.assertEqual((status, output), (0, "4-7\n6-7\n"))

    def test_bad_variables_are_named(self):
        for variable, message in (("KERNEL=new", "KERNEL=new is not one of: patched, stock"),
                                  ("CPUS=0", "CPUS=0 is not a whole number"),
                                  ("TOPOLOGY=sockets=3", "CPUS=4 is not a multiple"),
                                  ("TOPOLOGY=dies=2", "TOPOLOGY takes sockets=N and threads=N"),
                                  ("TIMEOUT=1m", "TIMEOUT=1m is not a whole number"),
                                  ("FILES=/absent", "FILES names /absent"),
                                  ("KERNEL_SRC=/absent", "KERNEL_SRC=/absent does not exist")):
            status, _, errors = make("run", "CMD=true", variable)
            self.assertNotEqual(status, 0)
            self.assertIn(message, errors)
