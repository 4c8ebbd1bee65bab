// A line handler that computes with doubles, which the FPU cannot do.

#include "firmware/kernel/game.h"

enum { TERMS = 20 };

static void draw(Pixel* pixels, int row, int half) {
  if (half != 0) return;
  fill_row(pixels, RGB(0, 0, 8));
  double x = row;
  for (int i = 0; i < TERMS; ++i) x = x * 0.9 + 1.5;
  pixels[(int)x] = RGB(31, 31, 0);
}

int main(void) {
  vga_start(&vga_320x240, draw);
  for (;;) vga_wait_frame();
}
