"""`compare` with two builds. firmware/README.md describes the walker."""

import re

from harness import ProgramTest, firmware

PLAY = "19 pad1 press right\n23 pad1 release right\n27 pad1 press a\n30 pad1 release a\n"


class Builds(ProgramTest):
    def compare(self, a: str, b: str, *options: object, status: int = 0) -> str:
        (self.folder / "play.input").write_text(PLAY)
        return self.beamsim("compare", firmware(f"{a}.elf"), firmware(f"{b}.elf"), "--check",
                            "--diff", "diff.png", *options, status=status).stdout

    def walkers(self, a: str, b: str, status: int = 0, frames: int = 42) -> str:
        return self.compare(f"walker_{a}", f"walker_{b}", "--input", "play.input", "--frames", frames,
                            "--usb2", "none", status=status)

    def red_box(self) -> tuple[int, int, int, int] | None:
        return self.picture("diff.png").getchannel("R").point(lambda level: level == 255).getbbox()

    def test_a_faster_build_is_the_same_and_its_gain_is_placed(self) -> None:
        text = self.walkers("slow", "plain", frames=36)
        self.assertRegex(text, r"Pictures +the same in all \d+ game frames\nSound +the same\b")
        self.assertRegex(text, r"(?s)Source lines.* faster.*walker.c:\d+ of A in work")
        self.assertNotIn("diff.png", self.files())

    def test_a_game_that_goes_by_the_count_of_frames_is_the_same_and_goes_as_in_a(self) -> None:
        text = self.walkers("timed_slow", "timed", frames=30)
        self.assertRegex(text, r"Pictures +the same in all .*\n.*\nPlayed +again and in step.*\n\n")

    def test_one_wrong_pixel_is_found_though_the_builds_are_out_of_step(self) -> None:
        self.assertRegex(self.walkers("plain", "wrong_state", 1), r"game frame 25 .* rows 200-201")
        self.assertEqual(self.red_box(), (400, 200, 402, 202))
        self.assertRegex(self.walkers("plain", "wrong_frame", 1), r"\((about )?frame 4[01]\).* rows 200-201")

    def test_one_wrong_pixel_is_found_in_a_frame_that_shows_logic_at_work(self) -> None:
        self.assertIn("In B, 4 pixels in rows 200-201", self.walkers("plain", "wrong_count", 1, frames=36))
        self.assertEqual(self.red_box(), (400, 200, 402, 202))

    def test_a_wrong_note_is_heard_but_fails_no_check(self) -> None:
        self.assertRegex(self.walkers("late_start", "wrong_note"), r"Pictures +the same.*\nSound +differs")

    def test_noise_is_the_same_though_one_mixer_missed_buffers_at_the_start(self) -> None:
        text = self.compare("hiss_stalls", "hiss", "--frames", 20, "--usb1", "none", "--usb2", "none")
        self.assertRegex(text, r"Pictures +the same.*\nSound +the same.*\nPlayed +again and in step")

    def test_input_that_cannot_arrive_alike_is_not_blamed_on_the_picture(self) -> None:
        text = self.walkers("late_start", "slow_pad", 1)
        self.assertIn('cannot reach both builds in the same game frame: A fetched "pad1 press right"', text)
        self.assertNotIn("diff.png", self.files())

    def test_nor_is_a_report_that_one_driver_drops(self) -> None:
        (self.folder / "twice.input").write_text("20 pad1 press a\n30 pad1 press right\n")
        text = self.compare("pad_in_handler", "pad_in_handler_drops", "--input", "twice.input", "--frames",
                            36, "--usb2", "none", status=1)
        self.assertIn("only the USB driver of A passed a press on", text)

    def test_a_report_that_was_dropped_long_before_does_not_hide_a_wrong_pixel(self) -> None:
        (self.folder / "tap.input").write_text("20 pad1 press a\n23 pad1 press b\n26 pad1 release b\n")
        text = self.compare("pad_in_handler", "pad_in_handler_wrong", "--input", "tap.input", "--frames", 40,
                            "--usb2", "none", status=1)
        self.assertRegex(text, r"differ first in game frame 30 .* rows 200-201")
        self.assertIn("only the USB driver of A passed a press on", text)
        self.assertEqual(self.red_box(), (400, 200, 402, 202))

    def test_only_a_new_miss_or_hazard_or_crash_fails(self) -> None:
        self.assertRegex(self.compare("rainbow", "rainbow_fixed", "--frames", 2), "Pictures +the same")
        self.assertRegex(self.compare("burn", "late_line", "--frames", 2, status=1), "Pictures +the same")
        self.assertIn("B stopped after frame",
                      self.compare("pattern_640x480", "crash", "--frames", 20, status=1))
        for name in "mistake_fading", "mistake_null_pointer":
            self.beamsim("run", firmware(f"{name}.elf"), "--frames", 2, "--report", f"{name}.json")
        self.beamsim("compare", "mistake_null_pointer.json", "mistake_null_pointer.json", "--check")
        errors = self.beamsim("compare", "mistake_fading.json", "mistake_null_pointer.json", "--check",
                              status=1)
        self.assertEqual(re.findall("lacks: (.*)", errors.stderr), ["flash-write", "null-pointer"])

    def test_bad_use_is_refused(self) -> None:
        image = firmware("burn.elf")
        (self.folder / "a.json").write_text("{}")
        (self.folder / "a.input").write_text("1 pad1 press a")
        self.assertIn("one of each", self.beamsim("compare", image, "a.json", status=2).stderr)
        self.assertIn("absent.elf", self.beamsim("compare", image, "absent.elf", status=2).stderr)
        self.beamsim("compare", image, image, "--input", "a.input", "--diff", "a.input", status=2)
