// Shows a few frames of the test pattern, and goes on after 1.5 s without sync, as a game might that loads.

#include "firmware/kernel/clock.h"
#include "firmware/kernel/usb.h"
#include "firmware/kernel/usb_host.h"
#include "firmware/tests/pattern.h"

int main(void) {
  clock_start(CLOCK_168MHZ);
  usb_start();
  vga_start(&MODE, draw_pattern);
  while (vga_frame < 3) vga_wait_frame();
  vga_stop();
  usb_wait_ms(1500);
  vga_start(&MODE, draw_pattern);
  for (;;) wait_for_interrupt();
}
