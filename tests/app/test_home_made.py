"""Board files, guessed boards and other kernels than a console's, with firmware/tests/home_made*.c."""

from pathlib import Path
from typing import Any

from harness import ProgramTest, firmware, make_card

LINE = 5320
INPUT_BOARD = """
chip = "STM32F407"
button = { pin = "PE0", active = "high" }
[video]
hsync = "PC6"
white = "PA7"
[pad1]
up = "PE1"
a = "PE2"
[pad2]
start = { pin = "PE3", active = "high" }
[ps2_keyboard]
clock = "PB0"
data = "PB1"
"""


def program(kernel: str) -> Path:
    return firmware(f"home_made_{kernel}.bin")


def with_vectors(image: bytes, vectors: dict[int, bytes]) -> bytes:
    """Changes the vectors of those interrupts."""
    changed = bytearray(image)
    for irq, vector in vectors.items():
        changed[4 * (16 + irq):4 * (17 + irq)] = vector
    return bytes(changed)


def colour_of(byte: int) -> tuple[int, ...]:
    """RRRGGGBB, with the bits of each colour repeated."""
    bits = f"{byte % 256:08b}"
    return tuple(int((part * 4)[:8], 2) for part in (bits[:3], bits[3:6], bits[6:]))


class HomeMade(ProgramTest):
    def run_guessed(self, kernel: str, status: int = 0) -> Any:
        report = self.report(program(kernel), "--frames", 3, "--check", "--screenshot", "a.png",
                             status=status)
        self.assertEqual((report["board"], report["cpu_hz"]), ("guessed board", 168e6))
        self.assertEqual([finding["kind"] for finding in report["findings"]], ["board-guessed"])
        return report

    def assert_ramp(self, left: int = 0, top: int = 0, scale: int = 4) -> None:
        picture = self.picture("a.png")
        for y in range(0, 480, 7):
            row = [picture.getpixel((left + scale * x, top + y)) for x in range(160)]
            self.assertEqual(row, [colour_of(x + y) for x in range(160)], y)

    def test_each_way_to_make_pixels_is_found_shown_and_timed(self) -> None:
        for kernel in ("handed_on", "from_frame_buffer", "by_cpu"):
            with self.subTest(kernel):
                report = self.run_guessed(kernel)
                self.assertIn("syncs on PC6 and PC8", report["findings"][0]["message"])
                self.assertEqual(self.picture("a.png").size, (640, 480))
                self.assert_ramp()
                self.assertEqual([line["budget"] for line in report["lines"][:480]], [LINE] * 480)
                self.assertEqual(report["lines"][10]["row"], 10 if kernel == "by_cpu" else 11)
                self.assertEqual(report.get("pixel_stores") is not None, kernel == "by_cpu")

    def test_spi_gives_black_and_white(self) -> None:
        self.assertIn("white on PA7", self.run_guessed("by_spi")["findings"][0]["message"])
        picture = self.picture("a.png")
        for y in range(0, 480, 7):
            bits = "".join(f"{(y + x) % 256:08b}" for x in range(39))
            self.assertEqual([picture.getpixel((2 * x, y)) for x in range(len(bits))],
                             [(255 * int(bit),) * 3 for bit in bits], y)

    def test_work_that_is_handed_on_is_the_lines_work(self) -> None:
        report = self.run_guessed("handed_on_late", status=1)
        self.assertIn("25 MHz", report["findings"][0]["message"])
        slow = max(report["lines"], key=lambda line: line["min"])
        self.assertEqual((slow["row"], slow["missed"]), (100, 3))
        self.assertAlmostEqual(slow["max"] - report["lines"][50]["max"], 8000, delta=200)

    def test_a_handler_that_serves_four_lines_has_their_time(self) -> None:
        report = self.run_guessed("from_ring")
        self.assertEqual({line["budget"] for line in report["lines"]}, {4 * LINE})
        late = self.run_guessed("from_ring_late", status=1)
        self.assertIn("12 MHz", late["findings"][0]["message"])

    def test_lines_are_timed_though_their_handler_makes_the_sync_and_a_second_port_is_named(self) -> None:
        report = self.run_guessed("by_systick")
        self.assertGreaterEqual(len(report["lines"]), 480)
        self.assertIn("takes colour from one port only", report["findings"][0]["message"])

    def test_lines_that_are_left_black_are_no_hazard(self) -> None:
        self.run_guessed("even_lines")
        picture = self.picture("a.png")
        self.assertEqual([picture.getpixel((12, y)) for y in (100, 101)], [colour_of(103), (0, 0, 0)])

    def test_a_black_pill_behind_a_loader_is_found_with_its_card_and_its_jitter_is_a_note(self) -> None:
        no_can_or_usart3 = {19: bytes(4), 39: bytes(4)}
        (self.folder / "pill.bin").write_bytes(
            with_vectors(program("behind_loader").read_bytes(), no_can_or_usart3))
        report = self.report("pill.bin", "--sd", make_card(self.folder), "--frames", 3, "--check")
        notes = {finding["kind"]: finding for finding in report["findings"]}
        self.assertEqual(list(notes), ["board-guessed", "line-jitter"])
        self.assertIn("an STM32F411 with a crystal of 8 MHz", notes["board-guessed"]["message"])
        self.assertEqual(notes["line-jitter"]["line"], 100)

    def test_a_check_fails_if_no_line_was_timed(self) -> None:
        result = self.beamsim("run", program("by_polling"), "--frames", 2, "--check",
                              "--screenshot", "a.png", status=1)
        self.assertIn("no line was timed", result.stderr)

    def test_an_image_for_another_family_is_told_so(self) -> None:
        self.assertRegex(self.beamsim("run", program("for_stm32f1"), status=2).stderr,
                         "seems to be for an STM32F0, F1")
        (self.folder / "f429.bin").write_bytes(
            (0x20030000).to_bytes(4, "little") + program("by_cpu").read_bytes()[4:])
        self.assertIn("192 KiB", self.beamsim("info", "f429.bin", status=2).stderr)
        silent = program("for_stm32f1").read_bytes()
        (self.folder / "f446.bin").write_bytes(
            with_vectors(silent, {61: bytes(4), 87: silent[4 * 35:4 * 36]}))
        self.assertIn("STM32F446", self.beamsim("info", "f446.bin", status=2).stderr)

    def test_the_guess_can_be_edited_and_a_state_holds_its_board(self) -> None:
        image = program("from_frame_buffer")
        text = self.beamsim("board", image).stdout
        (self.folder / "my.toml").write_text(
            text.replace("red =", "was =").replace("blue =", "red =").replace("was =", "blue ="))
        whole = self.report(image, "--board", "my.toml", "--frames", 2, "--screenshot", "a.png")
        self.assertEqual((whole["board"], whole["findings"]), ("my", []))
        self.assertEqual(self.picture("a.png").getpixel((12, 0)), (255, 0, 0))
        self.beamsim("run", image, "--board", "my.toml", "--frames", 1, "--save-state", "a.state")
        (self.folder / "my.toml").write_text(text.replace("PC8", "PC9"))
        resumed = self.report(image, "--load-state", "a.state", "--frames", 1)
        for key in ("board", "cycles", "frame_hash"):
            self.assertEqual(resumed[key], whole[key])
        refusal = self.beamsim("run", image, "--load-state", "a.state", "--board", "my.toml", status=2).stderr
        self.assertIn("other parts or pins", refusal)

    def test_a_file_with_a_wrong_pin_or_no_crystal_is_suspected(self) -> None:
        (self.folder / "my.toml").write_text(INPUT_BOARD)
        text = self.beamsim("run", program("by_spi"), "--board", "my.toml", "--frames", 1, "--timeout", 0.05,
                            status=3).stderr
        self.assertIn("give crystal_mhz", text)
        self.assertIn("Check the pins in my.toml", text)
        refusal = self.beamsim("run", program("by_spi"), "--board", "my.toml", "--extension", "a.v", status=2)
        self.assertIn('the board "my" has no extension port', refusal.stderr)

    def test_a_built_in_board_is_a_file_too(self) -> None:
        self.assertRegex(self.beamsim("board").stdout, r"(?s)bitbox +STM32F405.*vga256 +STM32F411")
        (self.folder / "copy.toml").write_text(self.beamsim("board", "micro").stdout)
        built_in, copy = (self.report(firmware("micro.bin"), "--frames", 1, "--board", board)
                          for board in ("micro", "copy.toml"))
        self.assertEqual({**built_in, "host_seconds": 0}, {**copy, "host_seconds": 0})
        self.beamsim("run", firmware("micro.bin"), "--board", "copy.toml", "--report", "copy.toml", status=2)

    def test_switches_and_a_ps2_keyboard_reach_their_pins(self) -> None:
        (self.folder / "my.toml").write_text(INPUT_BOARD)
        (self.folder / "play.input").write_text(
            "0+50 button press\n0+100 pad1 press a\n0+150 pad1 stick 0 -127\n0+200 pad2 press start\n"
            "0+350 keyboard press right\n0+400 keyboard release right\n")
        run = ("run", program("input"), "--input", "play.input")
        # The state is saved in the middle of a byte.
        text = self.beamsim(*run, "--board", "my.toml", "--seconds", 0.3505, "--save-state", "a.state").stdout
        text += self.beamsim(*run, "--load-state", "a.state", "--seconds", 0.1).stdout
        seen = {label: [int(line.split()[1]) for line in text.splitlines() if line.startswith(label)]
                for label in ("pins ", "key ")}
        self.assertEqual(seen["pins "], [0b0110, 0b0111, 0b0011, 0b0001, 0b1001])
        self.assertEqual(seen["key "], [0xAA, 0xE0, 0x74, 0xE0, 0xF0, 0x74])
