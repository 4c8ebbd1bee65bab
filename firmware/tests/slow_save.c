// From frame 20 on, overwrites SAVE.DAT with an x in each frame, and then rests.

#include "firmware/kernel/sd_files.h"
#include "firmware/tests/pattern.h"

int main(void) {
  vga_start(&vga_640x480, draw_pattern);
  File file;
  if (!files_start() || !file_open(&file, "save.dat")) return 1;
  while (vga_frame < 20) vga_wait_frame();
  while (file_write(&file, "x", 1) == 1) vga_wait_frame();
  for (;;) vga_wait_frame();
}
