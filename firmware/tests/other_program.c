// A boot loader that does not start the image. It crashes in code of its own, which lies where the image has
// functions: at the start of SRAM, or with ERASES in the image's flash.

#include "firmware/kernel/startup.h"
#include "firmware/kernel/stm32f405.h"

#define FLASH_KEYR (*(Register*)0x40023c04)
#define FLASH_SR (*(Register*)0x40023c0c)
#define FLASH_CR (*(Register*)0x40023c10)
enum { SR_BSY = BIT(16), CR_SER = BIT(1), CR_SECTOR_1 = 1 << 3, CR_STRT = BIT(16) };
enum { IN_FIRST_FUNCTION = 0x08004000 + 4 * VECTOR_COUNT + 2 };

__attribute__((noipa, section(".ram_code"))) static void crash_in_ram(void) { __builtin_trap(); }

int main(void) {
  if (!ERASES) crash_in_ram();
  FLASH_KEYR = 0x45670123;
  FLASH_KEYR = 0xcdef89ab;
  FLASH_CR = CR_SER | CR_SECTOR_1;
  FLASH_CR |= CR_STRT;
  while (FLASH_SR & SR_BSY) continue;
  ((Handler)(IN_FIRST_FUNCTION + 1))();
}
