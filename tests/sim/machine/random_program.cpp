#include "tests/sim/machine/random_program.hpp"

namespace beamsim::test {
namespace {

using Code = std::vector<u16>;

Code operator+(Code first, const Code& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Code narrow(u32 code) { return {static_cast<u16>(code)}; }
Code wide(u32 first, u32 second) { return narrow(first) + narrow(second); }
Instruction decoded(const Code& code) { return decode(0, code.front(), code.back()); }

Code move_half(u32 opcode, u32 rd, u32 half) {
  return wide(opcode | bits(half, 11, 11) << 10 | half >> 12,
              bits(half, 10, 8) << 12 | rd << 8 | bits(half, 7, 0));
}
Code movw(u32 rd, u32 value) { return move_half(0xF240, rd, value & 0xFFFF); }
Code movt(u32 rd, u32 value) { return move_half(0xF2C0, rd, value >> 16); }
Code keep_bits(u32 rd, u32 count) { return wide(0xF3C0 | rd, rd << 8 | (count - 1)); }
Code clear_low_bits(u32 rd) { return wide(0xF020 | rd, rd << 8 | 3); }
/// Adds `pages` times 256, and something to the top half too.
Code add_pages(u32 rd, u32 pages) { return wide(0xF100 | rd, 0x2000 | rd << 8 | pages); }
Code skip(const Code& code) { return narrow(0xE000 | ((code.size() - 1) & 0x7FF)) + code; }

bool is_contained(const Instruction& in) {
  return !in.may_branch() && !bit(in.writes, sp) && !bit(in.reads, sp);
}
bool is_integer(const Instruction& in) { return in.op <= Op::nop && is_contained(in); }
bool is_common(const Instruction& in) { return in.is_data_processing() && is_contained(in); }
bool is_floating(const Instruction& in) { return in.within(Op::vmov, Op::vcvt_other) && is_contained(in); }
bool is_access(const Instruction& in) {
  return in.accesses_memory() && is_contained(in) && (in.rn != no_register || !in.is_store());
}

}  // namespace

RandomProgram::Code RandomProgram::instruction(Filter filter) {
  // Some encodings need many fixed bits. These give them a fair chance.
  constexpr std::array<std::pair<u32, u32>, 13> shapes{{{0, 0},
                                                        {0, 0},
                                                        {0xE0000000, 0},
                                                        {0xFA00F000, 0x05000000},
                                                        {0xFA80F080, 0x05400040},
                                                        {0xFB000000, 0x04000080},
                                                        {0xFB80F0F0, 0x04400000},
                                                        {0xF3000000, 0x0C008020},
                                                        {0xF3808800, 0x0C7073FF},
                                                        {0xF3EF8000, 0x0C1070FF},
                                                        {0xEE000A00, 0x11000500},
                                                        {0xEEB00A40, 0x11000510},
                                                        {0xEC000A00, 0x120004F0}}};
  if (filter == is_floating && below(8) == 0) return wide(0xEEF1, 0xFA10);  // vmrs APSR_nzcv
  const bool may_be_wide = below(3) != 0 || filter == is_floating;
  while (true) {
    const auto [ones, zeros] = shapes[below(shapes.size())];
    for (int attempt = 0; attempt < 20; ++attempt) {
      u32 code = (random_() | ones) & ~zeros;
      if (below(4) == 0) code = merge_bits(code, code >> 16, 0xF);  // REV and CLZ name rm twice.
      const bool is_wide = starts_wide_instruction(code >> 16);
      Code candidate = is_wide ? wide(code >> 16, code) : narrow(code >> 16);
      if ((may_be_wide || !is_wide) && filter(decoded(candidate))) return candidate;
    }
  }
}

/// Code that points the access's registers at data.
RandomProgram::Code RandomProgram::point_at_data(const Code& access) {
  const Instruction in = decoded(access);
  if (in.rn == no_register) return {};
  const u32 area = data_areas[below(data_areas.size())];
  Code code = in.rm == no_register ? Code{} : keep_bits(in.rm, 5);
  if (below(3) == 0) return code + movw(in.rn, area + below(64) * 4) + movt(in.rn, area);
  code = code + keep_bits(in.rn, 9);
  if (below(4) != 0) code = code + clear_low_bits(in.rn);
  return code + add_pages(in.rn, bits(area, 15, 8)) + movt(in.rn, area);
}

/// Accesses through one register, which may move between them.
RandomProgram::Code RandomProgram::accesses_nearby() {
  const Code first = instruction(is_access);
  const u8 base = decoded(first).rn;
  Code code = point_at_data(first) + first;
  for (u32 left = base < 8 ? below(5) : 0; left > 0;) {
    const Code next = instruction(is_access);
    if (decoded(next).rn != base || decoded(next).rm != no_register) continue;
    if (below(3) == 0)
      code = code + narrow(0x3000 | below(2) << 11 | base << 8 | below(16) << below(3));  // adds, subs
    code = code + next;
    --left;
  }
  return code;
}

RandomProgram::Code RandomProgram::it_block() {
  const u32 pattern = 1 + below(15);
  Code before;
  Code block = narrow(0xBF00 | below(always) << 4 | pattern);
  for (int left = 4 - std::countr_zero(pattern); left > 0; --left) {
    const u32 kind = below(8);
    const Code member = instruction(kind < 2 ? is_access : (kind == 2 ? is_floating : is_integer));
    if (kind < 2) before = before + point_at_data(member);
    block = block + member;
  }
  return before + (below(2) == 0 ? instruction(is_common) : Code{}) + block;
}

/// Some way of going round, or into and out of, another item.
RandomProgram::Code RandomProgram::control_flow(int depth) {
  const Code body = item(depth + 1);
  const auto halves = static_cast<u32>(body.size());
  const u32 low = below(8);
  const auto call = [](const Code& function) {
    return skip(function) + wide(0xF7FF, 0xF800 | ((0 - function.size() - 2) & 0x7FF));
  };
  switch (halves < 60 ? below(7) : 0) {
    case 0: return call(narrow(0xB500) + body + narrow(0xBD00));  // push {lr} ... pop {pc}
    case 1:
      return call(narrow(0xB500) + body + wide(0xF85D, 0xEB04) + narrow(0x4770));  // ... pop {lr}; bx lr
    case 2: return call(narrow(0x3001) + narrow(0x4770));                          // adds r0, #1; bx lr
    case 3:
      return keep_bits(low, 1) +
             narrow(0xB100 | below(2) << 11 | bits(halves - 1, 5, 5) << 9 | bits(halves - 1, 4, 0) << 3 |
                    low) +
             body;
    case 4:
      return keep_bits(low, 1) + wide(0xE8DF, 0xF000 | low) + narrow((halves + 1) << 8 | 1) + body;  // tbb
    default: return instruction(is_common) + narrow(0xD000 | below(always) << 8 | (halves - 1)) + body;
  }
}

RandomProgram::Code RandomProgram::item(int depth) {
  switch (below(depth < 2 ? 12 : 10)) {
    case 0:
    case 1: return instruction(is_common);
    case 2:
    case 3: return instruction(is_floating);
    case 4: return accesses_nearby();
    case 5: {
      const Code access = instruction(is_access);
      const bool repeat = below(2) == 0 && !bit(decoded(access).writes, decoded(access).rn % 16);
      return point_at_data(access) + access + (repeat ? access : Code{});
    }
    case 6: return it_block();
    case 10:
    case 11: return control_flow(depth);
    default: return instruction(is_integer);
  }
}

std::vector<u16> RandomProgram::write(unsigned items) {
  Code code;
  for (unsigned i = 0; i < items; ++i) code = code + item(0);
  return code;
}

RandomProgram::Code RandomProgram::armv6m_item() {
  const auto keep = [](u32 rd, u32 mask) {
    const u32 scratch = (rd + 1) % 8;  // push {scratch}; movs scratch, #mask; ands rd, scratch; pop {scratch}
    return narrow(0xB400 | 1 << scratch) + narrow(0x2000 | scratch << 8 | mask) +
           narrow(0x4000 | scratch << 3 | rd) + narrow(0xBC00 | 1 << scratch);
  };
  const Filter wanted = below(3) == 0 ? is_access : is_integer;
  Code code;
  while (code.empty() || starts_wide_instruction(code[0]) || !wanted(decoded(code))) code = narrow(random_());
  const Instruction in = decoded(code);
  if (!in.accesses_memory() || in.rn == no_register) return code;

  Code setup = in.rm == no_register ? Code{} : keep(in.rm, below(8) == 0 ? 0x3F : 0x3C);
  setup = setup + (below(2) == 0 ? keep(in.rn, 0x60) : narrow(0x2000 | in.rn << 8 | below(4) << 5));
  // lsls rn, #24; adds rn, #offset
  setup = setup + narrow(0x0600 | in.rn << 3 | in.rn) + narrow(0x3000 | in.rn << 8 | below(64) * 4);
  return setup + code + (bit(in.writes, in.rn) || in.rm != no_register ? Code{} : code + code);
}

std::vector<u16> RandomProgram::write_armv6m(unsigned items) {
  Code code;
  for (unsigned i = 0; i < items; ++i) {
    const Code body = armv6m_item();
    if (below(6) == 0) code = code + narrow(0xD000 | below(always) << 8 | (body.size() - 1));
    code = code + body;
    if (below(30) == 0) code = code + narrow(0xB662 | below(2) << 4);  // cpsie i or cpsid i
  }
  return code;
}

}  // namespace beamsim::test
