"""`beamsim explore`, on games whose secrets are known."""

import json
import shlex
from typing import Any

from harness import ProgramTest, firmware, make_card


def presses(script: str) -> list[str]:
    return [line.split()[-1] for line in script.splitlines() if " press " in line]


class Explore(ProgramTest):
    def explore(self, image: str, *options: object, status: int = 0) -> Any:
        result = self.beamsim("explore", firmware(image), *options, "--report", "-", status=status)
        self.summary = result.stderr
        return json.loads(result.stdout)

    def repeat(self, script: str, status: int) -> Any:
        """Runs the command that the summary gives for that script."""
        command = next(line for line in self.summary.splitlines() if "beamsim run" in line and script in line)
        report = self.report(*shlex.split(command)[2:], status=status)
        self.assertNotIn("input-cut", [finding["kind"] for finding in report["findings"]])
        return report

    def test_it_finds_six_presses_that_a_counter_checks_against_a_table(self) -> None:
        found = self.explore("secret_table.elf", "--budget", 60, "--record", "worst.input", "--check",
                             status=1)
        script = (self.folder / "worst.input").read_text()
        self.assertEqual(presses(script), ["start", "x", "left", "left", "r", "select", "b"])
        self.assertLessEqual(found["simulated_seconds"], 60)
        tightest = self.repeat("worst.input", status=0)["deadlines"]["tightest"]
        self.assertEqual((tightest["row"], tightest["slack"]), (100, found["min_slack"]))
        self.assertLess(found["min_slack"], 0)

    def test_each_kind_of_trouble_gets_a_script_that_repeats_it(self) -> None:
        (self.folder / "a game-3-hazard.input").write_text("mine")
        (self.folder / "start.input").write_text(
            "# The run ended after frame 36.\n30 pad1 press start\n33 pad1 release start\n")
        found = self.explore("secret_troubles.elf", "--input", "start.input", "--budget", 14,
                             "--record", "a game.input")
        cases = {case["kind"]: case for case in found["cases"]}
        self.assertEqual(list(cases), ["crash", "no-video", "hazard", "tightest", "overrun"])
        for kind, button in ("crash", "l"), ("no-video", "y"), ("hazard", "r"), ("overrun", "x"):
            self.assertEqual(presses(cases[kind]["script"]), ["start", button])
        again = {kind: self.repeat(cases[kind]["script_file"], status)
                 for kind, status in (("crash", 3), ("no-video", 3), ("hazard", 1), ("overrun", 0))}
        self.assertEqual(again["crash"]["end"]["pc"], cases["crash"]["report"]["end"]["pc"])
        self.assertEqual(again["no-video"]["end"]["reason"], "no-video")
        self.assertEqual(again["hazard"]["findings"][0]["kind"], "null-pointer")
        self.assertRegex(self.summary, r"Hazard .* \[null-pointer\]\n")
        self.assertEqual(again["overrun"]["profile"]["game"]["overrun_count"], 1)
        self.assertEqual((self.folder / "a game-3-hazard.input").read_text(), "mine")

    def test_it_goes_on_from_a_state_and_a_script(self) -> None:
        (self.folder / "start.input").write_text("30 pad1 press start\n33 pad1 release start\n")
        self.beamsim("run", firmware("secret_chain.elf"), "--input", "start.input", "--frames", 40,
                     "--save-state", "begun.state")
        taps = "".join(f"{50 + 8 * n} pad1 press {button}\n{54 + 8 * n} pad1 release {button}\n"
                       for n, button in enumerate(["down", "y", "up", "l", "y"]))
        (self.folder / "most.input").write_text(taps)
        found = self.explore("secret_chain.elf", "--load-state", "begun.state", "--input", "most.input",
                             "--budget", 6, "--record", "worst.input", "--min-slack", 0, status=1)
        self.assertEqual(presses(found["cases"][0]["script"]), ["start", "down", "y", "up", "l", "y", "a"])
        self.assertEqual(self.repeat("worst.input", status=0)["deadlines"]["min_slack"], found["min_slack"])

    def test_its_script_may_wait_and_count_game_frames_but_must_come_to_its_end(self) -> None:
        script = self.folder / "begin.input"
        taps = "".join(f"+g{2 * n} pad1 press a\n+g{2 * n + 1} pad1 release a\n" for n in (1, 2, 3))
        script.write_text("g9 pad1 press start\ng9 wait radius != 0\n+g1 expect 0\n" + taps)
        found = self.explore("lantern.elf", "--input", script, "--budget", 1, "--record", "worst.input")
        self.assertEqual(presses(found["cases"][0]["script"])[:4], ["start", "a", "a", "a"])
        self.assertEqual(self.repeat("worst.input", status=0)["deadlines"]["min_slack"], found["min_slack"])
        # Shortening has left this miss a little smaller than the search found it.
        demand = ("--min-slack", found["min_slack"])
        self.explore("lantern.elf", "--input", script, "--budget", 1, *demand, status=1)
        script.write_text("g9 wait radius != 0 within 9")
        refusal = self.beamsim("explore", firmware("lantern.elf"), "--input", script, status=2)
        self.assertIn("begin.input:1: g9 wait radius != 0 within 9: it was never met", refusal.stderr)

    def test_it_leaves_the_card_as_it_is(self) -> None:
        card = make_card(self.folder)
        before = {path: path.is_file() and path.read_bytes() for path in card.rglob("*")}
        self.explore("slow_save.elf", "--sd", card, "--usb1", "none", "--usb2", "none", "--budget", 2)
        self.assertEqual({path: path.is_file() and path.read_bytes() for path in card.rglob("*")}, before)

    def test_firmware_that_never_gets_going(self) -> None:
        self.assertEqual([case["kind"] for case in self.explore("crash.elf", status=3)["cases"]][0], "crash")
        self.explore("crash.elf", "--check", status=1)
        self.assertEqual(self.explore("hello.elf", status=3)["cases"], [])

    def test_it_refuses_to_overwrite_its_script(self) -> None:
        (self.folder / "play.input").write_text("")
        self.beamsim("explore", "ember", "--input", "play.input", "--record", "play.input", status=2)
