"""Profiles, hazards, crashes and logs, on firmware whose mistakes are known by construction."""

import html.parser
import json
import os
import pty
import signal
import subprocess
from pathlib import Path
from typing import Any

from harness import BEAMSIM, ProgramTest, firmware
from PIL import Image, ImageSequence

LINE, FRAME = 5600, 500 * 5600


def mistake(name: str) -> Path:
    return firmware(f"mistake_{name}.elf")


def source_text(place: Any, before: int = 0) -> str:
    """The text of the line that a place in a report names."""
    path, line = place["source"].rsplit(":", 1)
    return Path(path).read_text().splitlines()[int(line) - 1 - before]


def functions(backtrace: Any) -> list[str]:
    return [frame["function"] for frame in backtrace]


class Profile(ProgramTest):
    def check_sums(self, line: Any) -> None:
        blame = line["blame"]
        self.assertEqual(sum(blame["causes"].values()), line["cycles"])
        for grouping in "functions", "inlined", "source_lines":
            self.assertEqual(sum(share["cycles"] for share in blame[grouping]), line["cycles"])
        self.assertEqual(sum(share["cycles"] for share in blame["flash_data"]),
                         blame["causes"].get("flash_data", 0))

    def test_every_miss_is_blamed_and_the_parts_add_up(self) -> None:
        report = self.report(firmware("late_line.elf"), "--frames", 5, "--blame", "3:100", "--blame", "3:201")
        misses, lines = report["deadlines"]["misses"], report["profile"]["lines"]
        self.assertEqual(len(misses), 5)
        for line in misses + lines:
            self.check_sums(line)
        for line, burnt in (misses[4], 7200), (lines[0], 1200 + 6 * 100):
            top = line["blame"]["inlined"][0]
            self.assertEqual(top["name"], "burn")
            self.assertAlmostEqual(top["cycles"], burnt, delta=40)
        self.assertAlmostEqual(lines[1]["blame"]["causes"]["waiting"], -misses[2]["slack"], delta=2)

    def test_the_whole_run_adds_up_and_agrees_with_the_lines(self) -> None:
        report = self.report(firmware("burn.elf"), "--frames", 6, "--from-frame", 3, "--profile")
        profile, costs = report["profile"], [function["self_cycles"] for function in report["functions"]]
        self.assertEqual(costs, sorted(costs, reverse=True))
        self.assertAlmostEqual(profile["cycles"], 4 * FRAME, delta=100)
        self.assertAlmostEqual(profile["causes"]["exception"] / (4 * 500), 12 + 9, delta=8)
        self.assertEqual(sum(costs) + profile["causes"]["exception"] + profile["sleep_cycles"],
                         profile["cycles"])
        work = sum(line["mean"] * line["count"] for line in report["lines"])
        self.assertAlmostEqual(sum(function["line_cycles"] for function in report["functions"]) / work, 0.99,
                               delta=0.01)

    def test_a_profile_changes_nothing_and_is_the_same_on_unicorn(self) -> None:
        run = [mistake("preempted"), "--frames", 2]
        plain, fast = self.report(*run), self.report(*run, "--blame", "2:99")
        slow = self.report(*run, "--blame", "2:99", "--no-jit")
        for key in "cycles", "instructions", "lines", "frame_hash":
            self.assertEqual(plain[key], fast[key])
        self.assertEqual(fast | {"host_seconds": 0}, slow | {"host_seconds": 0})
        line = fast["profile"]["lines"][0]
        self.check_sums(line)
        self.assertAlmostEqual(line["blame"]["causes"]["preempted"], 1000, delta=60)

    def test_the_first_frame_after_a_saved_state_is_blamed_and_checked(self) -> None:
        self.beamsim("run", mistake("null_pointer"), "--frames", 3, "--save-state", "a.state")
        report = self.report(mistake("null_pointer"), "--load-state", "a.state", "--frames", 1,
                             "--from-frame", 4, "--blame", "4:99", "--check", status=1)
        self.check_sums(report["profile"]["lines"][0])
        self.assertIn("write_null", [function["name"] for function in report["functions"]])

    def test_addresses_stand_in_for_symbols(self) -> None:
        (self.folder / "a.bin").write_bytes(firmware("late_line.bin").read_bytes())
        miss = self.report("a.bin", "--frames", 1, "--profile")["deadlines"]["misses"][0]
        self.check_sums(miss)
        self.assertRegex(miss["blame"]["source_lines"][0]["name"], "^0x0800[0-9a-f]{4}$")

    def test_functions_are_recovered_from_their_calls(self) -> None:
        (self.folder / "a.bin").write_bytes(firmware("timed_game.bin").read_bytes())
        table = subprocess.check_output(["arm-none-eabi-nm", firmware("timed_game.elf")], text=True)
        address = {name: value for value, _, name in map(str.split, table.splitlines())}
        named, bare = (self.report(image, "--frames", 3, "--profile")["functions"]
                       for image in (firmware("timed_game.elf"), "a.bin"))
        recovered = {function["name"]: function["self_cycles"] for function in bare}
        for function in named:
            if function["name"] in ("draw", "plan", "think", "add_up"):
                self.assertEqual(recovered.pop("sub_" + address[function["name"]]), function["self_cycles"])
        self.assertEqual(len(bare) - len(recovered), 4)

    def test_a_plain_run_names_the_overruns_of_a_profile_and_their_culprit(self) -> None:
        for image, frames, overruns in (("timed_game.elf", 54, [20, 50]), ("mistake_slow.elf", 12, [7]),
                                        ("mistake_polling.elf", 12, [7]), ("mistake_fading.elf", 12, [])):
            with self.subTest(image):
                plain = self.report(firmware(image), "--frames", frames)["game"]
                traced = self.report(firmware(image), "--frames", frames, "--profile")["profile"]["game"]
                self.assertEqual([overrun["frame"] for overrun in plain["overruns"]], overruns)
                exact = {overrun["frame"]: overrun for overrun in traced["overruns"]}
                self.assertEqual(len(plain["longest"]), len(overruns))
                for overrun in plain["longest"]:
                    for key in "cycles", "logic_cycles":
                        self.assertEqual(overrun[key], exact[overrun["frame"]][key])
                    if image == "timed_game.elf":
                        self.assertIn("slow frame", source_text(overrun["culprit"]))
        self.assertRegex(self.beamsim("run", firmware("timed_game.elf"), "--frames", 24).stdout,
                         r"Overruns +1 of .*\n  frame 20: .*\n.* plan .*\n"
                         r".*timed_game.c:\d+ in plan, called from")

    def test_overruns_underruns_and_the_stack(self) -> None:
        profile = self.report(mistake("slow"), "--frames", 20, "--profile", "--check")["profile"]
        overrun = profile["game"]["overruns"][0]
        self.assertEqual(overrun["frame"], 7)
        self.assertAlmostEqual(overrun["cycles"], 3 * FRAME, delta=LINE)
        free = profile["game"]["free_cycles"]["max"]
        self.assertAlmostEqual(overrun["logic_cycles"] / free, 2.5, delta=0.15)
        self.assertEqual(profile["sound"]["underrun_frames"], [13])
        sound = self.report(firmware("lighthouse.elf"), "--frames", 12, "--profile")["profile"]
        self.assertEqual((sound["game"]["overrun_count"], sound["sound"]["underrun_count"]), (0, 0))
        self.assertGreater(min(sound["game"]["frames"], sound["sound"]["buffers"]), 6)
        stack = self.report(mistake("deep_stack"), "--frames", 2, "--profile")["profile"]["stack"]
        self.assertAlmostEqual(stack["used"], 1001 * 16, delta=200)

    def test_a_wait_that_polls_is_found_too(self) -> None:
        game = self.report(mistake("polling"), "--frames", 12, "--profile")["profile"]["game"]
        self.assertEqual([overrun["frame"] for overrun in game["overruns"]], [7])
        self.assertAlmostEqual(game["overruns"][0]["cycles"], 1.3 * FRAME, delta=LINE)
        self.assertAlmostEqual(game["logic_cycles"]["min"] / FRAME, 0.1, delta=0.01)

    def test_a_wait_is_found_among_many_words_that_count_frames(self) -> None:
        game = self.report(mistake("fading"), "--frames", 12, "--profile")["profile"]["game"]
        self.assertGreater(game["frames"], 6)
        self.assertEqual(game["overrun_count"], 0)

    def test_doubles_are_named_as_a_cause(self) -> None:
        text = self.beamsim("run", firmware("doubles.elf"), "--frames", 2, "--profile").stdout
        self.assertRegex(text, r"[3-9],\d{3} of this line's cycles go to `double` arithmetic")

    def test_a_line_with_time_to_spare_gets_no_advice(self) -> None:
        report = self.report(firmware("burn.elf"), "--frames", 2, "--blame", "2:10", "--blame", "2:470")
        lines = report["profile"]["lines"]
        self.assertEqual([bool(line["blame"]["advice"]) for line in lines[:2]], [False, True])

    def test_the_walkthrough(self) -> None:
        run = ["--frames", 5, "--profile", "--check", "--report"]
        summary = self.beamsim("run", firmware("rainbow.elf"), *run, "a.json", status=1).stdout
        self.assertRegex(summary, r"cycles are flash misses on `palette` \(512 bytes\)")
        self.assertLessEqual(summary.count("\n"), 40)
        self.beamsim("run", firmware("rainbow_fixed.elf"), *run, "b.json")
        comparison = self.beamsim("compare", "a.json", "b.json").stdout
        self.assertRegex(comparison, r"missed deadlines +(\d+) +0 +-\1\n")
        self.assertRegex(comparison, r"lines faster.*\n  .*\(line 2[345]\d\) ")
        backwards = self.beamsim("compare", "b.json", "a.json").stdout
        self.assertRegex(backwards, r"lines slower.*\n  .*\(line 2[345]\d\) ")
        self.assertNotIn("slower", self.beamsim("compare", "a.json", "a.json").stdout)

    def test_figures_for_a_frame_add_up_to_one_however_the_run_is_cut(self) -> None:
        image = firmware("rainbow_fixed.elf")
        self.beamsim("run", image, "--frames", 6, "--save-state", "edge")
        self.beamsim("run", image, "--load-state", "edge", "--seconds", 0.008, "--save-state", "middle")
        steady = self.report(image, "--from-frame", 3, "--frames", 4, "--profile")
        draw = next(one["self_cycles"] / 2 for one in steady["functions"] if one["name"] == "draw")
        awake = sum(one["self_cycles"] for one in steady["functions"]) / 2
        free = steady["profile"]["game"]["free_cycles"]["min"]
        for frames, run in ((2, "--frames 2"), (2, "--load-state edge --frames 2"),
                            (2, "--load-state edge --from-frame 8 --frames 3"),
                            (3, "--load-state edge --from-frame 2 --frames 3"),
                            (3, "--load-state middle --frames 3")):
            with self.subTest(run):
                summary = self.beamsim("run", image, *run.split(), "--html", "a.html", "--report", "a.json")
                report = json.loads((self.folder / "a.json").read_text())
                costs = {one["name"]: one["cycles_per_frame"] for one in report["functions"]}
                self.assertAlmostEqual(sum(costs.values()) / awake, 1, delta=0.01)
                self.assertAlmostEqual(costs["draw"] / draw, 1, delta=0.01)
                self.assertAlmostEqual(report["profile"]["game"]["free_cycles"]["min"] / free, 1, delta=0.01)
                self.assertRegex(summary.stdout, rf"Share of a frame.*\n  draw +{draw / FRAME:.0%}")
                shown = f"{int(costs['draw']):,}"[:-2]
                self.assertIn(f"<td>draw</td>\n<td>{shown}", (self.folder / "a.html").read_text())
                comparison = self.beamsim("compare", "a.json", "a.json").stdout
                self.assertRegex(comparison, rf"frames +{frames} +{frames} ")
                del report["profile"], report["functions"]
                (self.folder / "b.json").write_text(json.dumps(report))
                comparison = self.beamsim("compare", "a.json", "b.json").stdout
                self.assertRegex(comparison, rf"frames +{frames} +{frames} ")

    def test_bad_input_is_refused_by_name(self) -> None:
        deep = '{"format": 1, "a": ' + "[" * 100000 + "]" * 100000 + ', "b": 1, "c": 1}'
        for text in "", "[" * 100000, deep, '{"format": 2}', '{"format": 1, "frames": "x"}':
            (self.folder / "a.json").write_text(text)
            self.assertIn("a.json", self.beamsim("compare", "a.json", "a.json", status=2).stderr)
        for line in "17", "0:1", "1:", "1:-2", "1:2x", "1:row":
            self.assertIn(line, self.beamsim("run", "--blame", line, status=2).stderr)
        self.assertIn("frame 601", self.beamsim("run", "--blame", "601:0", status=2).stderr)

    def test_a_line_can_be_asked_for_by_the_name_that_the_summary_gives_it(self) -> None:
        def blame(image: str, address: str) -> str:
            return self.beamsim("run", firmware(image), "--frames", 2, "--blame", address).stdout

        for name in "vga_line 201", "row 201", "line 200":
            text = blame("late_line.elf", f"frame 2, {name}")
            self.assertRegex(text, r"Frame 2, vga_line 201 \(line 200\): .* over\n")
            self.assertNotIn("A number alone", text)
        self.assertIn("For vga_line 201, give 2:vga_line201.", blame("late_line.elf", "2:201"))
        self.assertIn("For vga_line 239, give 2:vga_line239.", blame("pattern_320x240.elf", "2:239"))
        self.assertNotIn("A number alone", blame("pattern_320x240.elf", "2:240"))
        self.assertRegex(blame("pattern_320x240.elf", "2:row100"),
                         r"(?s)Frame 2, vga_line 100, first half.*Frame 2, vga_line 100, second half")


