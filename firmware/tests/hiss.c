// A game that begins to hiss in its tenth step, from a generator of noise that never rests. With STALLS, its
// start-up keeps the mixer from running for a few buffers, as a slow USB driver can.

#include "firmware/kernel/cortex_m.h"
#include "firmware/kernel/game.h"
#include "firmware/kernel/sound.h"

enum { FIRST_LOUD_STEP = 10, STALL_TURNS = 2000000 };

static volatile int steps;

static void mix(Sample* samples) {
  static uint32_t noise;
  const bool is_loud = steps >= FIRST_LOUD_STEP;
  for (int i = 0; i < SOUND_BLOCK; ++i) {
    noise = noise * 1664525 + 1013904223;
    samples[i].left = samples[i].right = is_loud ? noise >> 16 : 0;
  }
}

static void draw(Pixel* pixels, UNUSED int row, int half) {
  if (half != 0) return;
  fill_row(pixels, RGB(0, 0, 8));
  pixels[steps % SCREEN_WIDTH] = RGB(0, 31, 0);
}

int main(void) {
  vga_start(&vga_320x240, draw);
  sound_start(mix);
  if (STALLS) {
    irq_disable(IRQ_dma1_stream5);
    for (int turns = STALL_TURNS; turns > 0; --turns) __asm__ volatile("");
    irq_enable(IRQ_dma1_stream5, 15);
  }
  for (;; ++steps) vga_wait_frame();
}
