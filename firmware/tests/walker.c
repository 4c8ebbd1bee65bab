// One small game in several builds, for scripts and comparisons. ../README.md tells them apart.

#include "firmware/kernel/game.h"

enum {
  plain,
  slow,
  wrong_count,
  late_start,
  wrong_state,
  wrong_frame,
  wrong_note,
  slow_pad,
  timed,
  timed_slow
};
enum { BOX_TOP = 20, BOX_SIZE = 8, WRONG_ROW = 100, SECOND_WAIT_STEP = 30 };

struct {
  int x, lives;
} walker = {100, 3};
int steps;

static void draw(Pixel* pixels, int row, int half) {
  if (half != 0) return;
  fill_row(pixels, RGB(0, 0, 8));
  pixels[steps % SCREEN_WIDTH] = RGB(0, 31, 0);
  for (int x = 0; row >= BOX_TOP && row < BOX_TOP + BOX_SIZE && x < BOX_SIZE; ++x) {
    pixels[walker.x + x] = RGB(31, 10 * walker.lives, 0);
  }
  static int pictures;
  if (row == 0) ++pictures;
  const bool is_wrong = (BUILD == wrong_state && steps == 25) || (BUILD == wrong_frame && vga_frame == 40) ||
                        (BUILD == wrong_count && pictures == 33);
  if (is_wrong && row == WRONG_ROW) pixels[200] = RGB(0, 0, 9);
}

/// Works for about that many hundredths of a frame.
static void work(int hundredths) {
  for (int turns = hundredths * 7500; turns > 0; --turns) __asm__ volatile("");
}

static void lose_life(void) {
  --walker.lives;
  chip_play_effect(&(Effect){{WAVE_SQUARE, .volume = 4000}, 6, {BUILD == wrong_note ? 83 : 84}});
}

static void update(void) {
  if (BUILD != slow_pad || steps % 4 == 0) pads_update();
  if (BUILD >= timed) walker.x += vga_frame % 3;
  if (BUILD == slow || BUILD == wrong_count || (BUILD == timed_slow && steps % 8 == 7)) work(150);
  ++steps;
  walker.x = clamp(walker.x + pads[0].x, 0, SCREEN_WIDTH - BOX_SIZE);
  if (pads[0].pressed & PAD_A) {
    lose_life();
  }
}

int main(void) {
  game_start(draw);
  if (BUILD >= late_start) work(200);
  while (steps < SECOND_WAIT_STEP) {
    vga_wait_frame();
    update();
  }
  for (;;) {
    for (const uint32_t frame = vga_frame; vga_frame == frame;) continue;
    update();
  }
}
