"""Save states across processes, and the GDB server with a real GDB."""

import re
import socket
from pathlib import Path

from gdb_harness import GdbTest
from harness import ProgramTest, firmware, make_card


class States(ProgramTest):
    def state(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()

    def test_two_halves_equal_one_run(self) -> None:
        (self.folder / "input").write_text("40 pad1 press a\n47 pad1 release a\n")
        arguments = firmware("usb_input.elf"), "--input", "input"
        whole = self.report(*arguments, "--frames", 50, "--save-state", "whole", "--record", "all")
        first = self.report(*arguments, "--seconds", 0.71234, "--save-state", "half")
        second = self.report(*arguments, "--load-state", "half", "--save-state", "half", "--record", "both",
                             "--frames", 50 - first["frames"])
        self.assertEqual(self.state("half"), self.state("whole"))
        self.assertEqual(self.state("both"), self.state("all"))
        self.assertEqual(second["cycles"], whole["cycles"])
        for count in "frames", "instructions":
            self.assertEqual(first[count] + second[count], whole[count])

    def test_a_state_serves_the_raw_image_too_and_either_engine(self) -> None:
        whole = self.report(firmware("lighthouse.elf"), "--frames", 4)
        self.report(firmware("lighthouse.elf"), "--frames", 3, "--save-state", "state")
        rest = self.report(firmware("lighthouse.bin"), "--frames", 1, "--load-state", "state", "--no-jit",
                           "--profile")
        self.assertEqual((rest["cycles"], rest["frame_hash"]), (whole["cycles"], whole["frame_hash"]))

    def refusal(self, *arguments: object) -> str:
        return self.beamsim("run", *arguments, "--load-state", "state", status=2).stderr

    def test_wrong_states_are_refused_by_name(self) -> None:
        self.report(firmware("burn.elf"), "--frames", 1, "--save-state", "state")
        self.assertIn("state: the state was saved with burn.elf, not lighthouse.elf",
                      self.refusal(firmware("lighthouse.elf")))
        self.assertIn("would overwrite the state", self.refusal(firmware("burn.elf"), "--report", "state"))
        self.assertIn("state: the state was saved without an SD card",
                      self.refusal(firmware("burn.elf"), "--sd", make_card(self.folder)))
        good = self.state("state")
        newer = good[:16] + b"\77" + good[17:]
        for bad, cause in (b"", "not a state"), (good[:-1], "damaged"), (newer, "newer"):
            (self.folder / "state").write_bytes(bad)
            self.assertRegex(self.refusal(firmware("burn.elf")), f"state: .*{cause}")

    def test_a_state_needs_the_card_that_the_firmware_has_read(self) -> None:
        card = make_card(self.folder)
        arguments = firmware("sd_card.elf"), "--sd", card
        self.beamsim("run", *arguments, "--save-state", "state")
        self.beamsim("run", *arguments, "--load-state", "state")
        (card / "data" / "text.txt").write_text("other words")
        self.assertRegex(self.refusal(*arguments), "state: .*card")


class Gdb(GdbTest):
    def test_breakpoints_steps_registers_and_calls(self) -> None:
        text = self.session("steps.elf", """
            break game_logic
            continue
            continue
            next 2
            step
            backtrace
            finish
            next
            tbreak half_of
            continue
            print $s0
            set $s0 = 9
            finish
            print factorial(4)
            set var total = 7
            print total
            info registers xpsr msp fpscr
            """, "--frames", 20)
        self.assert_in_order(text, "// second", r"#0  factorial \(n=n@entry=5\)", "#2 .* in main",
                             "returned is .. = 120", "= 2\n", "returned is .. = 4.5",
                             "= 24\n", "= 7\n", "msp +0x1000")
        self.assertIn("20 frames", self.printed)

    def test_watchpoints_and_going_back(self) -> None:
        text = self.session("steps.elf", """
            break game_logic
            ignore 1 2
            continue
            delete
            watch total
            continue
            continue
            reverse-continue
            reverse-continue
            delete
            set $before = $pc
            stepi 5
            reverse-stepi 5
            print $pc == $before
            reverse-next
            reverse-finish
            rwatch ratio
            reverse-continue
            kill
            """, status=130)
        self.assert_in_order(text, "Old value = 240\nNew value = 360", "Old value = 360\nNew value = 480",
                             "Old value = 480\nNew value = 360", "Old value = 360\nNew value = 240",
                             r"\$1 = 1", "// call", "(reverse-execution|end of recorded) history")

    def test_a_step_ends_at_a_breakpoint_whose_condition_is_false(self) -> None:
        text = self.session("steps.elf", """
            tbreak game_logic
            continue
            up
            break *$pc if turns == 10
            down
            reverse-finish
            next
            print turns
            kill
            """, status=130)
        self.assert_in_order(text, "// call", "// wait", r"\$1 = 1\n")

    def test_monitor_commands(self) -> None:
        text = self.session("steps.elf", """
            monitor frame 3
            continue
            monitor break miss
            continue
            monitor line
            monitor timing
            monitor line 10
            reverse-continue
            monitor frame
            monitor delete
            monitor break row 300
            continue
            monitor frame x
            monitor nonsense
            """, "--frames", 10)
        self.assert_in_order(text, "frame 3, ", "stopped at a missed deadline",
                             r"vga_line 101 \(line 100\), cycle",
                             r"\d+ over", "640x480", "1 missed deadline", r"line 90\), cycle", "in the past",
                             r"vga_line 300 \(line 299\), cycle", "'x' is not a number", "no such command")

    def test_peripheral_registers_can_be_written_and_the_history_keeps_it(self) -> None:
        text = self.session("steps.elf", """
            break game_logic
            continue
            set {int}0xE000E014 = 1000
            set {int}0xE000E010 = 5
            stepi 3
            print {int}0xE000E018 != 0
            set {int}0x40023830 |= 4
            set {short}0x40020818 = 0x21
            stepi 3
            reverse-stepi 2
            print/x {int}0x40020814
            python
            try: gdb.execute("set {int}0x30000000 = 1")
            except gdb.error as error: print(error)
            end
            kill
            """.replace("            ", ""), status=130)
        self.assert_in_order(text, r"\$1 = 1", r"\$2 = 0x21", "Cannot access memory at address 0x30000000")

    def test_a_cortex_m0_has_its_own_registers_and_goes_back_too(self) -> None:
        text = self.session("usvc_pattern.elf", """
            monitor frame 3
            continue
            set $before = $pc
            stepi 20
            reverse-stepi 20
            print $pc == $before
            set $xpsr = 0xf9000000 | $xpsr
            maintenance flush register-cache
            print/x (unsigned)$xpsr >> 24
            info all-registers
            kill
            """, status=130)
        self.assert_in_order(text, r"\$1 = 1", r"\$2 = 0xf1", "primask", "control")
        self.assertNotRegex(text, "basepri|faultmask|fpscr")

    def test_load_replaces_the_program_and_an_exit_is_told(self) -> None:
        self.start(firmware("burn.elf"))
        text = self.gdb(firmware("hello_fail.elf"), "load\ncompare-sections\nmonitor reset\ncontinue\n")
        self.assert_in_order(text, "Loading section .text", "matched", "exited with code 01")
        self.assertNotIn("MIS-MATCHED", text)
        self.assertEqual(self.server.wait(120), 1)

    def test_a_reset_after_load_starts_a_program_that_is_linked_elsewhere(self) -> None:
        self.start(firmware("hello_fail.elf"))
        text = self.gdb(firmware("low_steps.elf"), "load\nmonitor reset\nbreak game_logic\ncontinue\nkill\n")
        self.assertIn("Breakpoint 1, game_logic", text)

    def test_cycles_count_from_the_stop_that_the_user_saw(self) -> None:
        text = self.session("steps.elf", """
            tbreak game_logic
            continue
            next 2
            monitor frame
            next
            monitor frame
            next
            next
            monitor frame
            kill
            """, status=130)
        first, second, third = ([int(number.replace(",", "")) for number in found]
                                for found in re.findall(r"cycle (\S+) since power-on.*; (\S+) since", text))
        self.assertEqual(second[1], second[0] - first[0])
        self.assertGreater(second[1], 50)
        self.assertLess(third[1], third[0] - second[0] - 30000)

    def test_bkpt_stops_while_gdb_is_attached_and_dhcsr_says_so(self) -> None:
        text = self.session("values.elf", """
            continue
            x/i $pc
            tbreak leave_trail
            continue
            reverse-continue
            print turns
            """, "--frames", 10, "--print", "*(int*)0xE000EDF0 & 1")
        self.assert_in_order(text, "SIGTRAP", r"bkpt\s+0x0001", "leave_trail", "// bkpt", r"\$1 = 7")
        self.assertIn("& 1 = 0", self.printed)

    def test_after_a_disconnect_the_firmware_waits_for_the_next_gdb(self) -> None:
        self.start(firmware("steps.elf"), "--frames", 5)
        self.gdb(firmware("steps.elf"), "break game_logic\ncontinue\ncontinue\ndisconnect\n")
        self.assert_in_order(self.gdb(firmware("steps.elf"), "print turns\n"), "game_logic", r"\$1 = 1")
        self.assertEqual(self.server.wait(120), 0)

    def test_a_crash_stands_at_the_faulting_instruction(self) -> None:
        text = self.session("crash.elf", "continue\nbacktrace\n", status=3)
        self.assert_in_order(text, "0x30000000", "SIGSEGV", "#0 .*read_nowhere", "#1 .*main")

    def test_only_loopback_is_served_and_a_taken_port_is_named(self) -> None:
        self.start(firmware("hello.elf"))
        listening = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines()
                     if line.split()[1].endswith(f":{self.port:04X}") and line.split()[3] == "0A"]
        self.assertEqual(listening, [f"0100007F:{self.port:04X}"])
        self.assertIn(f"127.0.0.1:{self.port}", self.beamsim("run", "--gdb", self.port, status=2).stderr)
        with socket.create_connection(("127.0.0.1", self.port)) as other:
            other.sendall(b"GET / HTTP/1.1\r\n\r\n$k#6b")
            self.assertEqual(other.recv(100), b"")
        self.assertIn("exited normally", self.gdb(firmware("hello.elf"), "continue\n"))
