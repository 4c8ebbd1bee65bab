// Video on a home-made board, in each of the ways that such boards make it. KERNEL names the way.
//
// The syncs are on PC6 and PC8. Pixel (x, y) puts x + y on PD8 to PD15, except where a kernel says otherwise.
// The handler that draws row SLOW_ROW takes SLOW_CYCLES longer. CRYSTAL is in MHz. With NEEDS_CARD, there is
// no video unless a card answers.

#include <string.h>

#include "firmware/kernel/clock.h"
#include "firmware/kernel/gpio.h"
#include "firmware/kernel/sd.h"

#ifndef SLOW_CYCLES
#define SLOW_CYCLES 0
#endif
#ifndef CRYSTAL
#define CRYSTAL 8
#endif

#define HSYNC GPIOC, 6
#define VSYNC GPIOC, 8
#define PIXELS (((volatile uint8_t*)&GPIOD->ODR)[1])

typedef struct {
  Register CR1, CR2, SR, DR;
} Spi;
#define SPI1 ((Spi*)0x40013000)
enum { APB2_SPI1 = BIT(12), SPI_MSTR = BIT(2), SPI_DIV4 = 1 << 3, SPI_SPE = BIT(6), SPI_SOFT_NSS = 3 << 8 };
enum {
  SPI_TXDMAEN = BIT(1),
  TIM_OC1M_PWM1 = 6 << 4,
  TIM_CC1E = BIT(0),
  TIM_CC1P = BIT(1),
  TIM_CC2IE = BIT(2)
};
enum { DMA_PSIZE_WORD = 2 << 11, DMA_HTIF = BIT(4) };

// Times are in CPU cycles, at 168 MHz. TIM2 and TIM3 count every second one.
enum { LINE = 5320, SYNC = 640, START = 900, FINISH = 5200, LINES = 528, VSYNC_START = 492, VSYNC_LINES = 4 };
enum { WIDTH = 160, HEIGHT = 480, PIXEL = 20, SLOW_ROW = 100, STREAM = 5, TIM1_UP = 6, SPI1_TX = 3 };
#define PIXEL_STREAM (&DMA2->streams[STREAM])

/// Row y is this from y on.
static uint8_t ramp[HEIGHT + WIDTH];
static volatile int line = HEIGHT;

static void start_clock(void) {
  RCC->CR |= RCC_HSEON;
  while (!(RCC->CR & RCC_HSERDY)) continue;
  RCC->PLLCFGR = RCC_PLL_FROM_HSE(CRYSTAL, 336, 2, 7);
  RCC->CR |= RCC_PLLON;
  while (!(RCC->CR & RCC_PLLRDY)) continue;
  FLASH_ACR = FLASH_LATENCY(5) | FLASH_ICEN | FLASH_DCEN;
  RCC->CFGR = RCC_PPRE1_DIV4 | RCC_PPRE2_DIV2 | RCC_SW_PLL;
}

static void next_lines(int count) {
  line = (line + count) % LINES;
  gpio_write(VSYNC, line < VSYNC_START || line >= VSYNC_START + VSYNC_LINES);
}

static void delay(int cycles) {
  for (const uint32_t start = DWT->CYCCNT; (int32_t)(DWT->CYCCNT - start) < cycles;) continue;
}

static void delay_if_slow(int row) {
  if (row == SLOW_ROW) delay(SLOW_CYCLES);
}

/// TIM3 makes horizontal sync, and its second channel marks a point in each line.
static void start_lines(int point, uint32_t interrupts) {
  TIM3->ARR = LINE / 2 - 1;
  TIM3->CCR1 = SYNC / 2;
  TIM3->CCR2 = point / 2;
  TIM3->CCMR1 = TIM_OC1M_PWM1;
  TIM3->CCER = TIM_CC1E | TIM_CC1P;
  TIM3->DIER = interrupts;
  gpio_set_function(HSYNC, 2);
  irq_enable(IRQ_tim3, 0);
  TIM3->CR1 = TIM_CEN;
}

static void send(uint32_t control, const volatile void* peripheral, const volatile void* memory,
                 unsigned items) {
  dma_clear_flags(DMA2, STREAM);
  PIXEL_STREAM->PAR = (uint32_t)peripheral;
  PIXEL_STREAM->M0AR = (uint32_t)memory;
  PIXEL_STREAM->NDTR = items;
  PIXEL_STREAM->CR = control | DMA_EN;
}

