"""The SD card, flash and boot loaders, through our firmware's drivers. mtools judges the images."""

import os
import struct
import subprocess

from harness import CARD_TEXT, ProgramTest, firmware, make_card, wrong_pattern_pixels


class Card(ProgramTest):
    def tool(self, *command: object) -> str:
        env = {**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin"}
        return subprocess.check_output(list(map(str, command)), cwd=self.folder, env=env, text=True)

    def test_an_empty_slot_says_what_to_do(self) -> None:
        result = self.beamsim("run", firmware("sd_card.elf"), status=1)
        self.assertEqual(result.stdout, "slot empty\nno volume\n")
        self.assertIn("no card: use --sd FOLDER", result.stderr)

    def test_run_reads_a_folder_and_leaves_it_unchanged(self) -> None:
        card = make_card(self.folder)
        result = self.beamsim("run", firmware("sd_card.elf"), "--sd", card, "--check")
        self.assertTrue(result.stdout.startswith("card in\n" + CARD_TEXT))
        self.assertIn("left unchanged; --sd-write", result.stderr)
        self.assertEqual((card / "save.dat").read_text(), "0 runs")
        self.assertEqual(sorted(os.listdir(card)), ["data", "note.txt", "save.dat"])

    def test_a_run_repeats_with_and_without_the_recompiler(self) -> None:
        arguments = firmware("sd_card.elf"), "--sd", make_card(self.folder)
        fast, slow = self.report(*arguments), self.report(*arguments, "--no-jit")
        self.assertEqual(fast | {"host_seconds": 0}, slow | {"host_seconds": 0})

    def test_writes_reach_a_folder_and_can_be_restored(self) -> None:
        card = make_card(self.folder)
        for run in (1, 2):
            result = self.beamsim("run", firmware("sd_card.elf"), "--sd", card, "--sd-write")
            self.assertEqual((card / "save.dat").read_text(), f"{run} runs")
            self.assertRegex(result.stderr, f"wrote save.dat; to undo: beamsim restore .*card'? {run}")
        self.beamsim("restore", card, 1)
        self.assertEqual((card / "save.dat").read_text(), "0 runs")
        self.assertIn("no step 9", self.beamsim("restore", card, 9, status=2).stderr)

    def test_a_run_that_ends_in_the_middle_of_a_save_lets_it_finish(self) -> None:
        card = make_card(self.folder)
        arguments = firmware("slow_save.elf"), "--sd", card, "--sd-write", "--frames", 22
        self.assertEqual(self.report(*arguments)["frames"], 22)
        self.assertEqual((card / "save.dat").read_text(), "xxxxxx")

        # With a state, the next run finishes it.
        (card / "save.dat").write_text("0 runs")
        self.beamsim("run", *arguments, "--save-state", "state")
        self.assertRegex((card / "save.dat").read_text(), "^x+[^x]+$")
        self.beamsim("run", *arguments, "--load-state", "state")
        self.assertEqual((card / "save.dat").read_text(), "xxxxxx")

    def test_a_save_that_fails_fails_the_run(self) -> None:
        card = make_card(self.folder)
        (card / "save.dat").chmod(0o444)
        result = self.beamsim("run", firmware("sd_card.elf"), "--sd", card, "--sd-write", status=2)
        self.assertIn("save.dat: left alone, since it is read-only", result.stderr)

    def test_images_of_both_capacities_with_and_without_a_partition_table(self) -> None:
        card = make_card(self.folder)
        for fat, sectors, start in ((16, 1 << 16, 0), (32, 1 << 26, 8192)):
            name = f"fat{fat}.img"
            with open(self.folder / name, "wb") as image:
                if start:
                    image.write(struct.pack("<450xB3xII48xH", 0x0C, start, sectors - start, 0xAA55))
                image.truncate(sectors * 512)
            self.tool("mkfs.fat", "-F", fat, "--offset", start, name)
            volume = f"{name}@@{start * 512}"
            self.tool("mcopy", "-s", "-i", volume, card / "data", card / "save.dat", "::")

            result = self.beamsim("run", firmware("sd_card.elf"), "--sd", name, "--sd-write")
            self.assertTrue(result.stdout.startswith("card in\n" + CARD_TEXT))
            self.assertEqual(self.tool("mtype", "-i", volume, "::save.dat"), "1 runs")
            self.beamsim("restore", name)
            self.assertEqual(self.tool("mtype", "-i", volume, "::save.dat"), "0 runs")

    def test_bad_uses_are_refused(self) -> None:
        (self.folder / "card.img").write_bytes(bytes(512))
        for message, *arguments in (("missing: No such file", "--sd", "missing"),
                                    ("requires --sd", "--sd-write"),
                                    ("overwrite the SD card", "--sd", "card.img", "--wav", "card.img"),
                                    ("overwrite the SD card", "--sd", "card.img", "--serial", "card.img"),
                                    ("is no boot loader", "--bootloader", firmware("hello.bin"))):
            self.assertIn(message, self.beamsim("run", *arguments, status=2).stderr)
        self.assertEqual((self.folder / "card.img").read_bytes(), bytes(512))


class Boot(ProgramTest):
    def test_flash_survives_a_reset_and_serial_output_goes_to_the_terminal_or_a_file(self) -> None:
        (self.folder / "input").write_text("3 reset\n")
        arguments = "run", firmware("sd_flash.elf"), "--sd", make_card(self.folder), "--input", "input"
        self.assertTrue(self.beamsim(*arguments).stdout.startswith("flashed\nkept in flash\n"))
        self.assertNotIn("kept", self.beamsim(*arguments, "--serial", "serial.txt").stdout)
        self.assertEqual((self.folder / "serial.txt").read_text(), "kept in flash\n")

    def test_a_boot_loader_runs_first_and_starts_the_image(self) -> None:
        arguments = "--bootloader", firmware("boot_loader.bin"), "--frames", 2, "--screenshot", "out.png"
        result = self.beamsim("run", firmware("pattern_640x480.elf"), *arguments)
        self.assertTrue(result.stdout.startswith("boot loader\n"))
        self.assertEqual(wrong_pattern_pixels(self.picture("out.png")), 0)
        refused = self.beamsim("run", firmware("boot_loader.bin"), *arguments, status=2)
        self.assertIn("needs an image in flash from 0x08004000 on", refused.stderr)
