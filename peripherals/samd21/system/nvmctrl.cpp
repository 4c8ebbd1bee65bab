#include "peripherals/samd21/system/nvmctrl.hpp"

#include "peripherals/core/archive.hpp"

namespace beamsim::samd21 {
namespace {

constexpr Register CTRLA = register16("CTRLA", 0x00, "CMD:7 - (CMDEX:8)");
constexpr Register CTRLB{"CTRLB", 0x04, "- RWS:4 -:2 MANW SLEEPPRM:2 -:6 READMODE:2 CACHEDIS"};
constexpr Register PARAM{"PARAM", 0x08, "(NVMP:16) (PSZ:3)", 0x31000};
constexpr auto interrupts = interrupt_registers(0x0C, 4, 1, "(READY) (ERROR)");
constexpr Register STATUS = register16("STATUS", 0x18, "(PRM) (LOAD) (PROGE) (LOCKE) (NVME) -:3 (SB)");
constexpr Register ADDR{"ADDR", 0x1C, "ADDR:22"};
constexpr Register LOCK = register16("LOCK", 0x20, "(LOCK:16)", 0xFFFF);
constexpr std::array register_list{
    CTRLA, CTRLB, PARAM, STATUS, ADDR, LOCK, interrupts.clear, interrupts.set, interrupts.flags};

constexpr u32 ready = interrupts.flags["READY"].mask();
constexpr u32 command_key = 0xA5;
constexpr u32 regions = 16;
// The data sheet gives only these maxima.
constexpr double write_seconds = 2.5e-3;
constexpr double erase_seconds = 6e-3;

enum Command : u8 {
  erase_row = 0x02,
  write_page_command = 0x04,
  erase_auxiliary_row = 0x05,
  write_auxiliary_page = 0x06,
  lock_region = 0x40,
  unlock_region,
  set_power_reduction,
  clear_power_reduction,
  clear_page_buffer,
  set_security_bit,
  invalidate_cache,
};

}  // namespace

Nvmctrl::Nvmctrl(Context& context, SystemMemory& memory, Wire interrupt)
    : Peripheral(context, "NVMCTRL", register_list, interrupts, std::move(interrupt)),
      memory_(memory),
      finished_(add_event("finished", [this] { raise(ready); })) {}

void Nvmctrl::write(u32 offset, u32 data, u32 lanes) {
  Peripheral::write(offset, offset == interrupts.flags.offset ? data & ~ready : data, lanes);
  if (offset == CTRLB.offset) configure_reads();
  if (offset == STATUS.offset) {
    if (STATUS["LOAD"].of(data) != 0) clear_buffer();
    value(STATUS) &= ~data | STATUS["PRM"].mask();
  }
  if (offset != CTRLA.offset) return;
  if (CTRLA["CMDEX"].of(data) != command_key) {
    refuse(STATUS["PROGE"], "a flash command did nothing, as NVMCTRL.CTRLA was written without its key");
  } else if ((flags() & ready) == 0) {
    refuse(STATUS["PROGE"],
           "a flash command did nothing, as the last was still running: wait for INTFLAG.READY");
  } else {
    execute(CTRLA["CMD"].of(data));
  }
}

void Nvmctrl::configure_reads() {
  memory_.configure_flash(
      {.wait_states = static_cast<u8>(get(CTRLB["RWS"])), .instruction_cache = get(CTRLB["CACHEDIS"]) == 0});
}

/// ADDR counts halfwords.
u32 Nvmctrl::address() const { return 2 * value(ADDR); }
u32 Nvmctrl::region_bit() const { return 1U << address() / (memory_.flash().size() / regions) % regions; }

void Nvmctrl::execute(u32 command) {
  switch (command) {
    case erase_row:
      return operate(address() / row_size * row_size, std::vector<u8>(row_size, 0xFF), erase_seconds);
    case write_page_command: return write_page();
    case lock_region: value(LOCK) &= ~region_bit(); break;
    case unlock_region: value(LOCK) |= region_bit(); break;
    case set_power_reduction:
    case clear_power_reduction: return set(STATUS["PRM"], command == set_power_reduction ? 1 : 0);
    case clear_page_buffer: return clear_buffer();
    case invalidate_cache: return memory_.clear_flash_caches(true, true);
    case erase_auxiliary_row:
    case write_auxiliary_page:
    case set_security_bit: return note_unmodelled("changing the user row or the security bit");
    default: refuse(STATUS["PROGE"], "NVMCTRL was given a command that does not exist");
  }
}

void Nvmctrl::store_to_flash(u32 offset, unsigned size, u32 data) {
  if (size == 1 || offset < row_size) {
    context().findings.hazard(
        "flash-write",
        size == 1
            ? "a byte was stored to flash, which faults on the chip; look for a null pointer (address 0 is "
              "flash) or a write to const data"
            : "a store went to the first row of flash, where the boot loader is; look for a null pointer",
        offset);
    if (size == 1) return;
  }
  for (unsigned i = 0; i < size; ++i) buffer_[(offset + i) % page_size] = static_cast<u8>(data >> 8 * i);
  set(ADDR["ADDR"], offset / 2);
  set(STATUS["LOAD"], 1);
  if (get(CTRLB["MANW"]) == 0 && (offset + size) % page_size == 0) write_page();
}

void Nvmctrl::write_page() {
  const u32 page = address() / page_size * page_size;
  // Programming only clears bits.
  for (u32 i = 0; i < page_size && page < memory_.flash().size(); ++i)
    buffer_[i] &= memory_.flash()[page + i];
  operate(page, buffer_, write_seconds);
  clear_buffer();
}

void Nvmctrl::clear_buffer() {
  buffer_.fill(0xFF);
  set(STATUS["LOAD"], 0);
}

/// An automatic write during another operation follows it. The chip would stall the CPU, so no more than two
/// operations are ever outstanding.
void Nvmctrl::operate(u32 offset, std::span<const u8> bytes, double seconds) {
  if (offset >= memory_.flash().size()) {
    return refuse(STATUS["PROGE"],
                  "a flash command did nothing, as NVMCTRL.ADDR is past the end: it counts halfwords");
  }
  if ((value(LOCK) & region_bit()) == 0) {
    return refuse(STATUS["LOCKE"], "a flash command did nothing, as its region is locked");
  }
  const Clock& clock = context().clock;
  const Cycle running = scheduler().due(finished_);
  const Cycle start = running != never ? std::min(running, now() + clock.cycles_in(erase_seconds)) : now();
  const Cycle end = start + clock.cycles_in(seconds);
  lower(ready);
  scheduler().schedule(finished_, end);
  memory_.change_flash(offset, bytes);
  memory_.clear_flash_caches(true, true);
  memory_.hold_flash_until(end);
}

void Nvmctrl::refuse(const Field& error, std::string_view message) {
  set(error, 1);
  raise(interrupts.flags["ERROR"].mask());
  context().findings.hazard("flash-write", message);
}

void Nvmctrl::reset() {
  if (scheduler().due(finished_) != never) memory_.hold_flash_until(now());
  scheduler().cancel(finished_);
  Peripheral::reset();
  raise(ready);
  clear_buffer();
  configure_reads();
  memory_.clear_flash_caches(true, true);
}

void Nvmctrl::serialize(Archive& archive) {
  Peripheral::serialize(archive);
  archive(buffer_);
}

std::optional<u32> factory_word(u32 address) {
  constexpr u32 user_row = 0x804000;
  constexpr u32 calibration_row = 0x806020;
  constexpr u32 erased = ~0U;
  constexpr Register trims{
      "", 0, "ADC_LINEARITY:3 ADC_BIASCAL:3 OSC32K:7 USB_TRANSN:5 USB_TRANSP:5 USB_TRIM:3 DFLL_COARSE:6"};
  switch (address) {
    // No boot protection, EEPROM, watchdog or locked region, and the brown-out detector on.
    case user_row: return 0xD8E0C7FF;
    case user_row + 4: return 0xFFFFFC5D;
    case calibration_row + 4:
      return 4 << trims["ADC_LINEARITY"].low | 3 << trims["ADC_BIASCAL"].low | 64 << trims["OSC32K"].low |
             5 << trims["USB_TRANSN"].low | 29 << trims["USB_TRANSP"].low | 3 << trims["USB_TRIM"].low |
             31U << trims["DFLL_COARSE"].low;
    case calibration_row: return 0;
    case calibration_row + 8:
    case calibration_row + 12: return erased;
    // The serial number: "beamsim SAMD21E\0".
    case 0x80A00C: return 0x6D616562;
    case 0x80A040: return 0x206D6973;
    case 0x80A044: return 0x444D4153;
    case 0x80A048: return 0x00453132;
    default: return address - user_row < 256 ? std::optional(erased) : std::nullopt;
  }
}

}  // namespace beamsim::samd21
