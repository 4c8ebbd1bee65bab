#pragma once

#include "peripherals/core/pins.hpp"
#include "peripherals/stm32f4/dma/bulk_target.hpp"
#include "peripherals/stm32f4/timer/timer.hpp"

namespace beamsim::stm32f4 {

/// The two-channel, 12-bit DAC (RM0090, "Digital-to-analog converter"). Settling time and the output buffer
/// are left out.
///
/// While a timer's triggers are regular, so are the DMA requests. DMA can then plan half a buffer of sound at
/// once, and no sample stops the CPU.
class Dac final : public Device, public BulkTarget {
 public:
  /// Without `in_bulk` every request is made as its trigger comes: the same result, but slower.
  Dac(Context& context, Wire interrupt, bool in_bulk);

  void listen(AnalogListener& listener) { listeners_.push_back(&listener); }
  /// `input` is the value of TSEL that selects this timer.
  void connect_trigger(unsigned input, Timer& master);
  /// A rising edge of EXTI line 9.
  void external_trigger() { trigger(external); }
  DmaRequest& request(unsigned channel) { return channels_.at(channel).request; }
  /// What a channel puts on its pin, in 12 bits. Nothing if it is off, or is no channel.
  std::optional<u32> output(unsigned channel) const;

  bool has_bulk_register(u32 offset) const override;
  bool accepts_bulk_writes(const DmaRequest& request) const override {
    return &request == &channels_[0].request || &request == &channels_[1].request;
  }
  void write_run(u32 offset, unsigned size, Cycle first, u32 period, std::span<const u8> items) override;

  u32 peek(u32 offset) const override;
  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  static constexpr unsigned external = 6;
  static constexpr unsigned software = 7;
  static constexpr u16 noise_seed = 0xAAA;

  struct Channel {
    DmaRequest request;
    u16 held = 0;
    u16 output = 0;
    u16 noise = noise_seed;
    u32 triangle_phase = 0;
  };

  /// The channel's half of CR, where the first channel's fields apply.
  u32 setup(unsigned channel) const;
  bool listens_to(unsigned channel, unsigned input) const;
  bool makes_requests(unsigned channel) const;
  /// Whether nothing but a register shows when the channel's requests are served, or whether they are.
  bool may_request_ahead(unsigned channel) const;
  bool take_forecast(unsigned input, Cycle first, Cycle period);
  void settle() const { channels_[0].request.settle(); }
  void hold(u32 offset, u32 data);
  void trigger(unsigned input, u32 channels = ~0U);
  u32 next_wave(unsigned index);
  void apply_control();
  void refresh_forecasts();
  void update_output(unsigned index);
  void publish_interrupt();

  Wire interrupt_;
  bool in_bulk_;
  std::vector<AnalogListener*> listeners_;
  std::array<Timer::TriggerSlave, external> timers_{};
  std::array<Channel, 2> channels_;
};

}  // namespace beamsim::stm32f4
