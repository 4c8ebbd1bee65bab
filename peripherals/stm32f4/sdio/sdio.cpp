#include "peripherals/stm32f4/sdio/sdio.hpp"

#include <utility>

#include "peripherals/core/archive.hpp"
#include "peripherals/stm32f4/sdio/sdio_registers.hpp"

namespace beamsim::stm32f4 {

using namespace sdio;

namespace {

// In periods of the card's clock.
constexpr u64 command_clocks = 8 + 48;  // The pause that must come before a command, and the command.
constexpr u64 turnaround_clocks = 5;
constexpr u64 response_timeout_clocks = 64;
constexpr u64 short_response_clocks = 48;
constexpr u64 long_response_clocks = 136;

constexpr u32 power_on = 3;
constexpr u32 wait_short = 1;  // WAITRESP
constexpr u32 wait_long = 3;
constexpr u32 no_index = 0x3F;    // Responses that carry no index have ones there.
constexpr size_t half_level = 8;  // What the manual calls half: eight words to read, or room for eight.

}  // namespace

Sdio::Sdio(Context& context, Wire interrupt, std::function<double()> kernel_hz)
    : Device(context, "SDIO", sdio::registers),
      interrupt_(std::move(interrupt)),
      kernel_hz_(std::move(kernel_hz)),
      command_timer_{add_event("command",
                               [this] {
                                 step_command();
                                 update_interrupt();
                               })},
      data_timer_{add_event("data", [this] {
        step_data();
        update_dma_request();
        update_interrupt();
      })} {
  context.findings.add_check([this] { check_clock(); });
  dma_request_.on_acknowledge = [this] { update_dma_request(); };
}

u32 Sdio::peek(u32 offset) const {
  if (offset == STA.offset) return status();
  if (offset >= FIFO.offset) return fifo_.empty() ? 0 : fifo_.front();
  return Device::peek(offset);
}

u32 Sdio::read(u32 offset) {
  const u32 word = peek(offset);
  if (offset >= FIFO.offset && receiving() && !fifo_.empty()) {
    fifo_.erase(fifo_.begin());
    fifo_accessed();
  }
  return word;
}

void Sdio::write(u32 offset, u32 word, u32 lanes) {
  if (offset >= FIFO.offset) {
    if (!sending() || fifo_.size() == fifo_depth || value(FIFOCNT) == 0) return;
    fifo_.push_back(word);
    --value(FIFOCNT);
    fifo_accessed();
    return;
  }
  store(offset, word, lanes);
  switch (offset) {
    case POWER.offset:
    case CLKCR.offset:
      for (Timer* timer : {&command_timer_, &data_timer_}) {
        if (timer->stalled_clocks != 0) wait(*timer, timer->stalled_clocks);
      }
      break;
    case CMD.offset: start_command(); break;
    case DCTRL.offset: control_data(); break;
    case ICR.offset: value(STA) &= ~word; break;  // Only the flags that stay set are stored.
    default: break;
  }
  update_interrupt();
}

void Sdio::reset() {
  Device::reset();
  stop(command_timer_);
  command_phase_ = CommandPhase::idle;
  end_data();
  update_dma_request();
  update_interrupt();
}

void Sdio::serialize(Archive& archive) {
  Device::serialize(archive);
  archive(dma_request_, command_timer_.stalled_clocks, command_phase_, response_, data_timer_.stalled_clocks,
          data_phase_, fifo_, block_, block_done_, in_flight_, paused_, deadline_);
  const u64 reached = u64{block_done_} + (data_phase_ == DataPhase::receive ? in_flight_ : 0);
  const bool in_block = data_phase_ == DataPhase::receive || data_phase_ == DataPhase::send;
  archive.require(fifo_.size() <= fifo_depth && (!in_block || reached <= block_.size()), "an SDIO transfer");
}

/// How long that many periods of the card's clock take, or `never` while it is stopped.
Cycle Sdio::cycles_of(u64 clocks) const {
  const double kernel_hz = kernel_hz_();
  if (get(POWER["PWRCTRL"]) != power_on || !get(CLKCR["CLKEN"]) || kernel_hz <= 0) return never;
  const u32 divider = get(CLKCR["BYPASS"]) ? 1 : get(CLKCR["CLKDIV"]) + 2;
  return std::max<Cycle>(1, context().clock.cycles_in(static_cast<double>(clocks * divider) / kernel_hz));
}

void Sdio::wait(Timer& timer, u64 clocks) {
  const Cycle cycles = cycles_of(clocks);
  timer.stalled_clocks = cycles == never ? clocks : 0;
  scheduler().schedule(timer.event, cycles == never ? never : now() + cycles);
}

void Sdio::stop(Timer& timer) {
  timer.stalled_clocks = 0;
  scheduler().cancel(timer.event);
}

u32 Sdio::status() const {
  const auto when = [](bool condition, const Field& flag) { return condition ? flag.mask() : 0; };
  const size_t held = fifo_.size();
  u32 word = value(STA) | when(command_phase_ != CommandPhase::idle, STA["CMDACT"]);
  if (receiving()) {
    word |= STA["RXACT"].mask() | when(held >= half_level, STA["RXFIFOHF"]) |
            when(held == fifo_depth, STA["RXFIFOF"]) | (held == 0 ? STA["RXFIFOE"] : STA["RXDAVL"]).mask();
  } else if (sending()) {
    word |= STA["TXACT"].mask() | when(fifo_depth - held >= half_level, STA["TXFIFOHE"]) |
            when(held == fifo_depth, STA["TXFIFOF"]) | (held == 0 ? STA["TXFIFOE"] : STA["TXDAVL"]).mask();
  }
  return word;
}

void Sdio::update_interrupt() { interrupt_((status() & value(MASK)) != 0); }

void Sdio::start_command() {
  if (!get(CMD["CPSMEN"])) {
    stop(command_timer_);
    command_phase_ = CommandPhase::idle;
    return;
  }
  if (command_phase_ != CommandPhase::idle) return;
  if (get(CMD["WAITINT"]) || get(CMD["WAITPEND"]) || get(CMD["SDIOSuspend"]) || get(CMD["ATACMD"])) {
    context().findings.note("unmodelled", "SDIO.CMD: the modes for MMC, CE-ATA and I/O cards are ignored");
  }
  command_phase_ = CommandPhase::send;
  check_clock();
  wait(command_timer_, command_clocks);
}

void Sdio::check_clock() {
  if (command_phase_ == CommandPhase::idle || kernel_hz_() > 0) return;
  context().findings.hazard("sd-clock", "SDIO was given a command while the PLL, which clocks it, is off");
}

void Sdio::step_command() {
  const bool was_receiving = command_phase_ == CommandPhase::receive;
  command_phase_ = CommandPhase::idle;
  if (was_receiving) return take_response();

  if (!card_) {
    context().findings.note("no-card",
                            has_slot_ ? "no card: use --sd FOLDER" : "no card: this console has no SD slot");
  }
  response_ = card_ ? card_->command(get(CMD["CMDINDEX"]), value(ARG)) : sd::Response{};
  if (data_phase_ == DataPhase::wait_to_receive) plan_card_wait();

  const u32 expected = get(CMD["WAITRESP"]);
  if (expected != wait_short && expected != wait_long) return set(STA["CMDSENT"], 1);
  command_phase_ = CommandPhase::receive;
  const u64 length = expected == wait_long ? long_response_clocks : short_response_clocks;
  const bool silent = response_.kind == sd::Response::Kind::none;
  wait(command_timer_, silent ? response_timeout_clocks : turnaround_clocks + length);
}

void Sdio::take_response() {
  using Kind = sd::Response::Kind;
  if (response_.kind == Kind::none) return set(STA["CTIMEOUT"], 1);
  const bool is_long = get(CMD["WAITRESP"]) == wait_long;
  value(RESPCMD) = response_.kind == Kind::status ? get(CMD["CMDINDEX"]) : no_index;
  value(RESP1) = response_.words[0];
  if (is_long) {
    value(RESP2) = response_.words[1];
    value(RESP3) = response_.words[2];
    value(RESP4) = response_.words[3] & RESP4["CARDSTATUS4"].mask();
  }
  // The operating conditions come without a CRC, so drivers expect that response to fail the check.
  const bool intact = response_.kind == (is_long ? Kind::long_form : Kind::status);
  set(intact ? STA["CMDREND"] : STA["CCRCFAIL"], 1);
}

}  // namespace beamsim::stm32f4
