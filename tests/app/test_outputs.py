"""Every output ends well when the host does not cooperate: whole or untouched, and costing no other."""

import json
import os
import resource
import select
import shutil
import signal
import subprocess
import time
import wave
from pathlib import Path
from typing import Any

from harness import BEAMSIM, ProgramTest, firmware, make_card
from PIL import Image

OUTPUTS = {"--report": "report.json", "--screenshot": "shot.png", "--wav": "sound.wav", "--clip": "clip.gif",
           "--trace": "trace.json", "--html": "page.html", "--vcd": "pins.vcd", "--save-state": "state",
           "--record": "input"}
ALL = [word for pair in OUTPUTS.items() for word in pair]


class OutputTest(ProgramTest):
    image = firmware("usb_input.bin")
    card: tuple[object, ...] = ()

    def start(self, *arguments: object, **options: Any) -> "subprocess.Popen[str]":
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        run: subprocess.Popen[str] = self.enterContext(
            subprocess.Popen([BEAMSIM, "run", *map(str, arguments)], cwd=self.folder, text=True, **options))
        self.addCleanup(run.kill)
        return run

    def assert_whole(self, name: str) -> None:
        path = self.folder / name
        if path.suffix == ".json":
            self.assertTrue(json.loads(path.read_text()))
        elif path.suffix in (".png", ".gif"):
            with Image.open(path) as picture:
                picture.seek(getattr(picture, "n_frames", 1) - 1)
                picture.load()
        elif path.suffix == ".wav":
            with wave.open(str(path)) as sound:
                self.assertEqual(44 + 4 * sound.getnframes(), path.stat().st_size)
        elif name == "state":
            self.beamsim("run", self.image, "--load-state", name, "--seconds", 0.001, *self.card)
        else:
            patterns = {"page.html": r"</html>\s*\Z", "pins.vcd": r"\$enddefinitions", "input": r"^# The run"}
            self.assertRegex(path.read_text(), patterns[name])


