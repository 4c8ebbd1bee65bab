#include "sim/machine/rtt_probe.hpp"

#include <algorithm>
#include <bit>

#include "peripherals/core/archive.hpp"
#include "sim/machine/bus/bus.hpp"

namespace beamsim {
namespace {

using namespace std::string_view_literals;

// The control block starts with its name in 16 bytes and the numbers of buffers each way. The description of
// the first buffer towards the probe follows.
constexpr std::string_view rtt_name = "SEGGER RTT\0"sv;
namespace rtt_field {
constexpr u32 buffer_count = 16;
constexpr u32 buffer = 28;
constexpr u32 size = 32;
constexpr u32 write_offset = 36;
constexpr u32 read_offset = 40;
constexpr u32 end = 48;
}  // namespace rtt_field

constexpr double rtt_poll_seconds = 1e-3;
constexpr double max_rtt_search_seconds = 0.1;

std::string_view ram_from(Bus& bus, u32 address) {
  if (!bus.memory().map().is_ram(address)) return {};
  bus.catch_up_dma();
  const std::span<u8> bytes = bus.memory().bytes_from(address);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

RttProbe::RttProbe(Context& context, Bus& bus, std::function<void(std::string_view)> on_text)
    : context_(context),
      bus_(bus),
      on_text_(std::move(on_text)),
      poll_event_(context.scheduler.add("rtt.poll", [this] { poll(); })) {
  context.scheduler.schedule(poll_event_, context.clock.cycles_in(rtt_poll_seconds));
}

void RttProbe::poll() {
  if (!is_control_block(block_)) search();
  if (block_ != 0) empty_buffer();
  // Most firmware has no control block, and the rest makes one early. So the search slows down.
  const double wait = block_ != 0
                          ? rtt_poll_seconds
                          : std::clamp(context_.seconds() / 4, rtt_poll_seconds, max_rtt_search_seconds);
  context_.scheduler.schedule(poll_event_,
                              context_.now() + std::max<Cycle>(context_.clock.cycles_in(wait), 1));
}

bool RttProbe::is_control_block(u32 address) const {
  constexpr u32 max_buffers = 64;
  const std::string_view bytes = ram_from(bus_, address);
  return address % 4 == 0 && bytes.size() >= rtt_field::end && bytes.starts_with(rtt_name) &&
         bus_.peek(address + rtt_field::buffer_count).value_or(0) - 1 < max_buffers;
}

void RttProbe::search() {
  const MemoryMap& map = bus_.memory().map();
  for (const u32 base : {map.sram.base, map.ccm.base}) {
    const std::string_view bytes = ram_from(bus_, base);
    for (size_t at = bytes.find(rtt_name); at != std::string_view::npos; at = bytes.find(rtt_name, at + 1)) {
      block_ = base + at;
      if (is_control_block(block_)) return;
    }
  }
  block_ = 0;
}

void RttProbe::empty_buffer() {
  const auto field = [&](u32 offset) { return bus_.peek(block_ + offset).value_or(0); };
  const std::string_view ring = ram_from(bus_, field(rtt_field::buffer)).substr(0, field(rtt_field::size));
  const u32 written = field(rtt_field::write_offset);
  const u32 read = field(rtt_field::read_offset);
  if (written == read || std::max(written, read) >= ring.size()) return;
  if (written < read) on_text_(ring.substr(read));
  if (written != 0) on_text_(ring.substr(0, written).substr(written < read ? 0 : read));
  bus_.poke(block_ + rtt_field::read_offset, std::bit_cast<std::array<u8, 4>>(written));
}

void RttProbe::serialize(Archive& archive) { archive(block_); }

}  // namespace beamsim
