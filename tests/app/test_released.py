"""What users stored with a release. Each file in released/VERSION was made by it, and stays as it is.

A state opens only with its own image, which today's sources need not build, so each image is read out of
the flash that its state holds. They are programs of firmware/tests.
runs.json holds command lines, each with the result that the release gave.
"""

import gzip
import hashlib
import json
import shutil
import struct
import subprocess
from pathlib import Path

from harness import ProgramTest


def sections_of(state: Path) -> dict[str, bytes]:
    header_size = 28
    body = subprocess.check_output(["zstd", "-d"], input=state.read_bytes()[header_size:])
    sections = {}
    while body:
        name, body = body[1:1 + body[0]].decode(), body[1 + body[0]:]
        _version, size = struct.unpack_from("<II", body)
        sections[name], body = body[8:8 + size], body[8 + size:]
    return sections


def write_image_of(state: Path) -> None:
    sections = sections_of(state)
    name = sections["image"][8:-8].decode()  # Between its length and the fingerprint.
    flash = sections["memory"][:1 << 20].removeprefix(b"\xff" * 0x4000).rstrip(b"\xff")
    state.with_name(name).write_bytes(flash + b"\xff" * (-len(flash) % 4))


class Released(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(Path(__file__).parent / "released/0.1.0", self.folder, dirs_exist_ok=True)
        for state in self.folder.glob("*.state"):
            write_image_of(state)

    def test_states_and_recordings_run_on_to_the_same_result(self) -> None:
        for command, expected in json.loads((self.folder / "runs.json").read_text()).items():
            with self.subTest(command):
                run = self.beamsim("run", *command.split(), "--report", "out.json", "--wav", "out.wav")
                result = json.loads((self.folder / "out.json").read_text())
                result["printed"] = run.stdout.partition("Image  ")[0]
                result["wav_sha1"] = hashlib.sha1((self.folder / "out.wav").read_bytes()).hexdigest()
                self.assertEqual({key: result[key] for key in expected}, expected)

    def test_a_write_that_a_state_holds_reaches_the_card(self) -> None:
        self.beamsim("run", "sd_card.bin", "--load-state", "card_in_mid_write.state", "--sd", "card",
                     "--sd-write")
        self.assertEqual((self.folder / "card/save.dat").read_text(), "1 runs")

    def test_reports_can_be_compared(self) -> None:
        for name in "before.json", "after.json":
            (self.folder / name).write_bytes(gzip.decompress((self.folder / f"{name}.gz").read_bytes()))
        text = self.beamsim("compare", "before.json", "after.json").stdout
        self.assertRegex(text, r"missed deadlines +86 +0 +-86")
        self.assertRegex(text, r"line 247 .* 9,384 +3,601 +-5,783")
        self.assertRegex(text, r"draw +1,906,933 +1,639,112")
