"""The machine stands on its own, and calls no host."""

import io
import os
import re
import subprocess
from pathlib import Path

from PIL import Image

from harness import ProgramTest, firmware, wrong_pattern_pixels

BUILD = Path(os.environ["BUILD"])
HOST_CALL = re.compile(r"(f?open|f?read|f?write|f?stat|f?puts|f?printf|fork|socket|getenv|time|rand)(64)?"
                       r"|std(out|err)|std::(cout|cerr)|fmt::.*print.*|.*(filesystem|fstream|clock::now).*")


def host_calls(library: str) -> list[str]:
    command = ["nm", "--undefined-only", "--demangle", "--just-symbols", BUILD / library]
    needed = subprocess.check_output(command, text=True)
    return list(filter(HOST_CALL.fullmatch, needed.splitlines()))


class Layers(ProgramTest):
    def test_the_example_draws_a_frame(self) -> None:
        program = firmware("pattern_640x480.bin").read_bytes()
        ppm = subprocess.check_output(BUILD / "draw_a_frame", input=program)
        with Image.open(io.BytesIO(ppm)) as picture:
            self.assertEqual(picture.size, (640, 480))
            self.assertEqual(wrong_pattern_pixels(picture), 0)

    def test_the_machine_and_the_analysis_call_no_host(self) -> None:
        for library in ("base/libbase.a", "peripherals/libperipherals.a", "sim/machine/libmachine.a",
                        "sim/analysis/libanalysis.a"):
            self.assertEqual(host_calls(library), [], library)
        self.assertIn("open", host_calls("sim/host/libhost.a"))
