#include "sim/machine/cpu/jit/lowering/plain_miss.hpp"

namespace beamsim::jit {
namespace {

class PlainMiss {
 public:
  PlainMiss(Emitter& emitter, LineFetch fetch)
      : e_(emitter), fetch_(fetch), flash_(emitter.runtime().bus.accelerator()) {}

  void emit(const u8* general) {
    const Label unusual = e_.new_label();
    const Label unsorted = e_.new_label();
    e_.move(saved_t0_, t0.wide());
    e_.move(now_, t1.wide());
    if (fetch_.lead != 0) e_.apply(Alu::sub, t1.wide(), fetch_.lead);
    e_.branch(t1.wide(), lo, e_.field(flash_.last_miss().plain_from), unusual);
    e_.branch(used_at(t2), ne, 0, unusual);
    replace_oldest(unsorted);
    read_line();
    e_.move(t0.wide(), saved_t0_);
    e_.return_to_caller();

    e_.bind(unsorted);
    e_.move(t0.wide(), saved_t0_);
    e_.bind(unusual);
    e_.move(t1.wide(), now_);
    e_.apply(Alu::orr, t2, std::bit_cast<u32>(fetch_));
    e_.jump(general);
  }

 private:
  using enum Condition;

  Operand used_at(Operand line) const {
    return e_.field(flash_.instruction_cache().used_at[0]).indexed(line, 3);
  }

  /// It changes nothing but t0 and t1 if it jumps.
  void replace_oldest(Label unsorted) {
    const FlashAccelerator::InstructionCache& cache = flash_.instruction_cache();
    const Operand victim = e_.field(cache.lines[0]).indexed(t0, 1).plus(-i64{sizeof(u16)});
    const Label search = e_.new_label();
    e_.move(t0, e_.field(cache.next_victim));
    e_.bind(search);
    e_.branch(t0, eq, FlashAccelerator::instruction_lines, unsorted);
    e_.apply(Alu::add, t0, 1);
    e_.move(t1, victim);
    e_.move(t1.wide(), used_at(t1));
    e_.branch(t1.wide(), hi, e_.field(cache.newest_when_sorted), search);
    e_.move(e_.field(cache.next_victim), t0);
    e_.move(t1, victim);
    e_.move(used_at(t1), 0);
    e_.move(victim, t2);
  }

  void read_line() {
    const FlashAccelerator::LastMiss& last = flash_.last_miss();
    const Operand time = t0.wide();
    const Operand other = t1.wide();
    const i64 wait_states = flash_.settings().wait_states;
    e_.compute(Alu::sub, time, now_, fetch_.lead);
    if (fetch_.is_sequential() && fetch_.lead != 0) {
      // If the line before was the last miss, this one is requested no sooner than that has been taken.
      const Label requested = e_.new_label();
      e_.branch(time, hs, e_.field(last.line_taken_at), requested);
      e_.compute(Alu::lsr, other, used_at(t2).plus(-i64{sizeof(Cycle)}), 1);
      e_.branch(other, ne, e_.field(last.ended), requested);
      e_.move(time, e_.field(last.line_taken_at));
      limit(time, hi, now_);
      e_.bind(requested);
    }
    const auto store_later = [&](const Cycle& field, i64 cycles) {
      e_.load_address(other, memory_at(time, wait_states + cycles));
      e_.move(e_.field(field), other);
    };
    store_later(last.prefetch_from, 1);
    if (fetch_.is_sequential()) {
      store_later(last.line_taken_at, FlashAccelerator::words_in_line);
    } else {
      e_.move(e_.field(last.line_taken_at), 0);
    }
    e_.apply(Alu::add, time, wait_states);
    if (fetch_.lead > wait_states) limit(time, lo, now_);
    e_.move(e_.field(last.ended), time);
    e_.load_address(other, memory_at(time, static_cast<i64>(fetch_.stamp(0))).indexed(time));
    e_.move(used_at(t2), other);
    if (fetch_.is_sequential() && fetch_.lead != 0) return e_.compute(Alu::sub, other, time, now_);
    e_.move(t1, std::max<i64>(wait_states - fetch_.lead, 0));
  }

  /// Sets `value` to `bound` if it is `beyond` that.
  void limit(Operand value, Condition beyond, Operand bound) {
    e_.compare(value, bound);
    e_.move_if(beyond, value, bound);
  }

  Emitter& e_;
  const LineFetch fetch_;
  const FlashAccelerator& flash_;
  const Operand saved_t0_ = e_.field(e_.runtime().spilled[0]);
  const Operand now_ = e_.field(e_.runtime().spilled[1]);
};

}  // namespace

void emit_plain_miss(Emitter& e, LineFetch fetch, const u8* general) { PlainMiss(e, fetch).emit(general); }

}  // namespace beamsim::jit
