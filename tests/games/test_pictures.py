"""Pictures that users paint and export, made here by Pillow from the blank template."""

import itertools
import os
import random
import re
import struct

from PIL import Image, PngImagePlugin

from harness import firmware
from playing import GameTest, taps

TRANSPARENT = 230
BEGIN = taps("start", 30)  # Play follows the level's card, at frame 106.


def blank() -> Image.Image:
    with Image.open(firmware("blank.bmp")) as file:
        return file.copy()


def paint(picture: Image.Image, x: int, y: int, *colours: int) -> None:
    for offset, colour in enumerate(colours):
        picture.putpixel((x + offset, y), colour)


def tile_box(tile: int, count: int = 1) -> tuple[int, int, int, int]:
    left, top = tile % 16 * 16, tile // 16 * 16
    return left, top, left + 16 * count, top + 16


def map_corner(picture: Image.Image) -> tuple[int, int]:
    """Where the first level's map begins."""
    tile = list(picture.crop((0, 240, 16, 256)).getdata()).index(picture.getpixel((16, 240)))
    return tile_box(tile)[:2]


def run_length_encoded(picture: Image.Image) -> bytes:
    """Each row begins with five pixels as they are, and goes on in runs."""
    body = b""
    for y in reversed(range(256)):
        row = picture.crop((0, y, 256, y + 1)).tobytes()
        runs = b"".join(bytes((len(list(run)), colour)) for colour, run in itertools.groupby(row[5:]))
        body += b"\0\5" + row[:5] + b"\0" + runs + b"\0\0"
    header = bytearray(firmware("blank.bmp").read_bytes()[:1078])
    struct.pack_into("<II", header, 30, 1, len(body) + 2)
    return bytes(header) + body + b"\0\1"


def with_masks(bits: int, masks: tuple[int, ...], pixels: bytes) -> bytes:
    """With the version 5 header that GIMP writes, and the top row first."""
    info = struct.pack("<IiiHHI20x4I", 124, 256, -256, 1, bits, 3, *masks).ljust(124, b"\0")
    return struct.pack("<2sI4xI", b"BM", 138 + len(pixels), 138) + info + pixels


class PaintedGame(GameTest):
    """Starts from a flat level with only the player in it."""

    def setUp(self) -> None:
        super().setUp()
        self.game = blank()
        self.left, self.top = map_corner(self.game)
        self.sky, self.ground = (self.game.getpixel((self.left, self.top + y)) for y in (0, 13))
        self.spark, self.drip, self.lamp = (self.game.getpixel((16, 244 + kind)) for kind in (3, 4, 5))
        for y in range(16):
            paint(self.game, self.left, self.top + y, *[self.sky if y < 13 else self.ground] * 48)
        self.put(2, 12, self.game.getpixel((17, 240)))

    def put(self, x: int, y: int, *colours: int) -> None:
        paint(self.game, self.left + x, self.top + y, *colours)

    def outcome(self, inputs: str, frames: int) -> str:
        self.game.save(self.folder / "game.bmp")
        return "".join(self.play("game.bmp", BEGIN + inputs, frames)[1:2])