class Hazards(ProgramTest):
    def hazard(self, name: str, kind: str, *options: object) -> Any:
        findings = self.report(mistake(name), "--frames", 4, "--check", *options, status=1)["findings"]
        self.assertIn(kind, [finding["kind"] for finding in findings])
        return next(finding for finding in findings if finding["kind"] == kind)

    def test_null_pointer(self) -> None:
        found = self.hazard("null_pointer", "null-pointer")
        self.assertEqual((found["frame"], found["row"], found["address"], found["count"]), (2, 100, 12, 3))
        self.assertIn("null[3] = 1", source_text(found))
        self.assertEqual(functions(found["backtrace"])[:2], ["write_null", "draw"])
        self.assertEqual(self.hazard("null_pointer", "flash-write")["pc"], found["pc"])

    def test_a_store_into_pixels(self) -> None:
        found = self.hazard("pixel_race", "pixel-race")
        self.assertEqual((found["function"], found["row"], found["variable"]),
                         ("draw_on_last_row", 100, "buffers"))

    def test_dma(self) -> None:
        found = self.hazard("dma_to_ccm", "dma-error")
        self.assertEqual(found["variable"], "far_buffer")
        self.assertIn("dma_to_ccm", functions(found["backtrace"]))
        self.assertIn("cpsie", source_text(self.hazard("masked", "dma-late"), before=1))
        self.assertEqual(self.hazard("dma_starved", "dma-starved")["row"], 100)

    def test_the_stack_running_into_data(self) -> None:
        self.assertEqual(self.hazard("deep_stack", "stack-overflow")["function"], "descend")
        self.assertEqual(self.hazard("large_frame", "stack-overflow")["function"], "use_large_array")

    def test_one_that_recurs_fails_a_check_that_starts_later(self) -> None:
        for name, kind in ("clock_off", "clock-off"), ("dma_to_ccm", "dma-error"):
            self.assertEqual(self.hazard(name, kind, "--from-frame", 3)["frame"], 1)

    def test_one_that_lasts_fails_a_check_that_starts_later_or_from_a_state(self) -> None:
        for name, kind in (("fast_pixels", "dma-too-slow"), ("no_fifo", "dma-underrun"),
                           ("dead_stream", "dma-error"), ("still_timer", "timer-preload")):
            with self.subTest(name):
                found = self.hazard(name, kind, "--from-frame", 4, "--save-state", "a.state")
                self.assertLessEqual(found["frame"], 2)
                self.assertGreater(found["last_cycle"], found["cycle"] + 1.5 * FRAME)
                resumed = self.hazard(name, kind, "--load-state", "a.state")
                self.assertEqual(resumed["message"], found["message"])

    def test_a_stream_that_fails_later_is_placed_where_it_was_started(self) -> None:
        found = self.hazard("dead_stream", "dma-error")
        self.assertEqual((found["function"], found["variable"], found["count"]),
                         ("dead_stream", "far_buffer", 1))
        self.assertEqual(functions(found["backtrace"])[:2], ["dead_stream", "main"])

    def test_another_handler_is_blamed_only_if_it_made_the_line_late(self) -> None:
        found = self.hazard("long_handler", "dma-late")
        self.assertEqual(found["function"], "systick_handler")
        self.assertIn("SysTick held up", found["message"])
        report = self.report(mistake("slow_row"), "--frames", 4)
        self.assertEqual((report["deadlines"]["misses"][0]["row"], report["findings"]), (100, []))

    def test_a_stream_that_does_not_start_blames_no_line(self) -> None:
        text = self.beamsim("run", mistake("flags_left_set"), "--frames", 2).stderr
        self.assertRegex(text, r"did not start, as TCIF or TEIF had not been cleared.*\n  at .*mistakes.c:76")
        self.assertNotIn("late", text)

    def test_a_picture_that_is_lost_and_comes_back_fails_a_check(self) -> None:
        found, = self.report(mistake("long_mask"), "--frames", 8, "--check", status=1)["findings"]
        self.assertEqual((found["kind"], found["severity"]), ("sync-lost", "hazard"))
        self.beamsim("run", mistake("long_mask"), "--frames", 8, "--from-frame", 6, "--check")

    def test_a_hang_is_explained_and_fails_a_check(self) -> None:
        for status, *check in (0,), (3, "--check"):
            text = self.beamsim("run", mistake("hang"), "--seconds", 0.4, *check, status=status).stderr
            self.assertRegex(text, r"no video for .* after frame \d.*\n.*mistakes.c")
            self.assertNotIn("--board", text)

    def test_a_file_that_presets_ram_fails_a_check(self) -> None:
        (self.folder / "data").write_bytes(b"\0\0\0\0junk")
        subprocess.run(["arm-none-eabi-objcopy", "-O", "ihex", "--add-section", ".preset=data",
                        "--set-section-flags", ".preset=alloc,load", "--change-section-address",
                        ".preset=0x20010000", firmware("pattern_640x480.elf"), "preset.hex"],
                       cwd=self.folder, check=True, capture_output=True)
        found, = self.report("preset.hex", "--frames", 3, "--from-frame", 2, "--check", status=1)["findings"]
        self.assertEqual((found["kind"], found["address"]), ("preset-ram", 0x20010004))

    def test_a_games_own_last_screen_is_no_crash(self) -> None:
        self.beamsim("run", firmware("game_over.elf"), "--frames", 5, "--check")

    def test_what_only_looks_like_a_mistake(self) -> None:
        result = self.beamsim("run", firmware("look_alikes.elf"), "--report", "a.json")
        self.assertEqual(result.stdout, "game over\n")
        findings = json.loads((self.folder / "a.json").read_text())["findings"]
        self.assertEqual([(found["kind"], found["function"], found["count"]) for found in findings],
                         [("null-pointer", "read_null", 1)])

    def test_a_miss_is_no_hazard(self) -> None:
        for name in "late_line.elf", "rainbow.elf", "lighthouse.elf":
            self.assertEqual(self.report(firmware(name), "--frames", 4)["findings"], [])


