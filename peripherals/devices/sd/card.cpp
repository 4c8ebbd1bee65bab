#include "peripherals/devices/sd/card.hpp"

#include <algorithm>
#include <utility>

#include "peripherals/core/archive.hpp"
#include "peripherals/devices/sd/card_registers.hpp"

namespace beamsim::sd {
namespace {

enum ApplicationCommand : u8 {
  set_bus_width = 6,
  send_sd_status = 13,
  send_num_wr_blocks = 22,
  set_wr_blk_erase_count = 23,
  sd_send_op_cond = 41,
  set_clr_card_detect = 42,
  send_scr = 51,
};

// The card status.
constexpr u32 out_of_range = 1U << 31;
constexpr u32 address_error = 1U << 30;
constexpr u32 block_len_error = 1U << 29;
constexpr u32 erase_seq_error = 1U << 28;
constexpr u32 erase_param = 1U << 27;
constexpr u32 command_crc_error = 1U << 23;
constexpr u32 illegal_command = 1U << 22;
constexpr u32 card_ecc_failed = 1U << 21;
constexpr u32 general_error = 1U << 19;
constexpr unsigned current_state_shift = 9;
constexpr u32 ready_for_data = 1U << 8;
constexpr u32 application_expected = 1U << 5;

// The operating conditions register, and ACMD41's argument.
constexpr u32 powered_up = 1U << 31;
constexpr u32 high_capacity = 1U << 30;
constexpr u32 voltage_window = 0x00FF8000;  // 2.7 to 3.6 V

constexpr u16 published_address = 0xB368;  // It is not 1, so that a driver which assumes 1 fails.

Response long_response(const std::array<u8, 16>& bytes) {
  Response response{Response::Kind::long_form};
  for (size_t i = 0; i < bytes.size(); ++i) response.words[i / 4] = response.words[i / 4] << 8 | bytes[i];
  return response;
}

/// A bit for each mask, lowest first, set if `word` has any of it.
u8 pack(u32 word, std::initializer_list<u32> masks) {
  u8 byte = 0;
  for (unsigned place = 0; const u32 mask : masks) byte |= ((word & mask) != 0 ? 1 : 0) << place++;
  return byte;
}

}  // namespace

Response Card::command(unsigned index, u32 argument) {
  note_command(index, argument);
  const std::optional<Response> response = sd_mode_command(index, argument);
  if (!response) errors_ |= illegal_command;
  return response.value_or(Response{});
}

std::vector<u8> Card::spi_command(unsigned index, u32 argument) {
  note_command(index, argument);
  const std::optional<Response> response = spi_mode_command(index, argument);
  application_ &= index == app_cmd;
  if (!response) return {spi_status(illegal_command)};
  const u32 word = response->words[0];
  if (index == send_if_cond || index == read_ocr) {
    std::vector<u8> bytes{spi_status(0)};
    for (int shift = 24; shift >= 0; shift -= 8) bytes.push_back(static_cast<u8>(word >> shift));
    return bytes;
  }
  if (index != send_status) return {spi_status(response->kind == Response::Kind::status ? word : 0)};
  return {spi_status(0), pack(word, {0, 0, general_error, 0, card_ecc_failed, 0, erase_param, out_of_range})};
}

std::vector<u8> Card::spi_crc_error() const { return {spi_status(command_crc_error)}; }

u8 Card::spi_status(u32 errors) const {
  return (state_ == State::idle ? spi_idle : 0) |
         pack(errors, {0, 0, illegal_command, command_crc_error, erase_seq_error, address_error,
                       out_of_range | block_len_error});
}

void Card::note_command(unsigned index, u32 argument) {
  ++activity_.commands;
  activity_.last_command = index;
  activity_.last_argument = argument;
  if (state_ == State::programming && context_.seconds() >= busy_until_) state_ = State::transfer;
}

// These return nothing for a command that is not theirs, or not legal in the present state.

std::optional<Response> Card::spi_mode_command(unsigned index, u32 argument) {
  if (index == send_op_cond || (index == sd_send_op_cond && application_)) {
    if (state_ == State::idle) power_up(argument | voltage_window);
    if (state_ == State::ready) state_ = State::transfer;
    return Response{};
  }
  switch (index) {
    case read_ocr: return conditions();
    case crc_on_off: return Response{};
    case send_csd:
    case send_cid:
      if (state_ != State::transfer) return std::nullopt;
      return begin_register(index == send_cid ? card_identification()
                                              : card_specific_data(contents_.sector_count()));
    case select_card: return std::nullopt;
    case send_status:
    case app_cmd: return sd_mode_command(index, 0);
    default: return sd_mode_command(index, argument);
  }
}

std::optional<Response> Card::sd_mode_command(unsigned index, u32 argument) {
  std::optional<Response> response;
  if (application_) response = application_command(index, argument);
  application_ = false;
  if (!response) response = basic_command(index, argument);  // After CMD55 too, as the specification asks.
  if (!response && state_ == State::transfer) response = transfer_command(index, argument);
  return response;
}

std::optional<Response> Card::basic_command(unsigned index, u32 argument) {
  const bool addressed = argument >> 16 == relative_address_;
  switch (index) {
    case go_idle_state: return go_idle();
    case send_if_cond:
      if (state_ != State::idle) break;
      if (bits(argument, 11, 8) != 1) return Response{};  // Not our voltage.
      return Response{Response::Kind::status, {bits(argument, 11, 0)}};
    case all_send_cid:
      if (state_ != State::ready) break;
      state_ = State::identification;
      return long_response(card_identification());
    case send_relative_addr:
      if (state_ != State::identification && state_ != State::standby) break;
      return publish_address();
    case send_csd:
    case send_cid:
      if (!addressed) return Response{};
      if (state_ != State::standby) break;
      return long_response(index == send_cid ? card_identification()
                                             : card_specific_data(contents_.sector_count()));
    case select_card: {
      if (state_ < State::standby || (addressed && state_ != State::standby)) break;
      const Response response = addressed ? status() : Response{};
      state_ = addressed ? State::programming : State::standby;  // A write may be left to finish.
      return response;
    }
    case stop_transmission:
      if (state_ != State::sending && state_ != State::receiving) break;
      return stop();
    case send_status:
      if (state_ < State::standby) break;
      return addressed ? status() : Response{};
    case app_cmd:
      if (!addressed) return Response{};
      application_ = true;
      return status();
    default: break;
  }
  return std::nullopt;
}

std::optional<Response> Card::transfer_command(unsigned index, u32 argument) {
  switch (index) {
    case switch_func: return begin_register(switch_function_status(argument));
    case set_blocklen:
      if (argument == 0 || argument > sector_size) {
        errors_ |= block_len_error;
      } else if (!is_high_capacity(contents_.sector_count())) {
        block_length_ = argument;
      }
      return status();
    case read_single_block:
    case read_multiple_block: return begin_transfer(State::sending, argument, index == read_multiple_block);
    case write_block:
    case write_multiple_block:
      return begin_transfer(State::receiving, argument, index == write_multiple_block);
    case erase_wr_blk_start: erase_first_ = byte_address(argument) / sector_size; return status();
    case erase_wr_blk_end: erase_last_ = byte_address(argument) / sector_size; return status();
    case erase_blocks: return erase();
    default: return std::nullopt;
  }
}

std::optional<Response> Card::application_command(unsigned index, u32 argument) {
  if (index == sd_send_op_cond && state_ == State::idle) return power_up(argument);
  if (state_ != State::transfer) return std::nullopt;
  switch (index) {
    case set_bus_width: bus_width_ = bits(argument, 1, 0) == 2 ? 4 : 1; return status();
    case send_sd_status: return begin_register(sd_status(bus_width_));
    case send_scr: return begin_register(card_configuration());
    case send_num_wr_blocks: {
      std::array<u8, 4> count{};
      for (unsigned i = 0; i < 4; ++i) count[i] = blocks_written_ >> (24 - 8 * i);
      return begin_register(count);
    }
    case set_wr_blk_erase_count:
    case set_clr_card_detect: return status();  // Neither has an effect that the host can see.
    default: return std::nullopt;
  }
}

/// The status gives the state in which the command found the card, so call this before changing that state.
Response Card::status() {
  u32 word = std::exchange(errors_, 0) | static_cast<u32>(state_) << current_state_shift;
  if (context_.seconds() >= busy_until_) word |= ready_for_data;
  if (application_) word |= application_expected;
  return {Response::Kind::status, {word}};
}

Response Card::go_idle() {
  state_ = State::idle;
  errors_ = 0;
  relative_address_ = 0;
  bus_width_ = 1;
  block_length_ = sector_size;
  powered_at_.reset();
  return {};
}

Response Card::power_up(u32 argument) {
  const u32 capacity_bit = is_high_capacity(contents_.sector_count()) ? high_capacity : 0;
  const bool inquiry = (argument & voltage_window) == 0;
  if (!inquiry && !powered_at_) powered_at_ = context_.seconds() + power_up_time;
  const bool understood = (argument & capacity_bit) == capacity_bit;
  if (!inquiry && !understood) {
    context_.findings.note("sd-card",
                           "the SD driver does not ask for high capacity, so this card never gets ready: "
                           "use a card image of 2 GiB or less");
  }
  if (!inquiry && understood && context_.seconds() >= powered_at_) state_ = State::ready;
  return conditions();
}

Response Card::conditions() const {
  const u32 ready = powered_up | (is_high_capacity(contents_.sector_count()) ? high_capacity : 0);
  return {Response::Kind::conditions, {voltage_window | (state_ == State::idle ? 0 : ready)}};
}

Response Card::publish_address() {
  const u32 full = status().words[0];
  relative_address_ = published_address;
  state_ = State::standby;
  const u32 brief = bits(full, 23, 22) << 14 | bits(full, 19, 19) << 13 | bits(full, 12, 0);
  return {Response::Kind::status, {u32{relative_address_} << 16 | brief}};
}

Response Card::stop() {
  const Response response = status();
  program_for(state_ == State::receiving ? program_time : 0);
  return response;
}

void Card::program_for(double seconds) {
  state_ = State::programming;
  busy_until_ = context_.seconds() + seconds;
}

u64 Card::byte_address(u32 argument) const {
  return is_high_capacity(contents_.sector_count()) ? u64{argument} * sector_size : argument;
}

Response Card::begin_transfer(State direction, u32 argument, bool multiple) {
  position_ = byte_address(argument);
  u32 refusal = 0;
  if (position_ >= capacity()) refusal |= out_of_range;
  if (position_ % sector_size + block_length_ > sector_size) refusal |= address_error;
  if (direction == State::receiving && block_length_ != sector_size) refusal |= block_len_error;
  errors_ |= refusal;
  const Response response = status();
  if (refusal != 0) return response;
  state_ = direction;
  multiple_ = multiple;
  register_.clear();
  block_due_ = context_.seconds() + access_time;
  if (direction == State::receiving) blocks_written_ = 0;
  return response;
}

Response Card::begin_register(std::span<const u8> bytes) {
  const Response response = status();
  state_ = State::sending;
  register_.assign(bytes.begin(), bytes.end());
  block_due_ = context_.seconds() + register_time;
  return response;
}

std::optional<double> Card::block_due() const { return state_ == State::sending ? block_due_ : std::nullopt; }

std::vector<u8> Card::send_block() {
  if (!block_due()) return {};
  if (!multiple_ || !register_.empty()) state_ = State::transfer;
  if (!register_.empty()) return std::exchange(register_, {});

  const u64 offset = position_ % sector_size;
  Sector sector;
  if (position_ >= capacity()) {
    errors_ |= out_of_range;
  } else if (offset + block_length_ > sector_size) {
    errors_ |= address_error;
  } else if (!contents_.read(position_ / sector_size, sector)) {
    errors_ |= card_ecc_failed;
  } else {
    position_ += block_length_;
    ++activity_.blocks_read;
    return {sector.begin() + offset, sector.begin() + offset + block_length_};
  }
  block_due_.reset();
  return {};
}

bool Card::receive_block(std::span<const u8> block) {
  if (state_ != State::receiving) return false;
  bool stored = false;
  if (position_ >= capacity()) {
    errors_ |= out_of_range;
  } else if (block.size() == sector_size) {
    Sector sector;
    std::ranges::copy(block, sector.begin());
    stored = store(position_ / sector_size, sector);
  }
  if (stored) {
    position_ += sector_size;
    ++blocks_written_;
    ++activity_.blocks_written;
    busy_until_ = context_.seconds() + buffer_time;
  }
  if (!multiple_) program_for(stored ? program_time : 0);
  return stored;
}

bool Card::store(u32 index, const Sector& sector) {
  if (contents_.write(index, sector)) return true;
  errors_ |= general_error;
  context_.findings.note("sd-card", "a run can write 256 MiB of the SD card; writes beyond that fail");
  return false;
}

Response Card::erase() {
  const auto first = std::exchange(erase_first_, std::nullopt);
  const auto last = std::exchange(erase_last_, std::nullopt);
  if (!first || !last) {
    errors_ |= erase_seq_error;
    return status();
  }
  if (*first > *last || *last >= contents_.sector_count()) {
    errors_ |= erase_param;
    return status();
  }
  const Response response = status();
  u64 index = *first;
  while (index <= *last && store(index, Sector{})) ++index;
  program_for(program_time + erase_time * static_cast<double>(index - *first));
  return response;
}

void Card::serialize(Archive& archive) {
  archive(contents_, state_, errors_, application_, relative_address_, bus_width_, block_length_, powered_at_,
          busy_until_, position_, multiple_, block_due_, register_, blocks_written_, erase_first_,
          erase_last_);
  archive(activity_.commands, activity_.blocks_read, activity_.blocks_written, activity_.last_command,
          activity_.last_argument);
  archive.require(block_length_ - 1 < sector_size, "the SD card's block length");
}

}  // namespace beamsim::sd
