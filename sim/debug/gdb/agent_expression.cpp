#include "sim/debug/gdb/agent_expression.hpp"

#include <algorithm>
#include <vector>

#include "sim/debug/expressions/change.hpp"

namespace beamsim {
namespace {

enum class AgentOp : u8 {
  add = 0x02,
  sub,
  mul,
  div_signed,
  div_unsigned,
  rem_signed,
  rem_unsigned,
  lsh,
  rsh_signed,
  rsh_unsigned,
  log_not = 0x0E,
  bit_and,
  bit_or,
  bit_xor,
  bit_not,
  equal,
  less_signed,
  less_unsigned,
  ext,
  ref8,
  ref16,
  ref32,
  ref64,
  if_goto = 0x20,
  go_to,
  const8,
  const16,
  const32,
  const64,
  reg,
  end,
  dup,
  pop,
  zero_ext,
  swap,
  pick = 0x32,
  rot,
};

struct NoResult : std::exception {};

void require(bool holds) {
  if (!holds) throw NoResult();
}

u64 combine(AgentOp op, u64 a, u64 b) {
  using enum AgentOp;
  const auto signed_a = static_cast<i64>(a);
  const auto signed_b = static_cast<i64>(b);
  if (op >= div_signed && op <= rem_unsigned) require(b != 0 && (signed_a != INT64_MIN || signed_b != -1));
  if (op >= lsh && op <= rsh_unsigned) require(b < 64);
  switch (op) {
    case add: return a + b;
    case sub: return a - b;
    case mul: return a * b;
    case div_signed: return signed_a / signed_b;
    case div_unsigned: return a / b;
    case rem_signed: return signed_a % signed_b;
    case rem_unsigned: return a % b;
    case lsh: return a << b;
    case rsh_signed: return signed_a >> b;
    case rsh_unsigned: return a >> b;
    case bit_and: return a & b;
    case bit_or: return a | b;
    case bit_xor: return a ^ b;
    case equal: return a == b ? 1 : 0;
    case less_signed: return signed_a < signed_b ? 1 : 0;
    case less_unsigned: return a < b ? 1 : 0;
    default: throw NoResult();
  }
}

class Agent {
 public:
  Agent(std::string_view code, Machine& machine, std::span<const CoreRegister> registers)
      : code_(code), machine_(machine), registers_(registers) {}

  u64 run() {
    // GDB's jumps all lead forwards, so no good expression takes more steps than it has bytes.
    for (size_t steps = 0; steps < code_.size(); ++steps) {
      const auto op = static_cast<AgentOp>(fetch(1));
      if (op == AgentOp::end) return below_top(0);
      execute(op);
    }
    throw NoResult();
  }

 private:
  /// Operands have their highest byte first.
  u64 fetch(unsigned bytes) {
    require(next_ + bytes <= code_.size());
    u64 value = 0;
    while (bytes-- > 0) value = value << 8 | static_cast<u8>(code_[next_++]);
    return value;
  }
  u64& below_top(size_t depth) {
    require(depth < stack_.size());
    return stack_[stack_.size() - 1 - depth];
  }
  void push(u64 value) { stack_.push_back(value); }
  u64 pop() {
    const u64 value = below_top(0);
    stack_.pop_back();
    return value;
  }

  void load(u32 size) {
    const std::optional<u64> value = MemoryView(machine_).read({static_cast<u32>(pop()), size});
    if (!value) throw NoResult();
    push(*value);
  }
  void extend(u64 bits, bool is_signed) {
    require(bits > 0 && bits <= 64);
    const u64 unused = 64 - bits;
    push(combine(is_signed ? AgentOp::rsh_signed : AgentOp::rsh_unsigned, pop() << unused, unused));
  }
  void push_register(u64 number) {
    require(number < registers_.size());
    push(registers_[number].read(machine_));
  }
  void jump_if(bool is_taken) {
    const u64 target = fetch(2);
    if (is_taken) next_ = target;
  }

  void execute(AgentOp op) {
    switch (op) {
      case AgentOp::log_not: return push(pop() == 0 ? 1 : 0);
      case AgentOp::bit_not: return push(~pop());
      case AgentOp::ext: return extend(fetch(1), true);
      case AgentOp::zero_ext: return extend(fetch(1), false);
      case AgentOp::ref8: return load(1);
      case AgentOp::ref16: return load(2);
      case AgentOp::ref32: return load(4);
      case AgentOp::ref64: return load(8);
      case AgentOp::if_goto: return jump_if(pop() != 0);
      case AgentOp::go_to: return jump_if(true);
      case AgentOp::const8: return push(fetch(1));
      case AgentOp::const16: return push(fetch(2));
      case AgentOp::const32: return push(fetch(4));
      case AgentOp::const64: return push(fetch(8));
      case AgentOp::reg: return push_register(fetch(2));
      case AgentOp::dup: return push(below_top(0));
      case AgentOp::pick: return push(below_top(fetch(1)));
      case AgentOp::pop: pop(); return;
      case AgentOp::swap: return std::swap(below_top(0), below_top(1));
      case AgentOp::rot: std::swap(below_top(0), below_top(1)); return std::swap(below_top(1), below_top(2));
      default: {
        const u64 right = pop();
        push(combine(op, pop(), right));
      }
    }
  }

  std::string_view code_;
  Machine& machine_;
  std::span<const CoreRegister> registers_;
  size_t next_ = 0;
  std::vector<u64> stack_;
};

}  // namespace

std::optional<u64> evaluate_agent_expression(std::string_view bytecode, Machine& machine,
                                             std::span<const CoreRegister> registers) {
  try {
    return Agent(bytecode, machine, registers).run();
  } catch (const NoResult&) {
    return std::nullopt;
  }
}

}  // namespace beamsim
