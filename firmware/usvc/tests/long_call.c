// Calls a function that runs for long, from one that has a stack frame too.

volatile unsigned count;

__attribute__((noinline)) void inner(void) {
  volatile int turns[2];
  for (turns[0] = 0; turns[0] < 100000; ++turns[0]) ++count;
  __asm__ volatile("" : : : "r4", "lr");
}

__attribute__((noinline)) void outer(void) {
  inner();
  count = 0;
}

int main(void) {
  for (;;) outer();
}