class Crashes(ProgramTest):
    def test_a_backtrace_goes_through_the_exception_frame(self) -> None:
        end = self.report(mistake("handler_crash"), status=3)["end"]
        self.assertEqual((end["frame"], end["row"]), (2, 100))
        self.assertRegex(end["instruction"], r"^ldr r\d, \[r\d\]$")
        self.assertEqual(functions(end["backtrace"]), ["read_nowhere", "draw_nowhere", "draw", "pause",
                                                       "handler_crash", "main", "reset_handler"])
        self.assertEqual(end["backtrace"][3]["interrupted_by"], 16 + 50)
        self.assertIn("pause(CYCLES_A_FRAME)", source_text(end["backtrace"][4]))

    def test_a_lost_return_address_is_traced_to_the_store_that_wiped_it(self) -> None:
        text = self.beamsim("run", mistake("wiped_stack"), status=3).stderr
        self.assertRegex(text, r"`pop \{.*pc\}` at memset.*called from main")
        self.assertRegex(text, r"return address.*last written by `str.*` at memset")

    def test_die_shows_its_codes(self) -> None:
        end = self.report(mistake("gives_up"), status=3)["end"]
        self.assertEqual(end["die_codes"], [3, 7])
        self.assertIn("die(3, 7)", end["message"])
        self.assertEqual(functions(end["backtrace"])[:2], ["die", "gives_up"])

    def test_messages_are_formatted_at_no_cost(self) -> None:
        lines = self.beamsim("run", mistake("logs"), "--frames", 1).stdout.splitlines()
        self.assertEqual(lines[0], "frame %d: %5s|%-4d|%03x|%c|%.2f|%d|%*d|100%%"
                         % (1, "ab", -7, 255, "z", 2.5, -5000000000, 3, 1))
        self.assertEqual((lines[1].rstrip(), len(lines[1])), ("(null) (bad pointer) %n%y", 1024))
        self.assertNotIn("null", self.beamsim("run", mistake("logs"), "--frames", 1, "--no-log").stdout)
        logged = self.report(mistake("logs"), "--frames", 2)
        silent = self.report(mistake("logs"), "--frames", 2, "--no-log")
        self.assertEqual(logged | {"host_seconds": 0}, silent | {"host_seconds": 0})

    def test_a_flood_of_messages_is_bounded_and_not_silenced(self) -> None:
        result = self.beamsim("run", mistake("log_flood"), "--frames", 6, "--report", "-")
        frames = [int(line) for line in result.stderr.splitlines() if len(line) == 999]
        self.assertAlmostEqual(1000 * len(frames), 2 ** 20 + 5 / 60 * 2 ** 16, delta=2000)
        self.assertGreaterEqual(frames[-1], 5)
        self.assertEqual([found["kind"] for found in json.loads(result.stdout)["findings"]], ["log-limit"])

    def test_another_programs_code_gets_none_of_the_images_symbols(self) -> None:
        def end_of(image: Path, loader: str) -> Any:
            return self.report(image, "--bootloader", firmware(f"{loader}.bin"), status=3)["end"]

        for loader, start in ("loader_in_ram", 0x20000000), ("loader_that_erases", 0x08004000):
            end = end_of(firmware("run_in_sram.elf"), loader)
            self.assertIn(end["pc"], range(start, start + 512))
            self.assertFalse({"function", "source"} & set(end))
        end = end_of(mistake("handler_crash"), "boot_loader")
        self.assertEqual((end["function"], end["vga_line"]), ("draw_nowhere", 100))


