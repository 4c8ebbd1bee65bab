// Starts random transfers without end, while the CPU loads, stores and polls at random. All that it sees, and
// when, goes into `digest`. A test puts the seed at SEED_ADDRESS before the program starts.

#include <string.h>

#include "firmware/kernel/clock.h"
#include "firmware/kernel/gpio.h"
#include "firmware/kernel/startup.h"

#define SEED_ADDRESS 0x1000f000
#define CRC_DR (*(Register*)0x40023000)
#define ARENA ((uint8_t*)0x20019000)  // It runs on from SRAM1 into SRAM2.
enum { ARENA_SIZE = 0x6000, AHB1_CRC = 1 << 12 };
enum { TIM1_STREAM = 5, TIM1_CHANNEL = 6, TIM8_STREAM = 1, TIM8_CHANNEL = 7 };

static uint32_t state IN_CCM, digest IN_CCM;
static volatile uint32_t ticks;
static uint8_t* recent[4] IN_CCM;  ///< Buffers that streams have been given.

static uint32_t below(uint32_t limit) {
  state = state * 1664525 + 1013904223;
  return (uint64_t)state * limit >> 32;
}
static bool one_in(uint32_t count) { return below(count) == 0; }
static void see(uint32_t value) { digest = digest * 33 + value + DWT->CYCCNT; }

/// Often near one that is in use.
static uint8_t* some_buffer(void) {
  uint8_t* near = recent[below(COUNT_OF(recent))];
  return near != NULL && one_in(4) ? ARENA + (near - ARENA + 4 * below(64)) % (ARENA_SIZE - 0x2000)
                                   : ARENA + 4 * below((ARENA_SIZE - 0x2000) / 4);
}
static uint32_t new_buffer(void) { return (uint32_t)(recent[below(COUNT_OF(recent))] = some_buffer()); }

static DmaStream* stop(unsigned index) {
  DmaStream* stream = &DMA2->streams[index];
  stream->CR = 0;
  while (stream->CR & DMA_EN) continue;
  dma_clear_flags(DMA2, index);
  return stream;
}

static void start(DmaStream* stream, uint32_t control) {
  const uint32_t bursts = one_in(3) ? DMA_MBURST_INCR4 | (one_in(2) ? DMA_PBURST_INCR4 : 0) : 0;
  const uint32_t sizes = below(3) << 11 | below(3) << 13;
  stream->NDTR = 4 * (1 + below(one_in(4) ? 40 : 500));
  stream->FCR = one_in(4) ? 0 : DMA_DMDIS | (bursts != 0 ? 1 | below(4) : below(4));
  stream->CR = control | bursts | sizes | below(4) << 16 |
               (stream->M0AR == (uint32_t)&CRC_DR || one_in(8) ? 0 : DMA_MINC) | (one_in(4) ? DMA_HTIE : 0) |
               (one_in(2) ? DMA_TCIE : 0) | DMA_EN;
}

static void start_copy(unsigned index) {
  DmaStream* stream = stop(index);
  const bool from_port = one_in(8);
  stream->PAR = from_port ? (uint32_t)&GPIOE->IDR : one_in(6) ? (uint32_t)vectors : new_buffer();
  stream->M0AR = one_in(8) ? (uint32_t)&CRC_DR : new_buffer();
  start(stream, DMA_MEMORY_TO_MEMORY | (from_port || one_in(4) ? 0 : DMA_PINC));
}

static void start_paced(Timer* timer, unsigned index, unsigned channel) {
  DmaStream* stream = stop(index);
  uint32_t control = DMA_CHSEL(channel) | (one_in(3) ? DMA_CIRC : 0);
  stream->M0AR = new_buffer();
  if (one_in(3)) {
    stream->PAR = new_buffer();
    control |= DMA_PINC | (one_in(2) ? DMA_TO_PERIPHERAL : DMA_FROM_PERIPHERAL);
  } else if (one_in(2)) {
    stream->PAR = (uint32_t)(one_in(2) ? &GPIOE->IDR : &GPIOA->IDR);
  } else {
    stream->PAR = (uint32_t)(one_in(4) ? &GPIOE->BSRR : &GPIOE->ODR);
    control |= DMA_TO_PERIPHERAL;
  }
  timer->ARR = 2 + below(one_in(4) ? 300 : 14);
  timer->EGR = TIM_UG;
  timer->DIER = TIM_UDE;
  timer->CR1 = TIM_CEN;
  start(stream, control);
}

/// Pixels as a kernel sends them.
static void start_pixels(void) {
  DmaStream* stream = stop(TIM1_STREAM);
  TIM1->ARR = 4 + below(10);
  TIM1->EGR = TIM_UG;
  TIM1->DIER = TIM_UDE;
  TIM1->CR1 = TIM_CEN;
  stream->PAR = (uint32_t)&GPIOE->ODR;
  stream->M0AR = new_buffer() & ~7;
  stream->NDTR = 100 + below(900);
  stream->FCR = DMA_DMDIS | DMA_FTH_HALF;
  stream->CR = DMA_CHSEL(TIM1_CHANNEL) | DMA_TO_PERIPHERAL | DMA_HALFWORDS | DMA_MINC | DMA_MBURST_INCR4 |
               DMA_PL_VERY_HIGH | DMA_EN;
}

