// Does what looks like a crash, a log call or a null pointer, and is none. Then it makes one real null read.

#include <string.h>

#include "firmware/kernel/clock.h"
#include "firmware/kernel/cortex_m.h"
#include "firmware/kernel/semihosting.h"

#define APART __attribute__((noipa))

volatile int lives = 3;
const char* volatile caption;
volatile int* volatile null;
uint32_t copied_vectors[VECTOR_COUNT];

APART void message(const char* text, ...) { caption = text; }

APART void die(void) {
  if (--lives > 0) return;
  host_print("game over\n");
  host_exit(0);
}

APART uint32_t read_vectors(void) {
  const volatile uint32_t* table = (const uint32_t*)SCB->VTOR;
  return table[0] + table[14] + table[11];
}

APART void copy_vectors(size_t size) { memcpy(copied_vectors, (const void*)SCB->VTOR, size); }

/// The first words of SRAM are made the same as those of flash, as they are when the vectors have moved
/// there.
APART void use_ram_at_zero(void) {
  volatile uint32_t* sram = (uint32_t*)0x20000000;
  const uint32_t kept = *sram;
  clock_enable(&RCC->APB2ENR, APB2_SYSCFG);
  *sram = *(const uint32_t*)0x08000000;
  SYSCFG_MEMRMP = MEMRMP_SRAM1;
  null[500] = null[501];
  SYSCFG_MEMRMP = MEMRMP_FLASH;
  *sram = kept;
}

APART int read_null(void) { return *null; }

int main(void) {
  message("100% done");
  SCB->VTOR = 0;
  copy_vectors(sizeof copied_vectors);
  use_ram_at_zero();
  read_vectors();
  read_null();
  for (;;) die();
}
