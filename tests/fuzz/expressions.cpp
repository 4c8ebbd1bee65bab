// Expressions that a user might mistype, and good ones over damaged debug information.

#include <fmt/core.h>

#include "sim/debug/expressions/frame.hpp"
#include "sim/machine/cpu/registers.hpp"
#include "tests/fuzz/scene.hpp"

namespace beamsim::fuzz {
namespace {

std::string random_expression(Random& random, unsigned depth) {
  const auto part = [&] { return random_expression(random, depth - 1); };
  if (depth == 0 && random.one_in(3))
    return fmt::format("{}{}", random.awkward(0, random.pick({3, 32, 64})),
                       random.pick({"", "", "u", "ll", ".5f"}));
  if (depth == 0) {
    return random.pick({"sprites", "sprites[1]", "tiles", "huge", "minus", "ratio", "precise", "title",
                        "DEAD", "leaf", "world", "$pc", "$s3", "$d1", "$line", "'a'", "'\\x7f'",
                        "move::moves", "'values.c'::moves"});
  }
  switch (random.below(7)) {
    case 0: return fmt::format("{}{}", random.pick({"-", "~", "!", "*", "&", "sizeof "}), part());
    case 1: return fmt::format("{}[{}]", part(), part());
    case 2: return fmt::format("{}{}", part(), random.pick({".at", "->next", ".tilt", ".name", ".colour"}));
    case 3: return fmt::format("({} ? {} : {})", part(), part(), part());
    case 4:
      return fmt::format("({}{}){}",
                         random.pick({"int", "char", "long long", "float", "bool", "void", "Sprite"}),
                         random.pick({"", "", "*", "**", "[3]", "(*)[9999][99]"}), part());
    default:
      return fmt::format("({} {} {})", part(),
                         random.pick({"+", "-", "*", "/", "%", "<<", ">>", "<", "==", "&", "&&", "||", "@"}),
                         part());
  }
}

void try_expression(const std::string& text, const Symbols& symbols, Machine& machine) {
  accepts([&] {
    const Expression expression(text, symbols, Frame(machine, symbols).place());
    expression.show(machine);
    expression.show_operands(machine);
  });
}

}  // namespace

void expression(Random& random) {
  Session session({.path = firmware("values.elf"), .console = nullptr});
  session.run_until(0.001);
  for (int left = 500; left > 0; --left) {
    std::string text = random_expression(random, random.below(5));
    if (random.one_in(4)) mutate(random, text);
    try_expression(text, session.image().symbols, session.machine());
  }
}

void damaged_types(Random& random) {
  const std::string path = firmware(random.pick({"values.elf", "values_plain.elf"}));
  Session session({.path = path, .console = nullptr});
  session.run_until(0.001);
  Machine& machine = session.machine();
  std::string bytes = read_file(path);
  for (u32 left = 1 + random.of_bits(8); left > 0; --left)
    mutate_number(random, bytes, random.below(bytes.size() - 4), random.pick({1, 1, 4}));
  const Symbols symbols("game.elf", {bytes.begin(), bytes.end()});
  for (const Variable& variable : symbols.variables()) {
    try_expression(variable.name, symbols, machine);
    element_name(symbols, {variable.address + random.below(64), 1});
  }
  for (const Symbol& function : symbols.functions()) {
    machine.registers_to_change().r[15] = function.address + random.below(u64{function.size} + 1) / 2 * 2;
    try_expression(random_expression(random, 2), symbols, machine);
    for (const NamedValue& local : Frame(machine, symbols).locals()) describe(local.value, machine, symbols);
  }
}

}  // namespace beamsim::fuzz
