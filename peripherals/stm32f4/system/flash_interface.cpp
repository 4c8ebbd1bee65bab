#include "peripherals/stm32f4/system/flash_interface.hpp"

#include <fmt/core.h>

#include <cmath>

#include "peripherals/core/archive.hpp"

namespace beamsim::stm32f4 {
namespace {

constexpr Register ACR{"ACR", 0x00, "LATENCY:3 -:5 PRFTEN ICEN DCEN ICRST DCRST"};
constexpr Register KEYR{"KEYR", 0x04, "(KEY:32)"};
constexpr Register SR{"SR", 0x0C, "(EOP) (OPERR) -:2 (WRPERR) (PGAERR) (PGPERR) (PGSERR) -:8 (BSY)"};
constexpr Register CR{"CR", 0x10, "PG SER MER SNB:4 - PSIZE:2 -:6 (STRT) -:7 EOPIE ERRIE -:5 LOCK",
                      0x80000000};
constexpr Register OPTCR{"OPTCR", 0x14, "(OPTLOCK) (OPTSTRT) (BOR_LEV:2) - (USER:3) (RDP:8) (nWRP:12)",
                         0x0FFFAAED};
constexpr std::array register_list{ACR, KEYR, Register{"OPTKEYR", 0x08, "(OPTKEY:32)"}, SR, CR, OPTCR};

constexpr u32 first_key = 0x45670123;
constexpr u32 second_key = 0xCDEF89AB;

// Typical times from the data sheet. Those of erasing are for a parallelism of 8, 16, and 32 or more bits.
using EraseSeconds = std::array<double, 3>;
constexpr double program_seconds = 16e-6;
constexpr EraseSeconds mass_erase_seconds{16, 11, 8};

struct Sector {
  u32 offset;
  u32 size;
  EraseSeconds seconds;
};

constexpr Sector sector(u32 number) {
  if (number < 4) return {number * 16 * kib, 16 * kib, {0.4, 0.3, 0.25}};
  if (number == 4) return {64 * kib, 64 * kib, {1.2, 0.7, 0.55}};
  return {(number - 4) * 128 * kib, 128 * kib, {2, 1.3, 1}};
}

}  // namespace

FlashInterface::FlashInterface(Context& context, SystemMemory& memory, Wire interrupt,
                               Reconfigure reconfigure)
    : Device(context, "FLASH", register_list),
      memory_(memory),
      interrupt_(std::move(interrupt)),
      reconfigure_(std::move(reconfigure)),
      finished_(add_event("finished", [this] {
        set(SR["BSY"], 0);
        set(CR["STRT"], 0);
        if (get(CR["EOPIE"]) != 0) set(SR["EOP"], 1);
        publish_interrupt();
      })) {
  context.findings.add_check([this] { check_wait_states(); });
}

void FlashInterface::check_wait_states() const {
  // At 2.7 V or more, RM0090 allows 30 MHz for each cycle of a read. The Bitbox's SDK runs at 32, so chips
  // have some margin. Nobody has measured how much.
  constexpr double specified_hz = 30e6;
  constexpr double proven_hz = 32e6;
  constexpr double hopeless_hz = 40e6;
  const double hz = context().clock.hz();
  const u32 wait_states = get(ACR["LATENCY"]);
  const double read_hz = hz / (wait_states + 1);
  if (read_hz <= proven_hz) return;
  const std::string message = fmt::format(
      "the CPU runs at {:.0f} MHz with FLASH.ACR's LATENCY at {}, where the flash needs {:.0f} wait states: "
      "set it before the clock speeds up",
      hz / 1e6, wait_states, std::ceil(hz / specified_hz) - 1);
  if (read_hz > hopeless_hz) {
    context().findings.hazard("flash-too-slow", message);
  } else {
    context().findings.note("flash-too-slow", message);
  }
}

void FlashInterface::write(u32 offset, u32 data, u32 lanes) {
  switch (offset) {
    case ACR.offset:
      store(offset, data, lanes);
      check_wait_states();
      return configure_accelerator();
    case KEYR.offset: return take_key(data);
    case SR.offset: value(SR) &= ~data | SR["BSY"].mask(); break;
    case CR.offset:
      if (get(CR["LOCK"]) != 0) return;
      store(offset, data, lanes);
      if (CR["STRT"].of(data) != 0) erase();
      break;
    default: note_unmodelled("changing the option bytes");
  }
  publish_interrupt();
}

void FlashInterface::configure_accelerator() {
  const FlashSettings settings{static_cast<u8>(get(ACR["LATENCY"])), get(ACR["PRFTEN"]) != 0,
                               get(ACR["ICEN"]) != 0, get(ACR["DCEN"]) != 0};
  memory_.configure_flash(settings);
  // A cache can be reset only while it is off.
  const bool instruction = get(ACR["ICRST"]) != 0 && !settings.instruction_cache;
  const bool data = get(ACR["DCRST"]) != 0 && !settings.data_cache;
  if (instruction || data) memory_.clear_flash_caches(instruction, data);
}

void FlashInterface::take_key(u32 key) {
  if (keys_ == Keys::none && key == first_key) {
    keys_ = Keys::first;
  } else if (keys_ == Keys::first && key == second_key) {
    keys_ = Keys::none;
    set(CR["LOCK"], 0);
  } else {
    keys_ = Keys::refused;
    set(CR["LOCK"], 1);
    context().findings.hazard("flash-write",
                              "a wrong key was written to FLASH.KEYR, which locks the flash until reset");
  }
}

void FlashInterface::store_to_flash(u32 offset, unsigned size, u32 data) {
  if (u64{offset} + size > memory_.flash().size()) return;
  if (get(CR["PG"]) == 0 || get(CR["LOCK"]) != 0) {
    return refuse(
        SR["PGSERR"].mask(),
        "a store to flash changed nothing, as the flash is not unlocked for programming; look for a null "
        "pointer (address 0 is flash) or a write to const data");
  }
  // A double word arrives as two words.
  if (size != std::min(1U << get(CR["PSIZE"]), 4U)) {
    return refuse(SR["PGPERR"].mask(),
                  "a store to flash changed nothing, as its size is not FLASH.CR's PSIZE");
  }
  constexpr u32 row = 16;
  if (offset % row + size > row) {
    return refuse(SR["PGAERR"].mask(), "a store to flash changed nothing, as it crosses a 16-byte row");
  }
  // Programming only clears bits.
  std::array<u8, 4> bytes{};
  for (unsigned i = 0; i < size; ++i) bytes[i] = memory_.flash()[offset + i] & (data >> (8 * i));
  operate(offset, std::span(bytes).first(size), program_seconds);
}

void FlashInterface::erase() {
  if (get(CR["SER"]) == 0 && get(CR["MER"]) == 0) return;
  const auto flash_size = static_cast<u32>(memory_.flash().size());
  const Sector erased =
      get(CR["MER"]) != 0 ? Sector{0, flash_size, mass_erase_seconds} : sector(get(CR["SNB"]));
  if (erased.offset + erased.size > flash_size) {
    return refuse(SR["WRPERR"].mask(), "a flash sector that does not exist was to be erased");
  }
  set(CR["STRT"], 1);
  operate(erased.offset, std::vector<u8>(erased.size, 0xFF), erased.seconds[std::min(get(CR["PSIZE"]), 2U)]);
}

/// An operation that is asked for during another one follows it. The chip would stall the CPU, so no more
/// than two operations are ever outstanding.
void FlashInterface::operate(u32 offset, std::span<const u8> bytes, double seconds) {
  const Clock& clock = context().clock;
  const Cycle latest_start = now() + clock.cycles_in(mass_erase_seconds[0]);
  const Cycle start = get(SR["BSY"]) != 0 ? std::min(scheduler().due(finished_), latest_start) : now();
  const Cycle end = start + clock.cycles_in(seconds);
  set(SR["BSY"], 1);
  scheduler().schedule(finished_, end);
  reconfigure_([&] { memory_.change_flash(offset, bytes); });
  memory_.hold_flash_until(end);
}

void FlashInterface::refuse(u32 errors, std::string_view message) {
  value(SR) |= errors | get(CR["ERRIE"]) * SR["OPERR"].mask();
  context().findings.hazard("flash-write", message);
  publish_interrupt();
}

void FlashInterface::publish_interrupt() {
  interrupt_((get(SR["EOP"]) & get(CR["EOPIE"])) != 0 || (get(SR["OPERR"]) & get(CR["ERRIE"])) != 0);
}

void FlashInterface::reset() {
  if (get(SR["BSY"]) != 0) memory_.hold_flash_until(now());
  Device::reset();
  keys_ = Keys::none;
  scheduler().cancel(finished_);
  configure_accelerator();
  memory_.clear_flash_caches(true, true);
  publish_interrupt();
}

void FlashInterface::serialize(Archive& archive) {
  Device::serialize(archive);
  archive(keys_);
}

}  // namespace beamsim::stm32f4
