// The kinds of loop that games spend their time in, each with a checksum. It needs no peripheral.

#include <arm_acle.h>
#include <math.h>

#include "firmware/kernel/semihosting.h"
#include "firmware/kernel/startup.h"
#include "firmware/kernel/stm32f405.h"

enum { WIDTH = 640, TILE = 16, TILES = 16, ROUNDS = 200 };

/// Input, filled with noise.
static union {
  uint8_t bytes[TILES * TILE * TILE * 2];
  uint16_t halves[TILES * TILE * TILE];
  uint32_t words[TILES * TILE * TILE / 2];
} in;

/// Output, which each round adds to the checksum.
static union {
  uint16_t halves[WIDTH];
  uint32_t words[WIDTH / 2];
  float floats[WIDTH / 2];
} out;

static void draw_tiles(unsigned round) {
  typedef struct {
    uint32_t words[TILE / 2];
  } TileRow;
  const TileRow* rows = (const TileRow*)in.words;
  for (unsigned column = 0; column < WIDTH / TILE; ++column) {
    const unsigned tile = in.bytes[round / TILE * WIDTH / TILE + column] % TILES;
    ((TileRow*)out.words)[column] = rows[tile * TILE + round % TILE];
  }
}

/// The top bit makes a pixel transparent. Odd sprites are flipped, and every fourth is blended.
static void draw_sprites(unsigned round) {
  for (unsigned sprite = 0; sprite < 32; ++sprite) {
    const uint16_t* row = &in.halves[(sprite + round) * TILE];
    uint16_t* to = &out.halves[(in.halves[sprite] + round) % (WIDTH - TILE)];
    for (unsigned x = 0; x < TILE; ++x) {
      const uint16_t pixel = row[sprite % 2 ? TILE - 1 - x : x];
      if (pixel & 0x8000) continue;
      to[x] = sprite % 4 ? pixel : ((pixel & 0x7bde) + (to[x] & 0x7bde)) / 2;
    }
  }
}

static void expand_palette(unsigned round) {
  const uint16_t* palette = &in.halves[2048];
  for (unsigned i = 0; i < WIDTH / 4; ++i) {
    const uint32_t four = in.words[round + i];
    out.words[2 * i] = palette[four & 0xff] | (uint32_t)palette[four >> 8 & 0xff] << 16;
    out.words[2 * i + 1] = palette[four >> 16 & 0xff] | (uint32_t)palette[four >> 24] << 16;
  }
}

static void mix_sound(unsigned round) {
  for (unsigned i = 0; i < WIDTH / 2; ++i) {
    const uint32_t a = in.words[round + i], b = in.words[3 * round + i + 1];
    const int32_t filtered = __ssat(__smlad(a, 0x30005000, __smuadx(b, 0x1000e000)) >> 14, 16);
    const uint32_t wrapped = __uadd8(a, b);
    const uint32_t clipped = __sel(~0u, wrapped);
    out.words[i] = __qadd16(__shadd16(clipped, __sxtb16(a)), __usat(filtered, 12)) ^ __usad8(a, b);
    out.words[i] += __smlawb(a, b, __qadd(filtered, b));
  }
}

static void project_points(unsigned round) {
  for (unsigned i = 0; i < WIDTH / 2; i += 2) {
    const float x = (int16_t)in.halves[round + i] / 256.0f, y = in.bytes[round + i] - 100.5f;
    const float distance = sqrtf(fmaf(x, x, y * y));
    out.floats[i] = x < y ? fabsf(x) / distance : -y * 0.8f + x;
    out.words[i + 1] = (int32_t)(distance * 1000.0f);
  }
}

static void divide(unsigned round) {
  for (unsigned i = 0; i < WIDTH / 2; i += 2) {
    const uint32_t a = in.words[round + i], b = (in.words[round + i + 1] >> (i % 31)) | 2;
    out.words[i] = a / b + (int32_t)(a | 1) % (int32_t)b;
    out.words[i + 1] = (uint64_t)a * a / b + ((int64_t)(int32_t)a * (int32_t)b >> 32);
  }
}

static uint32_t checksum_of(void (*kernel)(unsigned)) {
  uint32_t sum = 0;
  for (unsigned round = 0; round < ROUNDS; ++round) {
    kernel(round);
    for (unsigned i = 0; i < COUNT_OF(out.words); ++i) sum = (sum << 5 | sum >> 27) * 16777619 + out.words[i];
  }
  return sum;
}

int main(void) {
  // The checksums are the ones that QEMU computes.
  static const struct {
    const char* name;
    void (*kernel)(unsigned);
    uint32_t checksum;
  } kernels[] = {
      {"tiles   ", draw_tiles, 0x7e3c83b0},     {"sprites ", draw_sprites, 0x56d05a2b},
      {"palette ", expand_palette, 0x5d2cde98}, {"mixing  ", mix_sound, 0x065a2808},
      {"floats  ", project_points, 0xa719806b}, {"divides ", divide, 0xfa99d03c},
  };

  uint32_t noise = 1;
  for (unsigned i = 0; i < COUNT_OF(in.halves); ++i)
    in.halves[i] = (noise = noise * 1664525 + 1013904223) >> 16;

  int failures = 0;
#ifdef CACHED  // As a game sets the flash up. Out of reset it has no wait states and no caches.
  FLASH_ACR = FLASH_LATENCY(5) | FLASH_ICEN | FLASH_DCEN;
#endif
#ifdef BENCHMARK  // One kernel alone, for long enough to time.
  for (unsigned round = 0; round < BENCHMARK_ROUNDS; ++round) {
    kernels[BENCHMARK].kernel(round % ROUNDS);
    __asm__ volatile("" : : "r"(&out) : "memory");
  }
  return 0;
#endif
  for (unsigned i = 0; i < COUNT_OF(kernels); ++i) {
    const uint32_t checksum = checksum_of(kernels[i].kernel);
    host_print(kernels[i].name);
    host_print_hex(checksum);
    host_print(checksum == kernels[i].checksum ? "\n" : " FAILED\n");
    failures += checksum != kernels[i].checksum;
  }
  return failures;
}