class Outputs(ProgramTest):
    def test_the_trace_has_nested_slices_in_real_time(self) -> None:
        self.beamsim("run", firmware("late_line.elf"), "--frames", 9, "--from-frame", 8, "--trace", "a.json")
        slices = [one for one in json.loads((self.folder / "a.json").read_text())["traceEvents"]
                  if one["ph"] == "X"]
        late = [one for one in slices if one["name"].startswith("LATE")]
        self.assertEqual([(one["args"]["frame"], one["args"]["line"]) for one in late], [(8, 200), (9, 200)])
        self.assertAlmostEqual(late[1]["ts"] - late[0]["ts"], 1e6 / 60, places=2)
        self.assertEqual(sum(one["name"] == "draw" for one in slices), 2 * 480)
        for track in 1, 2, 3:
            ends: list[int] = []
            for one in (one for one in slices if one["tid"] == track):
                start, end = round(1000 * one["ts"]), round(1000 * (one["ts"] + one["dur"]))
                ends = [other for other in ends if other > start] + [end]
                self.assertEqual(end, min(ends))

    def test_the_page_stands_alone_and_names_stay_text(self) -> None:
        image = firmware("rainbow.elf").read_bytes().replace(b"palette\0", b"<i a='>\0")
        (self.folder / "<u>.elf").write_bytes(image)
        self.beamsim("run", "<u>.elf", "--frames", 3, "--html", "a.html")
        tags: set[str] = set()
        links: list[str] = []
        texts: list[str] = []

        class Reader(html.parser.HTMLParser):
            def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
                tags.add(tag)
                links.extend(str(value)[:15] for name, value in attrs if name in ("href", "src"))

            def handle_data(self, data: str) -> None:
                texts.append(data)

        Reader().feed((self.folder / "a.html").read_text())
        self.assertFalse(tags & {"i", "u", "script", "link", "pre"})
        self.assertEqual(links, ["data:image/png;"] * 3)
        self.assertIn("flash misses on `<i a='>`", "".join(texts))

    def test_the_page_shows_the_worst_frame_and_its_source_but_no_other_file(self) -> None:
        self.beamsim("run", firmware("timed_game.elf"), "--frames", 23, "--html", "a.html")
        page = (self.folder / "a.html").read_text()
        for words in "The worst frame: 15", "// The slow line.", "// The slow frame.", "work, in cycles":
            self.assertIn(words, page)
        image = firmware("timed_game.elf").read_bytes().replace(b"timed_game.c\0", b"top_secret.k\0")
        (self.folder / "a.elf").write_bytes(image)
        (self.folder / "top_secret.k").write_text("hidden\n" * 100)
        os.utime(self.folder / "top_secret.k", (0, 0))
        self.beamsim("run", "a.elf", "--frames", 2, "--html", "a.html")
        self.assertIn("top_secret.k:", (self.folder / "a.html").read_text())
        self.assertNotIn("hidden", (self.folder / "a.html").read_text())

    def test_the_clip_plays_the_frames_at_their_speed(self) -> None:
        self.beamsim("run", firmware("rainbow_fixed.elf"),
                     "--frames=11", "--clip=a.gif", "--screenshot=a.png")
        with Image.open(self.folder / "a.gif") as clip:
            frames = [(one.info["duration"], one.convert("RGB")) for one in ImageSequence.Iterator(clip)]
        self.assertEqual((len(frames), sum(delay for delay, _ in frames)), (6, 200))
        self.assertEqual(frames[-1][1].tobytes(), self.picture("a.png").tobytes())

    def test_a_clip_of_many_colours_comes_close(self) -> None:
        self.beamsim("run", firmware("pattern_640x480.elf"),
                     "--frames=1", "--clip=a.gif", "--screenshot=a.png")
        clip, exact = self.picture("a.gif").tobytes(), self.picture("a.png").tobytes()
        self.assertLess(sum(abs(a - b) for a, b in zip(clip, exact, strict=True)) / len(exact), 16)

    def test_a_terminal_shows_progress(self) -> None:
        screen, terminal = pty.openpty()
        command = [str(BEAMSIM), "run", "--frames", "1000000"]
        with subprocess.Popen(command, stdout=terminal, stderr=terminal) as run:
            os.close(terminal)
            text = b""
            while b"to go" not in text:
                text += os.read(screen, 4096)
            run.send_signal(signal.SIGINT)
        os.close(screen)
        self.assertRegex(text, rb"\d%  frame [\d,]+, 0 missed")
