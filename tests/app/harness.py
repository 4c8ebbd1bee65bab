"""What the tests of the program share. BEAMSIM names the program; its firmware is beside it."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any
from unittest import mock

from PIL import Image

BEAMSIM = Path(os.environ["BEAMSIM"]).resolve()
CARD_TEXT = "".join(f"line {number}\n" for number in range(4000))  # More than a cluster of any card.


def firmware(name: str) -> Path:
    return BEAMSIM.parent / "firmware" / name


def make_card(folder: Path, text: str = CARD_TEXT) -> Path:
    """What sd_card and sd_flash expect."""
    card = folder / "card"
    (card / "data").mkdir(parents=True)
    (card / "data/text.txt").write_text(text)
    (card / "save.dat").write_text("0 runs")
    (card / "note.txt").write_text("kept in flash\n")
    return card


def wrong_pattern_pixels(picture: Image.Image, scale: int = 1) -> int:
    """Compares with the test pattern of firmware/README.md."""
    pixels = bytes(value >> 3 for value in picture.convert("RGB").tobytes())
    wrong = 0
    for index in range(picture.width * picture.height):
        x, y = index % picture.width // scale, index // picture.width // scale
        wrong += pixels[3 * index:3 * index + 3] != bytes((x % 32, y % 32, (x // 32 + y // 32) % 32))
    return wrong


class ProgramTest(unittest.TestCase):
    """Each test runs in an empty folder of its own."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        settings = self.enterContext(tempfile.TemporaryDirectory())
        self.enterContext(mock.patch.dict(os.environ, XDG_CONFIG_HOME=settings))

    def beamsim(self, *arguments: object, status: int = 0,
                env: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
        result = subprocess.run([BEAMSIM, *map(str, arguments)], cwd=self.folder, env=env,
                                capture_output=True, text=True, timeout=120)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def report(self, *arguments: object, status: int = 0) -> Any:
        return json.loads(self.beamsim("run", *arguments, "--report", "-", status=status).stdout)

    def picture(self, name: str) -> Image.Image:
        with Image.open(self.folder / name) as file:
            return file.convert("RGB")

    def files(self) -> list[str]:
        return sorted(os.listdir(self.folder))
