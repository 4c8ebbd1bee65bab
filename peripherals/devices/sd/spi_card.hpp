#pragma once

#include "peripherals/devices/sd/card.hpp"

namespace beamsim::sd {

/// A card's pins in SPI mode, byte by byte: chapter 7 of the SD Physical Layer Specification. It keeps its
/// place in a block while it is deselected, as drivers that share the bus expect.
class SpiCard {
 public:
  SpiCard(Context& context, Card& card) : context_(context), card_(card) {}

  /// Eight clocks with the card selected. Returns what it sent meanwhile.
  u8 exchange(u8 byte);
  /// This leaves out the `Card`, which its owner saves.
  void serialize(Archive& archive);

 private:
  enum class Expecting : u8 { command, token, tokens, block, one_of_blocks };

  u8 next_output();
  void take(u8 byte);
  void take_command();
  void take_block();

  Context& context_;
  Card& card_;
  bool in_spi_mode_ = false;
  bool checks_crc_ = false;
  Expecting expecting_ = Expecting::command;
  std::vector<u8> input_;
  std::vector<u8> output_;  ///< Last first.
};

}  // namespace beamsim::sd
