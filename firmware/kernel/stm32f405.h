// The registers of the STM32F405 that we use, named as in its reference manual, RM0090.

#pragma once

#include "firmware/kernel/cortex_m.h"

typedef struct {
  Register CR, PLLCFGR, CFGR, CIR, resets[8];
  Register AHB1ENR, AHB2ENR, AHB3ENR, reserved0, APB1ENR, APB2ENR;
} Rcc;
#define RCC ((Rcc*)0x40023800)
enum { RCC_HSEON = BIT(16), RCC_HSERDY = BIT(17), RCC_PLLON = BIT(24), RCC_PLLRDY = BIT(25) };
#define RCC_PLL_FROM_HSE(m, n, p, q) ((m) | (n) << 6 | ((p) / 2 - 1) << 16 | BIT(22) | (q) << 24)
enum { RCC_SW_HSI = 0, RCC_SW_PLL = 2, RCC_PPRE1_DIV4 = 5 << 10, RCC_PPRE2_DIV2 = 4 << 13 };
#define RCC_SWS(cfgr) ((cfgr) >> 2 & 3)
enum {
  AHB1_GPIOA = BIT(0),
  AHB1_GPIOB = BIT(1),
  AHB1_GPIOC = BIT(2),
  AHB1_GPIOD = BIT(3),
  AHB1_GPIOE = BIT(4)
};
enum { AHB1_DMA1 = BIT(21), AHB1_DMA2 = BIT(22) };
enum { APB1_TIM2 = BIT(0), APB1_TIM3 = BIT(1), APB1_TIM5 = BIT(3), APB1_TIM6 = BIT(4), APB1_DAC = BIT(29) };
enum { APB2_TIM1 = BIT(0), APB2_TIM8 = BIT(1), APB2_SDIO = BIT(11), APB2_SYSCFG = BIT(14) };

#define FLASH_ACR (*(Register*)0x40023c00)
#define FLASH_LATENCY(wait_states) (wait_states)
enum { FLASH_PRFTEN = BIT(8), FLASH_ICEN = BIT(9), FLASH_DCEN = BIT(10) };

#define SYSCFG_MEMRMP (*(Register*)0x40013800)
enum { MEMRMP_FLASH = 0, MEMRMP_SRAM1 = 3 };

typedef struct {
  Register MODER, OTYPER, OSPEEDR, PUPDR, IDR, ODR, BSRR, LCKR, AFR[2];
} Gpio;
#define GPIOA ((Gpio*)0x40020000)
#define GPIOB ((Gpio*)0x40020400)
#define GPIOC ((Gpio*)0x40020800)
#define GPIOD ((Gpio*)0x40020c00)
#define GPIOE ((Gpio*)0x40021000)
typedef enum { GPIO_INPUT, GPIO_OUTPUT, GPIO_ALTERNATE, GPIO_ANALOG } GpioMode;
enum { GPIO_SPEED_50MHZ = 2, GPIO_PULL_UP = 1 };

typedef struct {
  Register CR1, CR2, SMCR, DIER, SR, EGR, CCMR1, CCMR2, CCER, CNT, PSC, ARR, RCR, CCR1, CCR2, CCR3, CCR4;
} Timer;
#define TIM1 ((Timer*)0x40010000)
#define TIM2 ((Timer*)0x40000000)
#define TIM3 ((Timer*)0x40000400)
#define TIM5 ((Timer*)0x40000c00)
#define TIM6 ((Timer*)0x40001000)
#define TIM8 ((Timer*)0x40010400)
enum { TIM_CEN = BIT(0), TIM_UIE = BIT(0), TIM_UDE = BIT(8), TIM_UIF = BIT(0), TIM_UG = BIT(0) };
enum { TIM_MMS_UPDATE = 2 << 4, TIM_MMS_OC3REF = 6 << 4, TIM_SMS_GATED = 5 };
#define TIM_TS_ITR(n) ((n) << 4)
enum { TIM_OC2M_PWM1 = 6 << 12, TIM_OC3M_PWM2 = 7 << 4, TIM_CC2E = BIT(4), TIM_CC2P = BIT(5) };
enum { TIM_OC3M_PWM1 = 6 << 4, TIM_OC3PE = BIT(3), TIM_OC4M_PWM1 = 6 << 12 };
enum { TIM_ARPE = BIT(7), TIM_CC3E = BIT(8), TIM_CC4E = BIT(12), TIM_CC4P = BIT(13) };

typedef struct {
  Register CR, NDTR, PAR, M0AR, M1AR, FCR;
} DmaStream;
typedef struct {
  Register ISR[2], IFCR[2];  ///< Flags of streams 0 to 3, and of 4 to 7.
  DmaStream streams[8];
} Dma;
#define DMA1 ((Dma*)0x40026000)
#define DMA2 ((Dma*)0x40026400)
enum {
  DMA_EN = BIT(0),
  DMA_HTIE = BIT(3),
  DMA_TCIE = BIT(4),
  DMA_PFCTRL = BIT(5),
  DMA_FROM_PERIPHERAL = 0 << 6,
  DMA_TO_PERIPHERAL = 1 << 6,
  DMA_MEMORY_TO_MEMORY = 2 << 6,
  DMA_CIRC = BIT(8),
  DMA_PINC = BIT(9),
  DMA_MINC = BIT(10),
  DMA_HALFWORDS = 1 << 11 | 1 << 13,  ///< PSIZE and MSIZE.
  DMA_WORDS = 2 << 11 | 2 << 13,
  DMA_PL_VERY_HIGH = 3 << 16,
  DMA_PBURST_INCR4 = 1 << 21,
  DMA_MBURST_INCR4 = 1 << 23,
};
#define DMA_CHSEL(channel) ((channel) << 25)
enum { DMA_FTH_HALF = 1, DMA_FTH_FULL = 3, DMA_DMDIS = BIT(2) };
enum { DMA_FEIF = BIT(0), DMA_TEIF = BIT(3), DMA_TCIF = BIT(5), DMA_ALL_FLAGS = 0x3d };

/// Where a stream's flags start in its ISR and IFCR.
static inline unsigned dma_flag_shift(unsigned stream) { return stream % 2 * 6 + stream / 2 % 2 * 16; }

static inline uint32_t dma_flags(Dma* dma, unsigned stream) {
  return dma->ISR[stream / 4] >> dma_flag_shift(stream) & DMA_ALL_FLAGS;
}

static inline void dma_clear_flags(Dma* dma, unsigned stream) {
  dma->IFCR[stream / 4] = DMA_ALL_FLAGS << dma_flag_shift(stream);
}

typedef struct {
  Register CR, SWTRIGR, single_channel[6], DHR12RD, DHR12LD, DHR8RD;
} Dac;
#define DAC ((Dac*)0x40007400)
enum { DAC_EN1 = BIT(0), DAC_TEN1 = BIT(2), DAC_DMAEN1 = BIT(12), DAC_EN2 = BIT(16), DAC_TEN2 = BIT(18) };

typedef struct {
  Register SR, DR, BRR, CR1;
} Usart;
#define USART3 ((Usart*)0x40004800)
enum { APB1_USART3 = BIT(18) };
enum { USART_TC = BIT(6), USART_TXE = BIT(7), USART_TE = BIT(3), USART_TXEIE = BIT(7), USART_UE = BIT(13) };
