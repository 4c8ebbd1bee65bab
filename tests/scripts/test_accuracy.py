"""Compares a program whose counts are known by construction (firmware/README.md) with made-up tables."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
ACCURACY = Path(__file__).resolve().parents[2] / "scripts" / "accuracy"
HEADING = "program,name,published,divisor\n"


class AccuracyTest(unittest.TestCase):
    def compare(self, table: str, *options: str, encoding: str = "utf-8") -> subprocess.CompletedProcess[str]:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "table.csv").write_bytes(table.encode(encoding))
        command = [ACCURACY, "--beamsim", os.environ["BEAMSIM"], BUILD / "firmware", "table.csv", *options]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    def test_each_error_is_printed_with_the_mean_and_the_worst(self) -> None:
        rows = "known_cycles.elf,short,125\nknown_cycles.elf,long,2.5,800\nknown_cycles.bin,short,96"
        for options in ([], ["--", "--no-jit"]):
            result = self.compare(HEADING + rows, *options)
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertEqual(result.stdout.splitlines()[2:], [
                "| known_cycles.elf | short | 125 | 100 | -20.00% |",
                "| known_cycles.elf | long | 2.5 | 2.5 | +0.00% |",
                "| known_cycles.bin | short | 96 | 100 | +4.17% |",
                "",
                "3 of 3 figures: mean error 8.06%, worst 20.00% (known_cycles.elf short)"])

    def test_a_table_saved_by_hand_is_read(self) -> None:
        lines = ["\ufeffProgram, Name, Published,", "", ",,,", "# A note", 'known_cycles.elf, long, "2,000",',
                 "known_cycles.elf,long,2 000", "known_cycles.elf,long,2\u00a0000.0", " "]
        for ending in ("\r\n", "\r"):
            self.assertIn("3 of 3 figures: mean error 0.00%", self.compare(ending.join(lines)).stdout)

    def test_a_mistake_in_the_table_names_its_line(self) -> None:
        for cells in ("long", ",5", "long,,4", "long,many", "long,nan", "long,0", "long,-5", "long,5,0",
                      "long,2,000", "long,2,500", "long,1,021.9", "long,1,234,567", 'long,"2,5"', "é,5"):
            with self.subTest(cells):
                result = self.compare(f"{HEADING}\nknown_cycles.elf,{cells}\n", encoding="latin-1")
                self.assertEqual((result.returncode, result.stdout), (1, ""))
                self.assertRegex(result.stderr, r"\Aaccuracy: table.csv:3: .*\n\Z")

    def test_a_table_needs_a_heading_and_a_figure(self) -> None:
        self.assertIn("table.csv:1: expected the heading", self.compare("known_cycles.elf,long,5").stderr)
        self.assertIn("no figures", self.compare(HEADING).stderr)

    def test_what_was_not_measured_fails_and_the_rest_is_shown(self) -> None:
        rows = "hello_fail.elf,a,1\nabsent.elf,a,1\nknown_cycles.elf,a,1\nknown_cycles.elf,short,100"
        result = self.compare(HEADING + rows)
        self.assertEqual(result.returncode, 1)
        self.assertIn("hello_fail.elf ended with status 1", result.stderr)
        self.assertIn("absent.elf ended with status 2", result.stderr)
        self.assertIn("| known_cycles.elf | a | 1 | no counts |", result.stdout)
        self.assertIn("1 of 4 figures: mean error 0.00%", result.stdout)

    def test_only_some_programs_can_be_run(self) -> None:
        result = self.compare(HEADING + "absent.elf,a,1\nknown_cycles.elf,short,100", "--only", "known")
        self.assertEqual(result.returncode, 0)
        self.assertIn("1 of 1 figures", result.stdout)


if __name__ == "__main__":
    unittest.main()
