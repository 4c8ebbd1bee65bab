"""Scripted input, read by our own USB driver on the simulated CPU."""

from harness import ProgramTest, firmware

PROGRAM = firmware("usb_input.elf")
BUTTONS = "a b x y l r select start up down left right".split()


class Input(ProgramTest):
    def play(self, script: str, frames: int, *options: str) -> list[str]:
        """What the firmware says it has read."""
        (self.folder / "play.input").write_text(script)
        text = self.beamsim("run", PROGRAM, "--input", "play.input", "--frames", frames, "--check", *options)
        return [line for line in text.stdout.splitlines() if line.startswith(("usb", "button"))]

    def test_each_button_of_both_pads(self) -> None:
        script = "".join(f"{40 + 2 * n} pad{pad} press {name}\n{42 + 2 * n} pad{pad} release {name}\n"
                         for pad, names in ((1, BUTTONS), (2, BUTTONS[::-1])) for n, name in enumerate(names))
        lines = self.play(script, 70)
        bits = [1 << n for n in range(12)]
        for socket, expected in (("usb1", bits), ("usb2", bits[::-1])):
            read = [int(line.split()[2]) for line in lines if line.startswith(socket)]
            self.assertEqual(read, [0, *expected, 0])

    def test_keyboard_mouse_and_button(self) -> None:
        script = ("0 button press\n"
                  "40 keyboard press lshift a\n40 keyboard release a lshift\n"
                  "45 mouse move 200 -3\n50 mouse press right\n55 button release\n")
        self.assertEqual(self.play(script, 60, "--usb1", "mouse", "--usb2", "Keyboard"), [
            "button pressed", "usb1 mouse 0 0 0", "usb2 keyboard 0", "usb2 keyboard 2 4", "usb2 keyboard 0",
            "usb1 mouse 0 127 -3", "usb1 mouse 0 200 -3", "usb1 mouse 2 200 -3", "button released"])

    def test_a_picture_that_dies_as_a_device_attaches_is_a_failure_with_its_cause(self) -> None:
        program = firmware("dies_of_pads.elf")
        for options in [], ["--usb1", "gamepad"], ["--check"]:
            result = self.beamsim("run", program, "--frames", 2, "--timeout", 1, *options, status=3)
            self.assertRegex(result.stderr, r"(?s)USB device attaches.*--usb1 none --usb2 none")
            self.assertNotIn("--board", result.stderr)
        self.beamsim("run", program, "--frames", 2, "--usb1", "none", "--usb2", "none", "--check")
        other_cause = self.beamsim("run", firmware("lost_sync.elf"), "--timeout", 0.1, status=3)
        self.assertNotIn("USB", other_cause.stderr)
        paused = self.beamsim("run", firmware("slow_loading.elf"), "--timeout", 1, status=3)
        self.assertNotIn("USB", paused.stderr)
        gave_up = self.beamsim("run", firmware("mistake_gives_up.elf"), status=3)
        self.assertNotIn("USB", gave_up.stderr)

    def test_a_script_is_played_to_its_end_or_the_run_says_what_was_cut(self) -> None:
        script = self.folder / "play.input"
        script.write_text("40 pad1 press a\n610 pad1 press start\n")
        result = self.beamsim("run", PROGRAM, "--input", script)
        self.assertIn("usb1 gamepad 129 ", result.stdout)
        self.assertNotIn("did not happen", result.stderr)
        for limit in ["--frames", "50"], ["--seconds", "0.9"]:
            result = self.beamsim("run", PROGRAM, "--input", script, *limit)
            self.assertRegex(result.stderr, "1 event of .*play.input did not happen, from frame 610")

    def test_a_recording_is_played_as_long_as_its_run_was(self) -> None:
        (self.folder / "play.input").write_text("# The run ended after frame 605.\r\n40 pad1 press a\r\n")
        self.assertEqual(self.report(PROGRAM, "--input", "play.input")["frames"], 605)

    def test_a_script_outlasts_the_default_timeout_of_a_program_without_video(self) -> None:
        (self.folder / "play.input").write_text("0+11500 button press\n")
        report = self.report(firmware("no_picture.elf"), "--input", "play.input", status=3)
        self.assertGreater(report["simulated_seconds"], 11.5)

    def test_hot_plugging(self) -> None:
        script = "20 usb1 plug keyboard\n21 keyboard press enter\n55 usb1 plug gamepad\n56 pad1 stick 9 -20\n"
        self.assertEqual(self.play(script, 90, "--usb2", "none"), [
            "usb1 gamepad 0 0 0", "usb1 none", "usb1 keyboard 0", "usb1 keyboard 0 40",
            "usb1 none", "usb1 gamepad 0 0 0", "usb1 gamepad 0 9 -20"])

    def test_a_recording_includes_the_devices_and_repeats_the_run(self) -> None:
        (self.folder / "play.input").write_text("30 keyboard press lctrl\n900 keyboard release lctrl\n")
        first = self.report(PROGRAM, "--frames", 35, "--usb2", "keyboard", "--input", "play.input",
                            "--record", "copy")
        self.assertEqual((self.folder / "copy").read_text().splitlines()[1:],
                         ["0 usb2 plug keyboard", "30 keyboard press lctrl"])
        second = self.report(PROGRAM, "--frames", 35, "--input", "copy")
        self.assertEqual(first["findings"].pop()["kind"], "input-cut")
        self.assertEqual({**first, "host_seconds": 0}, {**second, "host_seconds": 0})

    def test_mistakes_are_named_and_harm_no_file(self) -> None:
        script = self.folder / "play.input"
        script.write_text("1 keyboard press a\n")
        result = self.beamsim("run", PROGRAM, "--frames", 2, "--input", script)
        self.assertIn("use --usb1 keyboard", result.stderr)
        for command in ("run", ""):
            result = self.beamsim(*command.split(), PROGRAM, "--input", script, "--record", script, status=2)
            self.assertIn("--record would overwrite the input script", result.stderr)
        self.assertEqual(script.read_text(), "1 keyboard press a\n")

        result = self.beamsim("run", PROGRAM, "--usb1", "pad", status=2)
        self.assertIn("'pad' is not none, gamepad", result.stderr)
        script.write_text("\n1 pad1 press fire\n")
        result = self.beamsim("run", PROGRAM, "--input", script, "--record", "copy", status=2)
        self.assertIn("play.input:2: expected a button", result.stderr)
        self.assertEqual(self.files(), ["play.input"])