class Rules(PaintedGame):
    def test_the_screen_is_the_tiles_that_the_map_names(self) -> None:
        self.outcome("", 130)
        screen = self.screen()
        for x, y in itertools.product(range(64, 320, 3), range(24, 240)):
            tile = self.game.getpixel((self.left + x // 16, self.top + (y + 16) // 16))
            index = self.game.getpixel((tile % 16 * 16 + x % 16, tile // 16 * 16 + y % 16))
            levels = index // 32, index // 8 % 4 * 2 + index % 2, index % 8
            self.assertEqual(screen[x, y], tuple(31 * level // 7 for level in levels), (x, y))

    def test_speed_hit_boxes_and_collisions_come_from_pixels(self) -> None:
        paint(self.game, 19, 240, 0x4f, 0x21)  # One pixel a frame, almost at once.
        self.put(4, 12, self.spark, self.spark, self.sky, self.lamp)
        # The player's box ends 12 pixels in, and the lamp's begins 2 in.
        self.assertRegex(self.outcome("100 pad1 press right\n", 190), r"won: frame 71, x 102, .* coins 2")
        paint(self.game, 18, 249, 240)
        self.assertRegex(self.outcome("100 pad1 press right\n", 190), r"lost: frame 71, x 102, .* lives 4")

    def test_only_modern_controls_stomp(self) -> None:
        self.put(2, 12, self.drip)
        self.put(2, 10, self.game.getpixel((17, 240)))
        self.assertEqual(self.outcome("", 135), "")
        paint(self.game, 18, 240, 0)
        self.assertIn("lost", self.outcome("", 135))

    def test_a_runner_comes_round_until_its_time_is_up(self) -> None:
        paint(self.game, 18, 240, 224, 0x0f, 0x08, 0x40, 0x51, 1)
        lost = re.search(r"lost: frame 120, x (\d+)", self.outcome("", 235))
        assert lost
        self.assertAlmostEqual(int(lost[1]), 32 + 116 * 8 - 2 * (48 - 20) * 16, delta=8)

    def test_the_black_mapper_turns_terrains_into_tiles(self) -> None:
        for y in range(16):
            self.put(0, y, *[87 if y < 13 else 104] * 48)
        self.put(2, 12, self.game.getpixel((17, 240)))
        paint(self.game, 0, 255, 0)
        for tile, terrain, colour in (0, 87, 7), (20, 104, 224), (36, 104, 255):
            self.game.paste(colour, tile_box(tile))
            paint(self.game, tile % 16, 240 + tile // 16, terrain)
        self.assertEqual(self.outcome("", 130), "")
        screen = self.screen()
        self.assertEqual([screen[200, y] for y in (191, 192, 208)], [(0, 4, 31), (31, 0, 0), (31, 31, 31)])


class Mistakes(PaintedGame):
    def advice(self) -> str:
        self.game.save(self.folder / "game.png")
        return self.beamsim("info", "game.png").stderr

    def test_sound_pictures_get_no_advice(self) -> None:
        self.assertEqual(self.advice(), "")
        for name in "blank.bmp", "ember.bmp":
            self.assertEqual(self.beamsim("info", firmware(name)).stderr, "")

    def test_a_level_needs_one_player(self) -> None:
        player = self.game.getpixel((17, 240))
        self.put(5, 12, player)
        self.assertIn(f"level 1 has 2 players in its map, the first two at {self.left + 2},{self.top + 12} ",
                      self.advice())
        self.put(2, 12, *[self.sky] * 4)
        message = f"game.png: level 1 has no player.*colour {player}, that of the pixel at 17,240"
        self.assertRegex(self.advice(), message)
        self.assertRegex(self.beamsim("run", "game.png", "--frames", 1).stderr, message)
        paint(self.game, 17, 240, TRANSPARENT)
        tall = self.game.resize((256, 384))
        tall.paste(self.game, (0, 128))
        self.game = tall
        self.assertRegex(self.advice(), "level 1 has no player. .* at 17,368")

    def test_what_the_engine_would_pass_over_is_named(self) -> None:
        paint(self.game, 18, 240, 1)
        paint(self.game, 16, 241, 28)
        paint(self.game, 16, 242, self.game.getpixel((16, 240)))
        paint(self.game, 17, 247, 1, 2)
        for y in range(6):
            self.put(0, y, *[self.spark] * 48)
        self.game = self.game.convert("RGB")
        self.game.putpixel((self.left + 1, self.top + 8), (18, 18, 18))
        advice = self.advice()
        for part in ("level 1 has the classic .* 18,240", "level 1 has 288 objects.* 32 of them",
                     f"level 1 .* not in the palette, at {self.left + 1},{self.top + 8}",
                     "level 2 is left out.* not on the mini-map", "level 3 is left out.* colour of level 1",
                     "object type 3 stands still.* 17,247", "object type 3 collides with nothing.* 18,247"):
            self.assertRegex(advice, part)


class Limits(PaintedGame):
    def test_a_crowd_of_sprites_misses_no_line(self) -> None:
        self.game.paste(255, tile_box(self.spark, 4))
        for y in 1, 12:
            self.put(0, y, *[self.spark] * 48)
        self.game.paste(self.ground, (32, 240, 48, 256))
        self.outcome("", 130)

    def test_noise_neither_crashes_the_engine_nor_misses_a_line(self) -> None:
        for seed, control in enumerate((0, 100, 224, 249)):
            with self.subTest(control=control):
                self.game.frombytes(random.Random(seed).randbytes(256 * 256))
                paint(self.game, 0, 240, 87, *[24] * 3)
                paint(self.game, 16, 240, 24, 255 - seed, control)
                self.outcome("100 pad1 press right\n120 pad1 press a\n", 200)


class Exports(GameTest):
    def frame(self, name: object) -> object:
        return self.report(name, "--frames", 2)["frame_hash"]

    def test_every_way_to_export_gives_the_same_game(self) -> None:
        picture, colours = blank(), blank().convert("RGB")
        tall = picture.resize((256, 384))
        tall.paste(picture, (0, 128))
        saved = {"indexed.BMP": picture, "tall.bmp": tall, "rgb.bmp": colours,
                 "sorted.bmp": picture.remap_palette(list(range(255, -1, -1))),
                 "other table.bmp": Image.frombytes("L", picture.size, picture.tobytes())}
        for name, image in saved.items():
            image.save(self.folder / name, "BMP")
        pixels = list(colours.getdata())
        holes = b"".join(bytes(4) if index == TRANSPARENT else bytes((blue, green, red, 255))
                         for index, (red, green, blue) in zip(picture.tobytes(), pixels))
        short = struct.pack("<65536H", *(red >> 3 << 11 | green >> 2 << 5 | blue >> 3
                                         for red, green, blue in pixels))
        written = {"runs.bmp": run_length_encoded(picture),
                   "alpha.bmp": with_masks(32, (0xff0000, 0xff00, 0xff, 0xff000000), holes),
                   "no extension": with_masks(16, (0xf800, 0x7e0, 0x1f, 0), short)}
        for name, data in written.items():
            (self.folder / name).write_bytes(data)
        self.assertEqual(self.picture("runs.bmp").tobytes(), colours.tobytes(), "Pillow reads it too")
        expected = self.frame(firmware("blank.bmp"))
        for name in *saved, *written:
            self.assertEqual(self.frame(name), expected, name)

    def test_transparency_is_kept_and_png_does_as_well_as_bmp(self) -> None:
        picture = blank()
        holes = picture.convert("RGBA")
        holes.putdata([(0, 0, 0, 0) if index == TRANSPARENT else colour
                       for index, colour in zip(picture.tobytes(), holes.getdata())])
        unused = picture.convert("RGBA")
        unused.putalpha(0)
        keyed = blank()
        palette = keyed.getpalette() or []
        keyed.putpalette(palette[:3 * TRANSPARENT] + [0, 0, 0] + palette[3 * TRANSPARENT + 3:])
        keyed.info["transparency"] = TRANSPARENT
        other_table = blank()
        other_table.putpalette([index // 3 for index in range(768)])
        saved = {"alpha.bmp": holes, "unused.bmp": unused, "alpha.png": holes, "indexed.PNG": picture,
                 "rgb.png": picture.convert("RGB"), "keyed.png": keyed, "other table.png": other_table,
                 "sorted.png": picture.remap_palette(list(range(255, -1, -1)))}
        for name, image in saved.items():
            image.save(self.folder / name)
        linear = PngImagePlugin.PngInfo()
        linear.add(b"gAMA", struct.pack(">I", 100000))
        picture.convert("RGB").save(self.folder / "gamma.png", pnginfo=linear)
        zeros = unused.tobytes("raw", "BGRA")
        (self.folder / "masked.bmp").write_bytes(with_masks(32, (0xff0000, 0xff00, 0xff, 0xff000000), zeros))
        (self.folder / "24.bmp").write_bytes(with_masks(24, (0xff0000, 0xff00, 0xff, 0),
                                                        picture.convert("RGB").tobytes("raw", "BGR")))
        # A state opens only with the card that it has read, so this compares every pixel.
        self.beamsim("run", firmware("blank.bmp"), "--frames", 1, "--save-state", "state")
        run = "--load-state", "state", "--seconds", 0.001
        for name in *saved, "gamma.png", "masked.bmp", "24.bmp":
            with self.subTest(name):
                self.beamsim("run", name, *run)
        paint(picture, 100, 100, 1)
        picture.save(self.folder / "changed.png")
        self.assertIn("another picture than changed.png",
                      self.beamsim("run", "changed.png", *run, status=2).stderr)

    def test_a_picture_of_few_colours_has_four_bits_a_pixel(self) -> None:
        used = [87, 24, 7, TRANSPARENT]
        picture = blank()
        picture.paste(TRANSPARENT, (0, 0, 256, 256))
        picture.paste(7, (0, 0, 256, 32))
        paint(picture, 0, 240, 87, 24, 24)
        paint(picture, 16, 240, 24)
        picture.save(self.folder / "full.bmp")
        palette = picture.getpalette() or []
        table = b"".join(bytes(palette[3 * index:3 * index + 3][::-1] + [0]) for index in used)
        nibbles = "".join(str(used.index(index)) for index in picture.tobytes())
        header = struct.pack("<2s8xIIiiHH16xI4x", b"BM", 54 + len(table), 40, 256, -256, 1, 4, len(used))
        (self.folder / "few.bmp").write_bytes(header + table + bytes.fromhex(nibbles))
        self.assertEqual(self.frame("few.bmp"), self.frame("full.bmp"))

    def test_a_picture_that_cannot_work_is_told_how_to_export(self) -> None:
        blank().save(self.folder / "a.gif")
        blank().resize((4000, 4000)).save(self.folder / "large.png")
        blank().save(self.folder / "short.png")
        os.truncate(self.folder / "short.png", 1500)
        blank().resize((512, 512)).save(self.folder / "large.bmp")
        blank().convert("RGB").convert("L").save(self.folder / "grey.bmp")
        Image.new("RGB", (256, 256), "white").save(self.folder / "white.bmp")
        (self.folder / "short.bmp").write_bytes(firmware("blank.bmp").read_bytes()[:30000])
        (self.folder / "empty.bmp").touch()
        (self.folder / "a.xcf").write_bytes(b"gimp xcf v011\0")
        for name, advice in {"a.gif": "GIF.*Export As", "a.xcf": "XCF.*Export As",
                             "large.png": "4000x4000.*Canvas Size", "short.png": "cut short.*Export As",
                             "large.bmp": "512x512.*Canvas Size",
                             "grey.bmp": "bitbox.gpl.*Indexed", "white.bmp": "no game.*blank.bmp",
                             "short.bmp": "cut short.*Export As", "empty.bmp": "Export As"}.items():
            self.assertRegex(self.beamsim("run", name, status=2).stderr, f"{name}: .*{advice}")


class Cards(GameTest):
    """The engine alone, as on a console."""

    def title(self, inputs: str = "") -> tuple[list[str], object]:
        events = self.play(firmware("picture.elf"), inputs, 50, "--sd", "card")
        return events, self.screen()[300, 100]

    def test_select_goes_through_the_pictures_and_bad_ones_say_why(self) -> None:
        levels = self.folder / "card/levels"
        levels.mkdir(parents=True)
        (levels / "a note.txt").write_text("not a game")
        self.assertEqual(self.title()[0], ["Put a BMP in the card's folder 'levels'"])

        (levels / "a.bmp").write_bytes(run_length_encoded(blank()))
        tall = blank().resize((256, 384))
        tall.paste(blank(), (0, 128))
        tall.save(levels / "b, with a long name.bmp")
        events, sky = self.title(taps("select", 30))
        self.assertEqual(events, ["Export the picture without run-length encoding"])
        self.assertEqual(sky, (13, 22, 31))
