// For scripts/bench: shows the test pattern, and spends all the time that is left on WORK.

#include <math.h>

#include "firmware/kernel/clock.h"
#include "firmware/kernel/sd.h"
#include "firmware/kernel/startup.h"
#include "firmware/tests/pattern.h"

enum { SECTORS = 16, WORDS = SECTORS * SD_SECTOR / 4, CARD_SECTORS = 16384 };

static uint32_t words[WORDS];
static volatile uint32_t copies[WORDS];

__attribute__((always_inline)) static inline bool stir(uint32_t round) {
  for (unsigned i = 1; i < WORDS; ++i) words[i] = words[i - 1] * 33 + (words[i] ^ round);
  return true;
}

bool run_in_flash(uint32_t round) { return stir(round); }
RAM_CODE bool run_in_sram(uint32_t round) { return stir(round); }

bool rewrite_code(uint32_t round) {
  static volatile uint32_t code;
  code = 0x47702000 | (uint8_t)round;  // `movs r0, #round` and `bx lr`.
  synchronize();
  return ((uint32_t(*)(void))((uint32_t)&code | 1))() == (uint8_t)round;
}

/// Nothing but arithmetic, of which no round waits for the one before.
__attribute__((noipa)) static bool scale(float value, float factor, float addend) {
  for (unsigned i = 0; i < WORDS; ++i) {
    __asm__ volatile("" : "+t"(value));
    const float product = value * factor;
    const float sum = value + addend;
    __asm__ volatile("" : : "t"(product), "t"(sum), "t"(sum * factor), "t"(product - value));
  }
  return true;
}

__attribute__((noipa)) static bool divide(float dividend, float divisor) {
  for (unsigned i = 0; i < WORDS; ++i) {
    __asm__ volatile("" : "+t"(dividend));
    __asm__ volatile("" : : "t"(dividend / divisor));
  }
  return true;
}

bool float_usual(UNUSED uint32_t round) { return scale(1.1f, 0.7f, 3); }
bool float_zeros(UNUSED uint32_t round) { return scale(0, 0.7f, 3); }
bool float_nans(UNUSED uint32_t round) { return scale(NAN, 0.7f, 3); }
bool float_denormals(UNUSED uint32_t round) { return scale(1e-40f, 0.7f, 2e-40f); }
bool float_by_zero(UNUSED uint32_t round) { return divide(1.1f, 0); }

bool float_rounding(uint32_t round) {
  enum { TOWARDS_ZERO = 3 << 22 };
  __builtin_arm_set_fpscr(TOWARDS_ZERO);
  return float_usual(round);
}

bool float_flushing(uint32_t round) {
  enum { FLUSH_TO_ZERO = BIT(24) };
  __builtin_arm_set_fpscr(FLUSH_TO_ZERO);
  return float_usual(round);
}

static volatile uint32_t* volatile null;

/// Each of these two makes nearly 5 million accesses a second through a null pointer.
bool read_null(uint32_t round) {
  for (unsigned i = 0; i < WORDS; ++i) words[i] = (null[i % 64] + words[i]) / (round % 7 + 1);
  return true;
}

bool write_null(uint32_t round) {
  for (unsigned i = 0; i < WORDS; ++i) null[i % 64] = (words[i] + ~round) / (round % 7 + 1);
  return true;
}

bool poll_register(uint32_t round) {
  if (round == 0) cycle_counter_start();
  const uint32_t start = DWT->CYCCNT;
  while (DWT->CYCCNT - start < 100000) continue;
  return true;
}

/// Each read crosses a bridge, and may hold up a pixel.
bool poll_timer(UNUSED uint32_t round) {
  for (unsigned i = 0; i < WORDS; ++i) (void)TIM5->CNT;
  return true;
}

static DmaStream* start_copy(const volatile void* from) {
  enum { STREAM = 0 };
  DmaStream* stream = &DMA2->streams[STREAM];
  dma_clear_flags(DMA2, STREAM);
  stream->PAR = (uint32_t)from;
  stream->M0AR = (uint32_t)copies;
  stream->NDTR = WORDS;
  stream->FCR = DMA_DMDIS | DMA_FTH_FULL;
  stream->CR = DMA_MEMORY_TO_MEMORY | DMA_WORDS | DMA_PINC | DMA_MINC | DMA_EN;
  return stream;
}

/// Copies memory on the controller that sends the pixels, which damages the picture.
bool copy_by_dma(UNUSED uint32_t round) {
  const DmaStream* stream = start_copy(words);
  while (stream->CR & DMA_EN) continue;
  return true;
}

bool copy_alone_by_dma(uint32_t round) { return copy_by_dma(round); }

/// The CPU works in the SRAM that DMA reads.
bool work_beside_dma(uint32_t round) {
  static uint32_t source[WORDS];
  if (!(DMA2->streams[0].CR & DMA_EN)) start_copy(source);
  return stir(round);
}

/// A timer has DMA read a port into a ring, as often as it can.
bool sample_by_dma(uint32_t round) {
  enum { STREAM = 1, TIM8_UP_CHANNEL = 7 };
  if (round != 0) return stir(round);
  clock_enable(&RCC->APB2ENR, APB2_TIM8);
  DmaStream* stream = &DMA2->streams[STREAM];
  stream->PAR = (uint32_t)&GPIOE->IDR;
  stream->M0AR = (uint32_t)copies;
  stream->NDTR = WORDS;
  stream->FCR = DMA_DMDIS | DMA_FTH_FULL;
  stream->CR = DMA_CHSEL(TIM8_UP_CHANNEL) | DMA_FROM_PERIPHERAL | DMA_WORDS | DMA_MINC | DMA_CIRC | DMA_EN;
  TIM8->ARR = 4;
  TIM8->DIER = TIM_UDE;
  TIM8->CR1 = TIM_CEN;
  return true;
}

bool stream_card(uint32_t round) {
  return (round != 0 || sd_start()) && sd_read(round * SECTORS % CARD_SECTORS, SECTORS, words);
}

bool fill_card(uint32_t round) {
  return (round != 0 || sd_start()) && stir(round) && sd_write(round * SECTORS, SECTORS, words);
}

int main(void) {
  VgaMode mode = vga_640x480;
  if (!WHOLE_PICTURE) mode.height = 8;  // That leaves DMA all but free, and frames still count.
  vga_start(&mode, draw_pattern);
  for (uint32_t round = 0; WORK(round);) ++round;
  return 1;
}