/// Polls a timer while pixels have the controller to themselves, and now and then uses their memory.
static void poll_beside_pixels(void) {
  stop(0);
  stop(2);
  stop(TIM8_STREAM);
  start_pixels();
  volatile uint32_t* at = (uint32_t*)(DMA2->streams[TIM1_STREAM].M0AR - 64);
  const Register* reg = one_in(2) ? &TIM1->CNT : &TIM3->CNT;
  for (unsigned rounds = below(20); rounds != 0; --rounds) {
    uint32_t sum = 0;
    const bool locks = one_in(3);
    for (unsigned count = below(40); count != 0; --count) sum += *reg;
    if (locks) __asm__ volatile("ldm %0, {r2-r5}" ::"r"(at) : "r2", "r3", "r4", "r5");
    see(sum + at[0] + at[1] + at[2]);
  }
}

/// DMA1 sends the arena to the DAC, or writes a timer's count into it.
static void start_other_controller(void) {
  enum { DAC_STREAM = 5, TIM6_STREAM = 1, CHANNEL = 7 };
  const bool writes = one_in(2);
  DmaStream* stream = &DMA1->streams[writes ? TIM6_STREAM : DAC_STREAM];
  if (stream->CR & DMA_EN) return;
  dma_clear_flags(DMA1, writes ? TIM6_STREAM : DAC_STREAM);
  stream->PAR = (uint32_t)(writes ? &TIM6->CNT : &DAC->DHR12LD);
  stream->M0AR = new_buffer();
  stream->NDTR = 1 + below(40);
  stream->CR = DMA_CHSEL(CHANNEL) | DMA_WORDS | DMA_MINC | (writes ? 0 : DMA_TO_PERIPHERAL) | DMA_EN;
  DAC->CR = 0;
  DAC->CR = DAC_EN1 | DAC_TEN1 | DAC_DMAEN1;
}

static void start_something(void) {
  if (one_in(2)) stop(TIM1_STREAM);
  if (one_in(2)) stop(TIM8_STREAM);
  if (one_in(2)) stop(2);
  switch (below(12)) {
    case 0: return start_paced(TIM1, TIM1_STREAM, TIM1_CHANNEL);
    case 1:
    case 2: return start_paced(TIM8, TIM8_STREAM, TIM8_CHANNEL);
    case 3: return start_other_controller();
    case 4: return start_copy(2);
    case 5: return poll_beside_pixels();
    case 6:
    case 7: start_pixels(); [[fallthrough]];
    default: return start_copy(0);
  }
}

__attribute__((always_inline)) static inline void load_and_store(volatile uint32_t* at, unsigned count) {
  for (uint32_t sum = 0; count != 0; --count) at[count] = sum += at[count + 1] * count;
}
RAM_CODE static void work_in_sram(volatile uint32_t* at, unsigned count) { load_and_store(at, count); }

/// Each load lies across two lines of flash, and must wait for both.
__attribute__((naked, noinline)) static void load_from_afar(UNUSED volatile uint32_t* at) {
  __asm__(".rept 80\n b 1f\n .balign 16\n .space 14\n 1: ldr.w r1, [r0]\n .endr\n bx lr");
}

/// Has DMA copy a function that returns `value` over one that has run.
static void load_code(uint8_t value) {
  enum { WORDS = 200 };
  static uint32_t code[2][WORDS];
  for (unsigned i = 0; i < WORDS; ++i) code[0][i] = 0x47702000 | value;  // `movs r0, #value` and `bx lr`.
  DmaStream* stream = stop(0);
  stream->PAR = (uint32_t)code[0];
  stream->M0AR = (uint32_t)code[1];
  stream->NDTR = WORDS;
  stream->CR = DMA_MEMORY_TO_MEMORY | DMA_WORDS | DMA_PINC | DMA_MINC | DMA_EN;
  const unsigned word = one_in(2) ? 10 : 150;
  while (stream->NDTR >= WORDS - word) continue;
  see(((uint32_t(*)(void))((uint32_t)&code[1][word] | 1))());
}

/// Changes what a stream that is under way depends on.
static void disturb(void) {
  Timer* timer = one_in(2) ? TIM1 : TIM8;
  const uint32_t gate = one_in(2) ? AHB1_GPIOE : AHB1_DMA2;
  switch (below(5)) {
    case 0: timer->EGR = TIM_UG; return;
    case 1: timer->PSC = below(2); return;
    case 2: GPIOE->MODER = (one_in(2) ? ~0U : state) & 0x55555555; return;
    case 3: RCC->CFGR = one_in(2) ? RCC_PPRE2_DIV2 : 0; return;
    default: RCC->AHB1ENR &= ~gate; return clock_enable(&RCC->AHB1ENR, gate);
  }
}

