#pragma once

#include <optional>
#include <span>
#include <vector>

#include "peripherals/core/context.hpp"
#include "peripherals/devices/sd/overlay.hpp"

namespace beamsim::sd {

enum Command : u8 {
  go_idle_state = 0,
  send_op_cond = 1,
  all_send_cid = 2,
  send_relative_addr = 3,
  switch_func = 6,
  select_card = 7,
  send_if_cond = 8,
  send_csd = 9,
  send_cid = 10,
  stop_transmission = 12,
  send_status = 13,
  set_blocklen = 16,
  read_single_block = 17,
  read_multiple_block = 18,
  write_block = 24,
  write_multiple_block = 25,
  erase_wr_blk_start = 32,
  erase_wr_blk_end = 33,
  erase_blocks = 38,
  app_cmd = 55,
  read_ocr = 58,
  crc_on_off = 59,
};

/// In SPI mode, the bit of a response's first byte that is no error.
constexpr u8 spi_idle = 0x01;

/// What a card answers on the command line.
struct Response {
  enum class Kind : u8 {
    none,
    status,      ///< R1, R6 and R7: 48 bits with the command's index and a CRC.
    conditions,  ///< R3: 48 bits with ones in place of both.
    long_form,   ///< R2: the CID or CSD, most significant word first.
  };

  Kind kind = Kind::none;
  std::array<u32, 4> words{};

  template <class A>
  void serialize(A& archive) {
    archive(kind, words);
  }
};

/// An SD memory card, of standard capacity up to 2 GiB and high capacity above (SD Physical Layer
/// Specification 2.00, chapter 4). Locking and write protection are left out.
///
/// It takes whole commands and blocks, and adds its own delays; the host adds the time that bits take on the
/// wires. Times are in simulated seconds, since a card does not depend on the CPU's clock.
class Card : NonCopyable {
 public:
  static constexpr double power_up_time = 50e-3;  ///< From the first ACMD41 until it reports ready.
  static constexpr double access_time = 1e-3;     ///< From a read command to its first block.
  static constexpr double register_time = 100e-6;
  static constexpr double buffer_time = 30e-6;  ///< Busy after each block of a multiple write.
  static constexpr double program_time = 2e-3;  ///< Busy at the end of a write.
  static constexpr double erase_time = 10e-6;   ///< For each sector, beyond `program_time`.

  /// Since power-on.
  struct Activity {
    u64 commands = 0;
    u64 blocks_read = 0;
    u64 blocks_written = 0;
    u32 last_command = 0;
    u32 last_argument = 0;
  };

  Card(Context& context, Medium& medium) : context_(context), contents_(medium) {}

  /// Called when the command's last bit has arrived.
  Response command(unsigned index, u32 argument);
  /// The same in SPI mode, where every command is answered and a card needs no address.
  std::vector<u8> spi_command(unsigned index, u32 argument);
  /// The answer to a command that arrived damaged.
  std::vector<u8> spi_crc_error() const;

  /// When the card can begin its next block, if it has one to send.
  std::optional<double> block_due() const;
  /// Takes that block. It is empty if the card fails to read it, and the next status says why.
  std::vector<u8> send_block();
  /// False if the card expects no such block, or cannot store it.
  bool receive_block(std::span<const u8> block);
  /// Until then it holds the data line low.
  double busy_until() const { return busy_until_; }
  unsigned bus_width() const { return bus_width_; }

  const Overlay& contents() const { return contents_; }
  const Activity& activity() const { return activity_; }
  void serialize(Archive& archive);

 private:
  /// Numbered as in the status register.
  enum class State : u8 { idle, ready, identification, standby, transfer, sending, receiving, programming };

  void note_command(unsigned index, u32 argument);
  std::optional<Response> sd_mode_command(unsigned index, u32 argument);
  std::optional<Response> spi_mode_command(unsigned index, u32 argument);
  std::optional<Response> basic_command(unsigned index, u32 argument);
  std::optional<Response> transfer_command(unsigned index, u32 argument);
  std::optional<Response> application_command(unsigned index, u32 argument);
  Response status();
  Response go_idle();
  Response power_up(u32 argument);
  Response conditions() const;
  u8 spi_status(u32 errors) const;
  Response publish_address();
  Response stop();
  Response begin_transfer(State direction, u32 argument, bool multiple);
  Response begin_register(std::span<const u8> bytes);
  Response erase();
  bool store(u32 index, const Sector& sector);
  void program_for(double seconds);
  u64 byte_address(u32 argument) const;
  u64 capacity() const { return u64{contents_.sector_count()} * sector_size; }

  Context& context_;
  Overlay contents_;
  Activity activity_;
  State state_ = State::idle;
  u32 errors_ = 0;            // Status bits that are cleared once reported.
  bool application_ = false;  // The last command was CMD55.
  u16 relative_address_ = 0;
  u8 bus_width_ = 1;
  u32 block_length_ = sector_size;
  std::optional<double> powered_at_;
  double busy_until_ = 0;

  // The transfer in progress.
  u64 position_ = 0;
  bool multiple_ = false;
  std::optional<double> block_due_;
  std::vector<u8> register_;  // Sent in place of stored data.
  u32 blocks_written_ = 0;
  std::optional<u64> erase_first_;
  std::optional<u64> erase_last_;
};

}  // namespace beamsim::sd
