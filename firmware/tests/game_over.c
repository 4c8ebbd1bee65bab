// Shows the test pattern for ever from a function called die, as a game may show its last screen.

#include "firmware/tests/pattern.h"

__attribute__((noipa)) void die(void) {
  for (;;) wait_for_interrupt();
}

int main(void) {
  show_pattern_for(2);
  die();
}
