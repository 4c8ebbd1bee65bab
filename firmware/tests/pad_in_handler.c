// A box that the pad moves, with a USB driver that runs in a handler as the Bitbox SDK's does. With DROPS,
// the game starts later, and the driver drops each report that has Right in it. If DROPS is 2, it drops those
// that have B instead, and a pixel is wrong much later.

#include "firmware/kernel/cortex_m.h"
#include "firmware/kernel/game.h"

enum { POLL_CYCLES = 168000 * 8, SYSTICK_EXCEPTION = 15, SLOW_TURNS = 3000, START_TURNS = 1500000 };
enum { WRONG_STEP = 30, WRONG_ROW = 100 };

static volatile unsigned buttons;
static int x = 100, steps;

static void work(int turns) {
  for (; turns > 0; --turns) __asm__ volatile("");
}

void systick_handler(void) {
  pads_update();
  if (DROPS && (pads[0].held & (DROPS == 2 ? PAD_B : PAD_RIGHT))) return;
  // Lines interrupt it while the word is clear.
  buttons = 0;
  work(SLOW_TURNS);
  buttons = pads[0].held;
}

static void draw(Pixel* pixels, int row, int half) {
  if (half != 0) return;
  fill_row(pixels, RGB(0, 0, 8));
  pixels[row < 8 ? x : steps % SCREEN_WIDTH] = RGB(31, 31, 0);
  if (DROPS == 2 && steps == WRONG_STEP && row == WRONG_ROW) pixels[200] = RGB(0, 0, 9);
}

int main(void) {
  game_start(draw);
  irq_enable(IRQ_otg_hs, 14);
  SCB->SHPR[SYSTICK_EXCEPTION - 4] = PRIORITY(15);
  SYSTICK->RVR = POLL_CYCLES - 1;
  SYSTICK->CSR = SYSTICK_ENABLE | SYSTICK_TICKINT | SYSTICK_CLKSOURCE;
  if (DROPS) work(START_TURNS);
  for (;; ++steps) {
    vga_wait_frame();
    if (buttons & PAD_RIGHT) ++x;
  }
}
