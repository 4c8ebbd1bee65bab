// For scripts/accuracy: times additions, which take a cycle each at the reset clock.

#include "firmware/kernel/cortex_m.h"
#include "firmware/kernel/semihosting.h"

/// Defines a function that gives the cycles between two reads of a counter, `count` additions apart.
#define ADDITIONS(count)                                                                             \
  __attribute__((naked, aligned(4))) static uint32_t time_##count(__attribute__((unused))            \
                                                                  Register* counter) {               \
    __asm__("ldr r1, [r0]; .rept " #count "; adds r2, #1; .endr; ldr r0, [r0]; subs r0, r1; bx lr"); \
  }
ADDITIONS(10)
ADDITIONS(110)
ADDITIONS(2010)

static void print(const char* name, uint32_t cycles) {
  host_print(name);
  host_print(" ");
  host_print_decimal(cycles);
  host_print("\n");
}

int main(void) {
  cycle_counter_start();
  // Taking away a shorter run leaves out the cost of reading the counter.
  const uint32_t base = time_10(&DWT->CYCCNT);
  print("short", time_110(&DWT->CYCCNT) - base);
  print("long", time_2010(&DWT->CYCCNT) - base);
  return 0;
}
