#include "sim/analysis/profile/flame_chart.hpp"

#include <algorithm>

namespace beamsim {
namespace {

/// Adds that part of a trace to `tree`. It calls `visit(site, start, end)` for each instruction and sleep,
/// and `begin_call` as a handler starts.
template <class Visit, class BeginCall>
void walk_trace(const Trace& trace, Cycle from, Cycle to, CallTree& tree, Visit visit, BeginCall begin_call) {
  const auto visit_within = [&](u32 site, Cycle start, Cycle end) {
    visit(site, std::max(start, from), std::min(end, to));
  };
  auto call = std::ranges::lower_bound(trace.calls(), from, {}, &HandlerCall::started);
  for (auto piece = trace.piece_at(from); piece != trace.pieces().end() && piece->start < to; ++piece) {
    for (; call != trace.calls().end() && call->started <= piece->start; ++call) {
      tree.begin_call(call->exception);
      begin_call();
    }
    const std::vector<Executed> instructions = piece->instructions();
    std::span<const Executed> rest = instructions;
    Cycle time = piece->start;
    for (; !rest.empty() && time + cycles_of(rest.front()) <= from; rest = rest.subspan(1))
      time += cycles_of(rest.front());
    tree.add(piece->exception, time, rest.first(count_before(to, time, rest)), visit_within);
    if (piece->sleep != 0 && piece->start + piece->sleep > from)
      visit_within(tree.add_sleep(piece->exception, piece->start), piece->start, piece->start + piece->sleep);
  }
}

/// The cycles of one node that a span stands for.
struct Sum {
  Cycle cycles = 0;
  CallProfile::Visit first;
};

/// Puts the descendants of `parent` side by side, from `start` on, and empties their sums.
void lay_out_sums(const CallProfile& profile, u32 parent, Cycle start, std::vector<Sum>& sums,
                  std::vector<FlameSpan>& spans) {
  for (const u32 node : profile.nodes[parent].children) {
    const Sum sum = std::exchange(sums[node], {});
    if (sum.cycles == 0) continue;
    spans.push_back({node, start, start + sum.cycles, sum.first, true});
    lay_out_sums(profile, node, start, sums, spans);
    start += sum.cycles;
  }
}

/// Opens and closes spans as the instructions go from node to node.
class SpanMaker {
 public:
  explicit SpanMaker(FlameChart& chart)
      : nodes_(chart.profile.nodes), chart_(chart), shown_as_(nodes_.size()), sums_(nodes_.size()) {
    std::vector<bool> has_structure(nodes_.size());  // A loop, a call or a sleep lies under it.
    for (size_t node = nodes_.size(); node-- > 0;) {
      const Kind kind = nodes_[node].kind;
      if (kind != Kind::handler && (has_structure[node] || (kind != Kind::line && kind != Kind::inlined)))
        has_structure[nodes_[node].parent] = true;
    }
    for (u32 node = 0; node < nodes_.size(); ++node) {
      const u32 parent = nodes_[node].parent;
      const u32 above = parent != CallProfile::none ? shown_as_[parent] : node;
      shown_as_[node] = nodes_[above].kind == Kind::loop && !has_structure[above] ? above : node;
    }
  }

  void add(u32 leaf, CallProfile::Visit visit, Cycle end) {
    const u32 shown = shown_as_[leaf];
    if (open_.empty() || chart_.spans[open_.back()].node != shown) move_to(shown, visit);
    for (u32 node = leaf; node != shown; node = nodes_[node].parent) {
      if (sums_[node].first.time == never) sums_[node].first = visit;
      sums_[node].cycles += end - visit.time;
    }
    end_ = end;
  }

  void close_from(size_t depth) {
    for (; open_.size() > depth; open_.pop_back()) {
      FlameSpan& span = chart_.spans[open_.back()];
      span.end = end_;
      lay_out_sums(chart_.profile, span.node, span.start, sums_, chart_.spans);
    }
  }

 private:
  using Kind = CallProfile::Kind;

  void move_to(u32 node, CallProfile::Visit visit) {
    std::vector<u32> path(nodes_[node].depth + 1);
    for (; node != CallProfile::none; node = nodes_[node].parent) path[nodes_[node].depth] = node;
    size_t depth = 0;
    while (depth < std::min(open_.size(), path.size()) && chart_.spans[open_[depth]].node == path[depth])
      ++depth;
    close_from(depth);
    for (; depth < path.size(); ++depth) {
      open_.push_back(chart_.spans.size());
      chart_.spans.push_back({path[depth], visit.time, visit.time, visit});
    }
  }

  const std::vector<CallProfile::Node>& nodes_;
  FlameChart& chart_;
  std::vector<u32> shown_as_;  // By node: itself, or the loop in which it is summed.
  std::vector<Sum> sums_;      // By node, since that loop was entered.
  std::vector<size_t> open_;   // An index into the spans for each depth.
  Cycle end_ = 0;              // Where the last instruction or sleep that was added ends.
};

}  // namespace

CallTree call_tree(const Trace& trace, Cycle from, Cycle to) {
  CallTree tree(trace.machine());
  walk_trace(
      trace, from, to, tree, [](u32, Cycle, Cycle) {}, [] {});
  return tree;
}

FlameChart flame_chart(const Trace& trace, Cycle from, Cycle to, const Symbols& symbols,
                       CallProfile::Detail detail) {
  FlameChart chart{CallProfile(call_tree(trace, from, to), symbols, detail)};
  // Only now are the loops known. A second walk comes to the same sites in the same order.
  SpanMaker maker(chart);
  CallTree tree(trace.machine());
  const auto add = [&](u32 site, Cycle start, Cycle end) {
    maker.add(chart.profile.leaves[site], {tree.sites()[site].pc, start}, end);
  };
  walk_trace(trace, from, to, tree, add, [&] { maker.close_from(0); });
  maker.close_from(0);
  return chart;
}

std::vector<FlameSpan> summed_spans(const CallProfile& profile, u32 root) {
  std::vector<Sum> sums;
  sums.reserve(profile.nodes.size());
  for (const CallProfile::Node& node : profile.nodes) sums.push_back({node.total, node.first});
  std::vector<FlameSpan> spans{{root, 0, sums[root].cycles, sums[root].first, true}};
  lay_out_sums(profile, root, 0, sums, spans);
  return spans;
}

}  // namespace beamsim