class FullDisk(OutputTest):
    def test_each_output_fails_alone(self) -> None:
        for option in OUTPUTS:
            others = {"--record": "input", "--screenshot": "shot.png", "--wav": "sound.wav"}
            others.pop(option, None)
            if option == "--wav":  # Its header is written first, so the run is refused.
                others = {}
            with self.subTest(option):
                result = self.beamsim("run", self.image, "--frames", 3, option, "/dev/full",
                                      *(f"{key}={name}" for key, name in others.items()), status=2)
                self.assertRegex(result.stderr, "/dev/full: cannot be written: .*No space left")
                for name in others.values():
                    self.assert_whole(name)
                    (self.folder / name).unlink()

    def with_room_for(self, size: int, *arguments: object) -> str:
        run = self.start(*arguments,
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)))
        errors = run.communicate()[1]
        self.assertEqual(run.returncode, 2, errors)
        return errors

    def test_a_disk_that_fills_up_leaves_the_old_files(self) -> None:
        for name in OUTPUTS.values():
            (self.folder / name).write_text("old")
        errors = self.with_room_for(1000, self.image, "--frames", 3, *ALL)
        self.assertEqual(self.files(), sorted(OUTPUTS.values()))
        self.assert_whole("input")
        for name in set(OUTPUTS.values()) - {"input"}:
            self.assertIn(f"{name}: cannot be written", errors)
            self.assertEqual((self.folder / name).read_text(), "old")

    def test_a_card_keeps_its_old_file(self) -> None:
        card = make_card(self.folder)
        errors = self.with_room_for(3, firmware("sd_card.bin"), "--sd", card, "--sd-write")
        self.assertIn("card: not saved: File too large", errors)
        self.assertEqual((card / "save.dat").read_text(), "0 runs")

    def test_the_report_has_the_status_of_a_run_that_could_not_save(self) -> None:
        (self.folder / "script").write_text("30 pad1 press start\n")  # It answers on the serial port.
        for option in "--screenshot", "--save-state", "--serial":
            report = self.report(firmware("tiles.bin"), "--input", "script", "--frames", 40,
                                 option, "/dev/full", status=2)
            self.assertEqual(report["end"]["status"], 2)
        with open("/dev/full", "w") as full:
            self.assertEqual(self.start(self.image, "--frames=1", "--report=report", stdout=full).wait(), 2)
        self.assertEqual(json.loads((self.folder / "report").read_text())["end"]["status"], 2)

    def test_saves_that_the_card_cannot_take_are_kept_in_a_state(self) -> None:
        card = make_card(self.folder)
        (card / ".beamsim-undo").touch()  # No save is made without its history.
        arguments = "run", firmware("sd_card.bin"), "--sd", card, "--sd-write"
        errors = self.beamsim(*arguments, status=2).stderr
        self.assertEqual((card / "save.dat").read_text(), "0 runs")
        copies = Path(errors.partition("saved are in ")[2].partition(": copy")[0])
        self.assertEqual({path.name: path.read_text() for path in copies.iterdir()}, {"save.dat": "1 runs"})
        (card / ".beamsim-undo").unlink()
        self.beamsim(*arguments[:-1], *errors.partition("card, and: ")[2].partition("\n")[0].split())
        self.assertEqual((card / "save.dat").read_text(), "1 runs")

    def test_a_log_in_the_cards_folder_is_no_part_of_the_card(self) -> None:
        card = make_card(self.folder)
        arguments = str(firmware("slow_save.elf")), f"--sd={card}", "--frames=10"
        with open(card / "log.txt", "w") as log:
            self.assertEqual(self.start(*arguments, "--save-state=state", stdout=log).wait(), 0)
        self.beamsim("run", *arguments, "--load-state=state")

    def test_a_refused_run_leaves_the_serial_file(self) -> None:
        (self.folder / "log").write_text("old")
        (self.folder / "bad").write_text("neither a state nor a script")
        no_display = {**os.environ, "SDL_VIDEODRIVER": "none"}
        for options in (["run", "--load-state=bad"], ["run", "--input=bad"], ["run", "--wav=absent/a"],
                        ["run", "--from-frame=700"], ["run", "--report=log"], []):
            self.beamsim(*options, self.image, "--serial=log", status=2, env=no_display)
            self.assertEqual((self.folder / "log").read_text(), "old")

    def test_standard_output(self) -> None:
        for arguments in ([str(self.image), "--frames=1", "--report=-"], [str(self.image), "--frames=1"],
                          [str(firmware("hello.bin"))]):
            with open("/dev/full", "w") as full:
                run = self.start(*arguments, stdout=full)
            self.assertRegex(run.communicate()[1], "cannot (be written|write)")
            self.assertEqual(run.returncode, 2)

    def test_an_unwritable_path_is_refused_before_the_run(self) -> None:
        (self.folder / "loop").symlink_to("loop")
        paths = ["absent/file", ".", "loop", "x" * 300, f"{self.image}/file"]
        for index, option in enumerate([*OUTPUTS, "--serial"]):
            for path in paths[index % len(paths)], paths[0]:
                result = self.beamsim("run", firmware("hello.bin"), option, path, status=2)
                self.assertIn(f"{path}: cannot be written", result.stderr)
                self.assertEqual((result.stdout, self.files()), ("", ["loop"]))