UNUSED static void start_pixel_clock(void) {
  TIM1->ARR = PIXEL - 1;
  TIM1->CNT = 0;
  TIM1->DIER = TIM_UDE;
  TIM1->CR1 = TIM_CEN;
}

static void (*on_tim3)(void), (*on_pendsv)(void), (*on_tim2)(void), (*on_dma)(void);
void tim3_handler(void) { on_tim3(); }
void pendsv_handler(void) { on_pendsv(); }
void tim2_handler(void) { on_tim2(); }
void dma2_stream5_handler(void) { on_dma(); }

// DMA copies each line from memory as fast as it can. A second interrupt at the end of the line hands the
// drawing on to PendSV.

static _Alignas(uint32_t) uint8_t line_buffers[2][WIDTH + 4] IN_SRAM2;

static void start_or_finish_line(void) {
  const bool starts = TIM3->SR & TIM_CC2IE;
  TIM3->SR = 0;
  if (!starts) {
    next_lines(1);
    SCB->ICSR = ICSR_PENDSVSET;
  } else if (line < HEIGHT) {
    send(DMA_MEMORY_TO_MEMORY | DMA_PINC | DMA_PSIZE_WORD, line_buffers[line % 2], &PIXELS, WIDTH / 4 + 1);
  }
}

static void draw_next_row(void) {
  const int row = (line + 1) % LINES;
  if (row < HEIGHT) memcpy(line_buffers[row % 2], &ramp[row], WIDTH);
  delay_if_slow(row);
}

UNUSED static void handed_on(void) {
  on_tim3 = start_or_finish_line;
  on_pendsv = draw_next_row;
  SCB->SHPR[EXCEPTION_pendsv - 4] = PRIORITY(15);
  PIXEL_STREAM->FCR = DMA_DMDIS;
  TIM3->CCR3 = FINISH / 2;
  start_lines(START, TIM_CC2IE | TIM_CC2IE << 1);
}

// Another timer than the sync timer interrupts, and sends a row of a frame buffer. The main program draws
// into that all the time.

static volatile uint8_t frame_buffer[HEIGHT][WIDTH + 1];
static int line_step = 1;

static void send_frame_buffer(void) {
  TIM2->SR = 0;
  TIM1->CR1 = TIM1->DIER = 0;
  next_lines(1);
  if (line >= HEIGHT || line % line_step != 0) return;
  if (SLOW_CYCLES != 0) delay_if_slow(line);
  send(DMA_CHSEL(TIM1_UP) | DMA_TO_PERIPHERAL | DMA_MINC, &PIXELS, frame_buffer[line], WIDTH + 1);
  start_pixel_clock();
}

static void draw_frame(void) {
  for (int y = 0; y < HEIGHT; ++y) {
    for (int x = 0; x < WIDTH; ++x) frame_buffer[y][x] = ramp[x + y];
  }
}

static void start_frame_buffer(void) {
  on_tim2 = send_frame_buffer;
  draw_frame();
  TIM2->ARR = LINE / 2 - 1;
  TIM2->CNT = (LINE - START) / 2;
  TIM2->DIER = TIM_UIE;
  irq_enable(IRQ_tim2, 0);
  start_lines(0, 0);
  TIM2->CR1 = TIM_CEN;
}

UNUSED static void from_frame_buffer(void) {
  start_frame_buffer();
  for (;;) draw_frame();
}

/// The odd lines stay black, so it does no harm that their interrupts are held up.
UNUSED static void even_lines(void) {
  line_step = 2;
  start_frame_buffer();
  for (;;) {
    if (TIM3->CNT < FINISH / 2 || line % 2 != 0) continue;
    __asm__ volatile("cpsid i");
    delay(2 * START);
    __asm__ volatile("cpsie i");
  }
}

// DMA never stops, and goes round a ring of eight whole lines, blanking included. Its own interrupt refills
// each half. The rows begin MARGIN pixels into their lines.

enum { RING_LINES = 4, MARGIN = 50 };
static uint8_t ring[2][RING_LINES][LINE / PIXEL];

static void refill_ring(void) {
  const int half = dma_flags(DMA2, STREAM) & DMA_HTIF ? 0 : 1;
  dma_clear_flags(DMA2, STREAM);
  next_lines(RING_LINES);
  for (int i = 0; i < RING_LINES; ++i) {
    if (line < HEIGHT) {
      memcpy(&ring[half][i][MARGIN], &ramp[line + i], WIDTH);
    } else {
      memset(&ring[half][i][MARGIN], 0, WIDTH);
    }
  }
  delay_if_slow(line);
}

