#include "peripherals/samd21/port.hpp"

#include "base/set_bits.hpp"
#include "peripherals/core/archive.hpp"

namespace beamsim::samd21 {
namespace {

constexpr unsigned pin_count = 32;

constexpr Register DIR{"DIR", 0x00, "DIR:32"};
constexpr Register DIRCLR{"DIRCLR", 0x04, "(DIRCLR:32)"};
constexpr Register DIRSET{"DIRSET", 0x08, "(DIRSET:32)"};
constexpr Register DIRTGL{"DIRTGL", 0x0C, "(DIRTGL:32)"};
constexpr Register OUT{"OUT", 0x10, "OUT:32"};
constexpr Register OUTCLR{"OUTCLR", 0x14, "(OUTCLR:32)"};
constexpr Register OUTSET{"OUTSET", 0x18, "(OUTSET:32)"};
constexpr Register OUTTGL{"OUTTGL", 0x1C, "(OUTTGL:32)"};
constexpr Register IN{"IN", 0x20, "(IN:32)"};
constexpr Register CTRL{"CTRL", 0x24, "SAMPLING:32"};
constexpr Register WRCONFIG{"WRCONFIG", 0x28,
                            "(PINMASK:16) (PINCFG:8) (PMUX:4) (WRPMUX) - (WRPINCFG) (HWSEL)"};
constexpr Register PMUX = register8("PMUXx", 0x30, "PMUXE:4 PMUXO:4", 0, pin_count / 2);
constexpr Register PINCFG = register8("PINCFGx", 0x40, "PMUXEN INEN PULLEN -:3 DRVSTR", 0, pin_count);
constexpr std::array register_list{DIR,    DIRCLR, DIRSET, DIRTGL,   OUT,  OUTCLR, OUTSET,
                                   OUTTGL, IN,     CTRL,   WRCONFIG, PMUX, PINCFG};

constexpr u32 upper_half = 0xFFFF0000;
constexpr unsigned swclk_pin = 30;

/// DIR and OUT are each followed by registers that clear, set and toggle their bits.
constexpr u32 group_size = OUT.offset - DIR.offset;
constexpr u32 modified(u32 old, u32 offset, u32 data, u32 lanes) {
  switch (offset % group_size) {
    case DIRCLR.offset: return old & ~data;
    case DIRSET.offset: return old | data;
    case DIRTGL.offset: return old ^ data;
    default: return merge_bits(old, data, lanes);
  }
}

}  // namespace

void PortA::Half::listen(u16 pins, PortListener& listener) {
  listeners_.emplace_back(pins, &listener);
  port_.listened_ |= u32{pins} << first_pin_;
}

void PortA::Half::publish(Cycle first, u32 period, std::span<const u16> levels, u32 notified) const {
  for (const auto& [pins, listener] : listeners_) {
    if ((pins & notified >> first_pin_) != 0) listener->port_written(first, period, levels);
  }
}

PortA::PortA(Context& context) : Device(context, "PORT", register_list) {}

void PortA::drive_function(u32 pins, std::optional<bool> level) {
  function_ = function_.with(pins, level);
  publish();
}

void PortA::drive_from_board(unsigned pin, std::optional<bool> level) {
  board_ = board_.with(1U << pin, level);
  publish();
}

u32 PortA::peek(u32 offset) const {
  if (offset == IN.offset) return levels_ & sampled_;
  return Device::peek(offset < IN.offset ? offset - offset % group_size : offset);
}

void PortA::write(u32 offset, u32 data, u32 lanes) {
  if (offset >= OUT.offset && offset < IN.offset) {
    value(OUT) = modified(value(OUT), offset, data, lanes);
    return publish(offset == OUT.offset ? outputs_ & lanes : 0);
  }
  if (offset < OUT.offset) {
    value(DIR) = modified(value(DIR), offset, data, lanes);
  } else if (offset == WRCONFIG.offset) {
    if (lanes == ~0U) configure_many(data);
  } else {
    store(offset, data, lanes);
  }
  reconfigure();
}

void PortA::configure_many(u32 data) {
  for (const unsigned pin : SetBits{WRCONFIG["PINMASK"].of(data) << 16 * WRCONFIG["HWSEL"].of(data)}) {
    if (WRCONFIG["WRPINCFG"].of(data) != 0) {
      store(PINCFG.word(pin), WRCONFIG["PINCFG"].of(data) << PINCFG.shift(pin), PINCFG.lanes(pin));
    }
    if (WRCONFIG["WRPMUX"].of(data) != 0) {
      const Field& field = pin % 2 == 0 ? PMUX["PMUXE"] : PMUX["PMUXO"];
      set(PMUX, merge_bits(get(PMUX, pin / 2), WRCONFIG["PMUX"].of(data) << field.low, field.mask()),
          pin / 2);
    }
  }
}

void PortA::store_in_bulk(std::span<const PostedStore> stores) {
  while (!stores.empty()) {
    size_t taken = store_pixels(stores);
    if (taken == 0) {
      const PostedStore& one = stores.front();
      const unsigned shift = one.offset % 4 * 8;
      const u32 lanes = low_bits(8 * one.size) << shift;
      scheduler().advance_to(std::max(one.time, now()));
      // The IOBUS reaches the direction and the output alone.
      if (one.offset < IN.offset) write(one.offset & ~3U, one.value << shift & lanes, lanes);
      taken = 1;
    }
    stores = stores.subspan(taken);
  }
}

/// Makes one run of the evenly spaced stores at the front that replace the upper half of OUT, and counts
/// them. Stores of a word can join it as long as no listener depends on their lower half.
size_t PortA::store_pixels(std::span<const PostedStore> stores) {
  constexpr auto kind = [](u32 offset, u32 size) { return offset | size << 16; };
  constexpr u32 half_store = kind(OUT.offset + 2, 2);
  const u32 when_low = resolve(0);
  const u32 following = (resolve(~0U) ^ when_low) | outputs_;
  const u32 word_store = (following & listened_ & ~upper_half) == 0 ? kind(OUT.offset, 4) : half_store;
  // Listeners to pulled pins hear of changes only.
  if (stores.size() < 2 || (following & ~outputs_ & listened_ & upper_half) != 0) return 0;

  std::array<u16, 512> run;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled as far as it is used
  const Cycle first = stores[0].time;
  const Cycle period = stores[1].time - first;
  if (first < now() || period > low_bits(32)) return 0;
  const size_t most = std::min(stores.size(), run.size());
  size_t count = 0;
  for (Cycle time = first; count < most && stores[count].time == time; ++count, time += period) {
    const PostedStore& store = stores[count];
    const u32 its_kind = kind(store.offset, store.size);
    if (its_kind == half_store) {
      run[count] = static_cast<u16>(store.value);
    } else if (its_kind == word_store) {
      run[count] = static_cast<u16>(store.value >> 16);
    } else {
      break;
    }
  }
  if (count == 0) return 0;

  const auto taken = stores.first(count);
  const auto word = std::find_if(taken.rbegin(), taken.rend(), [](const auto& s) { return s.size == 4; });
  value(OUT) =
      merge_bits(word != taken.rend() ? word->value : value(OUT), u32{run[count - 1]} << 16, upper_half);
  levels_ = resolve(value(OUT));
  const auto fixed = static_cast<u16>(when_low >> 16);
  const auto mask = static_cast<u16>(following >> 16);
  for (size_t i = 0; i < count; ++i) run[i] = fixed | (run[i] & mask);
  scheduler().advance_to(taken.back().time);
  halves_[1].publish(first, static_cast<u32>(period), {run.data(), count}, outputs_);
  return count;
}

void PortA::reconfigure() {
  const auto before = selected_;
  decode_setup();
  u32 moved = 0;
  for (size_t function = 0; function < before.size(); ++function)
    moved |= before[function] ^ selected_[function];
  function_ = function_.with(moved, {});
  if (moved != 0) on_functions_changed();
  publish();
}

void PortA::decode_setup() {
  selected_ = {};
  muxed_ = pulled_ = sampled_ = 0;
  for (unsigned pin = 0; pin < pin_count; ++pin) {
    const u32 setup = get(PINCFG, pin);
    const u32 muxed = PINCFG["PMUXEN"].of(setup) << pin;
    const u32 function = (pin % 2 == 0 ? PMUX["PMUXE"] : PMUX["PMUXO"]).of(get(PMUX, pin / 2));
    if (function < selected_.size()) selected_[function] |= muxed;
    muxed_ |= muxed;
    pulled_ |= PINCFG["PULLEN"].of(setup) << pin;
    sampled_ |= PINCFG["INEN"].of(setup) << pin;
  }
  outputs_ = value(DIR) & ~muxed_;
}

/// OUT also chooses which way a pin is pulled.
u32 PortA::resolve(u32 out) const {
  return merge_bits(function_.over(board_.over(out & pulled_)), out, outputs_);
}

/// The listeners of `written` pins are notified even if the level stays the same.
void PortA::publish(u32 written) {
  const u32 levels = resolve(value(OUT));
  const u32 notified = ((levels ^ levels_) | written) & listened_;
  levels_ = levels;
  if (notified == 0) return;
  for (const Half& half : halves_) {
    const u16 level = half.levels();
    half.publish(now(), 1, {&level, 1}, notified);
  }
}

void PortA::reset() {
  Device::reset();
  set(PMUX, static_cast<u8>(PinFunction::g), swclk_pin / 2);
  set(PINCFG, PINCFG["PMUXEN"].mask(), swclk_pin);
  reconfigure();
}

void PortA::serialize(Archive& archive) {
  Device::serialize(archive);
  archive(board_, function_, levels_);
  decode_setup();
}

}  // namespace beamsim::samd21
