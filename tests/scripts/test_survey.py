"""Surveys programs whose results are known by construction (firmware/README.md)."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from PIL import Image

BUILD = Path(os.environ["BUILD"])
SURVEY = Path(__file__).resolve().parents[2] / "scripts" / "survey"


class SurveyTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def add(self, *names: str) -> None:
        for name in names:
            shutil.copy(BUILD / "firmware" / name, self.folder)

    def survey(self) -> subprocess.CompletedProcess[str]:
        options = ["--beamsim", str(BUILD / "beamsim"), "--output", "out", ".", "--", "--frames", "8"]
        return subprocess.run([str(SURVEY), *options], cwd=self.folder, capture_output=True, text=True)

    def test_each_program_gets_one_row_and_one_picture(self) -> None:
        self.add("crash.bin", "crash.elf", "late_line.bin", "pattern_320x240.elf")
        (self.folder / "empty.BIN").touch()
        table = self.survey().stdout
        rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:6]]
        self.assertEqual([row[:2] for row in rows], [["crash.bin", "crashed"], ["empty.BIN", "refused"],
                                                     ["late_line.bin", "ok"], ["pattern_320x240.elf", "ok"]])
        self.assertRegex(table, "crash.bin: .*read_nowhere")
        self.assertLess(int(rows[2][3].replace(",", "")), 5600 - 7200)
        self.assertEqual((rows[3][2], rows[3][4]), ("320x240, 60 Hz, 168 MHz", "0"))
        self.assertEqual((self.folder / "out" / "survey.md").read_text(), table)

        with Image.open(self.folder / "out" / "survey.png") as sheet:
            red, green, blue = sheet.getpixel((336 + 24, 272 + 8))  # Pixel (24, 8) of the fourth tile.
        self.assertEqual((round(red * 31 / 255), round(green * 31 / 255), blue), (24, 8, 0))

    def test_a_card_and_a_script_beside_an_image_are_used(self) -> None:
        self.add("burn.bin", "late_line.bin")
        (self.folder / "burn.input").write_text("nonsense\n")
        (self.folder / "cards").mkdir()
        (self.folder / "cards" / "late_line").write_text("not a whole sector")
        table = self.survey().stdout
        self.assertRegex(table, r"burn.bin: beamsim: \S*burn.input:")
        self.assertRegex(table, r"late_line.bin: beamsim: \S*cards/late_line:")

    def test_a_folder_without_images_is_an_error(self) -> None:
        process = self.survey()
        self.assertEqual(process.returncode, 2)
        self.assertIn("has no .bin", process.stderr)


if __name__ == "__main__":
    unittest.main()