static void do_something(void) {
  static uint32_t own[256];
  static Register* const polled[] = {&DMA2->streams[0].CR,
                                     &DMA2->streams[0].NDTR,
                                     &DMA2->streams[0].FCR,
                                     &DMA2->streams[TIM1_STREAM].NDTR,
                                     &DMA2->streams[TIM8_STREAM].NDTR,
                                     &DMA2->ISR[0],
                                     &GPIOE->IDR,
                                     &GPIOB->IDR,
                                     &CRC_DR,
                                     &TIM3->CNT};
  volatile uint32_t* at = one_in(2) ? own : (uint32_t*)some_buffer();
  unsigned count = 1 + below(200);
  uint32_t sum = 0;
  switch (below(17)) {
    case 0: return load_and_store(at, count);
    case 1: return work_in_sram(at, count);
    case 2: memmove((void*)at, some_buffer(), count); return;
    case 3:
      for (; count != 0; --count) sum = sum * 3 + at[count];
      return see(sum);
    case 4:
      for (; count != 0; --count) ((volatile uint8_t*)at)[count] = count;
      return;
    case 5:
      for (at = (uint32_t*)(0x22000000 + ((uint32_t)at & 0xfffff) * 32); count != 0; --count) at[count] ^= 1;
      return;
    case 6:
      for (; count > 100; --count)
        __asm__ volatile("ldm %0, {r2-r5, r8-r10}\n stm %0, {r3-r5, r8}" ::"r"(at + count)
                         : "r2", "r3", "r4", "r5", "r8", "r9", "r10", "memory");
      return;
    case 7:
      for (count %= 4; count != 0; --count) load_from_afar(at);
      return see(sum);
    case 8: return wait_for_interrupt();
    case 9:
      for (const uint32_t before = ticks; ticks == before;) continue;
      return;
    case 10: *(one_in(4) ? &CRC_DR : &GPIOE->ODR) = state; return;
    case 11: return load_code(count);
    case 12: return disturb();
    default:
      for (const Register* reg = polled[below(COUNT_OF(polled))]; count != 0; --count) sum = sum * 3 + *reg;
      return see(sum);
  }
}

void systick_handler(void) { see(++ticks); }

static void end_transfer(unsigned index) {
  see(dma_flags(DMA2, index));
  dma_clear_flags(DMA2, index);
}
void dma2_stream0_handler(void) { end_transfer(0); }
void dma2_stream1_handler(void) { end_transfer(1); }

__attribute__((noinline)) static _Noreturn void play(void) {
  for (;;) {
    start_something();
    for (unsigned count = below(5); count != 0; --count) do_something();
    see(0);
  }
}

int main(void) {
  state = *(volatile uint32_t*)SEED_ADDRESS;
  FLASH_ACR =
      FLASH_LATENCY(below(8)) | (one_in(2) ? FLASH_PRFTEN : 0) | (one_in(4) ? 0 : FLASH_ICEN | FLASH_DCEN);
  clock_enable(&RCC->AHB1ENR, AHB1_GPIOA | AHB1_GPIOB | AHB1_GPIOE | AHB1_CRC | AHB1_DMA1 | AHB1_DMA2);
  clock_enable(&RCC->APB1ENR, APB1_TIM3 | APB1_TIM5 | APB1_TIM6 | APB1_DAC);
  clock_enable(&RCC->APB2ENR, APB2_TIM1 | APB2_TIM8);
  GPIOE->MODER = 0x55555555;
  cycle_counter_start();
  TIM3->CR1 = TIM_CEN;

  // A pin of port A changes by itself.
  TIM5->ARR = 200 + below(2000);
  TIM5->CCR2 = 100;
  TIM5->CCMR1 = TIM_OC2M_PWM1;
  TIM5->CCER = TIM_CC2E;
  gpio_set_function(GPIOA, 1, 2);
  TIM5->CR1 = TIM_CEN;

  TIM6->ARR = 100 + below(1000);
  TIM6->CR2 = TIM_MMS_UPDATE;
  TIM6->DIER = TIM_UDE;
  TIM6->CR1 = TIM_CEN;

  SYSTICK->RVR = 500 + below(5000);
  SYSTICK->CSR = SYSTICK_ENABLE | SYSTICK_TICKINT | SYSTICK_CLKSOURCE;
  irq_enable(IRQ_dma2_stream0, 1);
  irq_enable(IRQ_dma2_stream1, 2);

  static uint64_t stack_in_sram[256];
  if (one_in(2)) __asm__ volatile("mov sp, %0" ::"r"(stack_in_sram + COUNT_OF(stack_in_sram)));
  play();
}