UNUSED static void from_ring(void) {
  on_dma = refill_ring;
  irq_enable(IRQ_dma2_stream5, 0);
  send(DMA_CHSEL(TIM1_UP) | DMA_TO_PERIPHERAL | DMA_MINC | DMA_CIRC | DMA_HTIE | DMA_TCIE, &PIXELS, ring,
       sizeof ring);
  start_lines(0, 0);
  start_pixel_clock();
}

// SPI1 shifts row y out of PA7: 40 bytes, of which the first is y and the last is 0.

enum { SPI_BYTES = 40 };

static void send_by_spi(void) {
  TIM3->SR = 0;
  next_lines(1);
  if (line < HEIGHT)
    send(DMA_CHSEL(SPI1_TX) | DMA_TO_PERIPHERAL | DMA_MINC, &SPI1->DR, line_buffers[line % 2], SPI_BYTES);
  const int row = (line + 1) % LINES;
  if (row < HEIGHT) memcpy(line_buffers[row % 2], &ramp[row], SPI_BYTES - 1);
}

UNUSED static void by_spi(void) {
  on_tim3 = send_by_spi;
  gpio_set_function(GPIOA, 7, 5);
  SPI1->CR2 = SPI_TXDMAEN;
  SPI1->CR1 = SPI_MSTR | SPI_DIV4 | SPI_SOFT_NSS | SPI_SPE;
  start_lines(START, TIM_CC2IE);
}

// The CPU stores each pixel, in the line interrupt or else in a main program that has no interrupts at all.

RAM_CODE static void store_row(void) {
  TIM3->SR = 0;
  next_lines(1);
  if (line >= HEIGHT) return;
  const int row = line;
  __asm__ volatile(
      ".rept %c[width]\n strb %[pixel], [%[port]]\n .rept 8\n adds %[pixel], #0\n .endr\n adds %[pixel], "
      "#1\n .endr\n"
      "strb %[black], [%[port]]"
      : [pixel] "+l"((int){row})
      : [port] "l"(&PIXELS), [black] "l"(0), [width] "i"(WIDTH)
      : "cc", "memory");
  delay_if_slow(row);
}

UNUSED static void by_cpu(void) {
  on_tim3 = store_row;
  start_lines(START, TIM_CC2IE);
}

UNUSED static void by_polling(void) {
  start_lines(START, 0);
  for (;;) {
    if (TIM3->SR & TIM_CC2IE) store_row();
  }
}

// SysTick's handler makes everything, so the lines differ in length by some cycles. It sends bands to PD8 and
// to PA7, which is on another port.

void systick_handler(void) {
  delay(line % 4 * 10);
  gpio_write(HSYNC, false);
  delay(SYNC);
  gpio_write(HSYNC, true);
  next_lines(1);
  for (int band = 0; band < 8 && line < HEIGHT; ++band) {
    delay(400);
    PIXELS = band % 2 == 0;
    gpio_write(GPIOA, 7, band % 2 == 0);
  }
}

UNUSED static void by_systick(void) {
  gpio_set_mode(HSYNC, GPIO_OUTPUT);
  gpio_set_mode(GPIOA, 7, GPIO_OUTPUT);
  SYSTICK->RVR = LINE - 1;
  SYSTICK->CSR = SYSTICK_ENABLE | SYSTICK_TICKINT | SYSTICK_CLKSOURCE;
}

// It turns a port's clock on as an STM32F1 would, and waits for it.

UNUSED static void for_stm32f1(void) {
  Register* const apb2enr = (Register*)0x40021018;
  for (*apb2enr = BIT(2);;) wait_for_interrupt();
}

int main(void) {
  if (KERNEL == for_stm32f1) KERNEL();
  start_clock();
#ifdef NEEDS_CARD
  while (!sd_start()) continue;
#endif
  cycle_counter_start();
  clock_enable(&RCC->AHB1ENR, AHB1_GPIOA | AHB1_GPIOC | AHB1_GPIOD | AHB1_DMA2);
  clock_enable(&RCC->APB1ENR, APB1_TIM2 | APB1_TIM3);
  clock_enable(&RCC->APB2ENR, APB2_TIM1 | APB2_SPI1);
  for (unsigned place = 0; place < COUNT_OF(ramp); ++place) ramp[place] = place;
  for (unsigned pin = 8; pin < 16; ++pin) gpio_set_mode(GPIOD, pin, GPIO_OUTPUT);
  gpio_write(VSYNC, true);
  gpio_set_mode(VSYNC, GPIO_OUTPUT);
  KERNEL();
  for (;;) wait_for_interrupt();
}