class Interruptions(OutputTest):
    def start_a_long_run(self, **options: Any) -> "subprocess.Popen[str]":
        """Returns once the firmware has been heard, by when every file is open."""
        self.image = firmware("tiles.bin")
        (self.folder / "script").write_text("30 pad1 press start\n")  # It answers on the serial port.
        run = self.start(self.image, "--input", "script", "--serial", "/dev/stdout", "--frames", 10**6,
                         "--vcd-frames", 2, *ALL, **options)
        assert run.stdout
        self.assertTrue(run.stdout.readline())
        return run

    def test_a_signal_that_comes_twice_ends_the_run_with_every_file_whole(self) -> None:
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            run = self.start_a_long_run(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
            run.send_signal(number)
            time.sleep(0.002)  # Or the kernel would merge the two.
            run.send_signal(number)
            run.communicate()
            self.assertEqual(run.returncode, 130)
            self.assertIn('"reason": "interrupted"', (self.folder / "report.json").read_text())
            for name in OUTPUTS.values():
                self.assert_whole(name)
                (self.folder / name).unlink()

    def test_only_a_deliberate_second_ctrl_c_ends_a_run_that_cannot_finish(self) -> None:
        os.mkfifo(self.folder / "pipe")
        reader = os.open(self.folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        run = self.start(self.image, "--frames", 3, "--vcd", "pipe")
        select.select([reader], [], [])  # The pipe fills up, as nobody reads it.
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGTERM, signal.SIGHUP:
            run.send_signal(number)
            time.sleep(0.2)
        self.assertIsNone(run.poll())
        run.send_signal(signal.SIGINT)
        self.assertEqual(run.wait(), -signal.SIGINT)

    def test_under_nohup_a_hangup_is_ignored(self) -> None:
        run = self.start(firmware("usb_input.bin"), "--frames", 200, "--report", "out",
                         preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
        while run.poll() is None:
            run.send_signal(signal.SIGHUP)
            time.sleep(0.01)
        self.assertEqual(json.loads((self.folder / "out").read_text())["frames"], 200)

    def test_a_killed_run_leaves_nothing(self) -> None:
        run = self.start_a_long_run()
        run.kill()
        run.wait()
        self.assertEqual(self.files(), ["script"])

    def test_nobody_need_read_the_messages(self) -> None:
        self.image, self.card = firmware("sd_card.bin"), ("--sd", make_card(self.folder))
        reader, writer = os.pipe()
        os.close(reader)
        for saves in "", "--sd-write":
            self.start(self.image, *self.card, *saves.split(), *ALL, stdout=writer, stderr=writer).wait()
            for name in OUTPUTS.values():
                self.assert_whole(name)
                (self.folder / name).unlink()
        os.close(writer)
        self.assertEqual((self.folder / "card/save.dat").read_text(), "1 runs")

    def test_no_file_takes_the_place_of_a_closed_stream(self) -> None:
        run = self.start(firmware("hello.bin"), "--report", "report.json", preexec_fn=lambda: os.close(1))
        self.assertEqual(run.wait(), 0)
        self.assert_whole("report.json")


class Overwriting(ProgramTest):
    def contents(self) -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def test_no_output_replaces_an_input_by_any_name(self) -> None:
        for name in "sd_card.bin", "sd_card.elf":
            shutil.copy(firmware(name), self.folder)
        make_card(self.folder)
        (self.folder / "script").write_text("1 button press\n")
        arguments = "run", "sd_card.bin", "--sd", "card", "--input", "script", "--seconds", 0.001
        self.beamsim(*arguments, "--save-state", "state")
        paths = []
        for index, name in enumerate(["sd_card.bin", "sd_card.elf", "script", "card/data/text.txt", "state"]):
            (self.folder / f"soft{index}").symlink_to(name)
            (self.folder / f"hard{index}").hardlink_to(self.folder / name)
            paths += [f"card/../{name}", f"soft{index}", f"hard{index}"]
        before = self.contents()
        for index, path in enumerate([*paths, "card/save.dat"]):
            options = [option for option in OUTPUTS if option != "--save-state" or index < len(paths) - 3]
            for option in "--serial", options[index % len(options)]:
                result = self.beamsim(*arguments, "--load-state", "state", option, path, status=2)
                self.assertIn(f"{option} would overwrite", result.stderr)
        self.assertEqual(self.contents(), before)

    def test_two_outputs_cannot_meet_through_a_link_to_nothing(self) -> None:
        (self.folder / "link").symlink_to("new")
        arguments = "run", firmware("hello.bin"), "--report", "link"
        self.assertIn("would overwrite", self.beamsim(*arguments, "--wav", "new", status=2).stderr)
        self.beamsim(*arguments)
        self.assertEqual(json.loads((self.folder / "new").read_text())["format"], 1)

    def test_a_run_may_be_repeated_with_its_outputs_in_the_cards_folder(self) -> None:
        arguments = "run", firmware("hello.bin"), "--sd", ".", "--report", "report", "--serial", "log"
        self.beamsim(*arguments)
        self.beamsim(*arguments)
        (self.folder / "report").write_text("now the user's")
        self.assertIn("would overwrite a file of the SD card", self.beamsim(*arguments, status=2).stderr)

    def test_outputs_are_no_part_of_the_card(self) -> None:
        make_card(self.folder)
        arguments = firmware("sd_card.bin"), "--sd", "card"
        straight = self.report(*arguments)
        self.beamsim("run", *arguments, "--frames", 10, "--save-state", "card/a.state",
                     "--screenshot", "card/a.png")
        self.beamsim("run", *arguments, "--frames", 1, "--wav", "card/data/b.wav", "--record", "card/b.input")
        resumed = self.report(*arguments, "--load-state", "card/a.state")
        self.assertEqual(resumed["cycles"], straight["cycles"])
        (self.folder / "card/a.state").rename(self.folder / "card/renamed.state")
        resumed = self.report(*arguments, "--load-state", "card/renamed.state")
        self.assertEqual(resumed["cycles"], straight["cycles"])

    def test_a_replaced_file_keeps_its_permissions_and_a_long_name_will_do(self) -> None:
        path = self.folder / ("x" * 255)
        path.touch(0o600)
        self.beamsim("run", firmware("hello.bin"), "--report", path)
        self.assertEqual(path.stat().st_mode & 0o777, 0o600)
        self.assertGreater(path.stat().st_size, 0)
