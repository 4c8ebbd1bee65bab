#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <functional>
#include <sstream>
#include <string>
#include <variant>

#include "base/types.hpp"

namespace cereal {

/// Called after each container's size is read, so that a damaged one cannot ask for all the host's memory.
template <class Size>
void epilogue(BinaryInputArchive& /*archive*/, const SizeTag<Size>& tag) {
  constexpr size_type largest = size_type{1} << 22;
  if (tag.size > largest) throw Exception("a list is too long");
}

inline void epilogue(BinaryInputArchive& /*archive*/, const bool& flag) {
  if (*reinterpret_cast<const unsigned char*>(&flag) > 1) throw Exception("a flag is neither set nor clear");
}

}  // namespace cereal

namespace beamsim {

/// Saves or loads. A part lists its state once, in `void serialize(Archive& archive) { archive(a_, b_); }`.
/// A plain struct kept in a container uses cereal's form: `template <class A> void serialize(A& archive)`.
class Archive {
 public:
  /// No run gets there, and sums of times before it do not overflow.
  static constexpr Cycle end_of_time = Cycle{1} << 56;

  explicit Archive(std::ostream& out) : cereal_(std::in_place_type<cereal::BinaryOutputArchive>, out) {}
  explicit Archive(std::istream& in) : cereal_(std::in_place_type<cereal::BinaryInputArchive>, in) {}

  /// True when values are being overwritten, so that a part can rebuild what it derives from them.
  bool loading() const { return std::holds_alternative<cereal::BinaryInputArchive>(cereal_); }

  template <class... Values>
  void operator()(Values&... values) {
    (transfer(values), ...);
  }

  /// What follows, up to the next section, has this name and a version of its own in a state file.
  void section(std::string_view name) const {
    if (on_section) on_section(name);
  }
  std::function<void(std::string_view name)> on_section;

  /// For what a part relies on to stay inside its memory, since a state may come from anywhere.
  void require(bool holds, const char* what) const {
    if (loading() && !holds) throw cereal::Exception(std::string(what) + " is out of range");
  }
  /// For a time that the CPU may have to wait for. All devices would be run up to it in one go.
  bool is_near(Cycle time) const { return time <= present + (1 << 20); }
  /// The scheduler's time once that is loaded; or the end of flash programming, if that is later.
  Cycle present = end_of_time;

 private:
  template <class Value>
  void transfer(Value& value) {
    if constexpr (requires { value.serialize(*this); }) {
      value.serialize(*this);
    } else {
      std::visit([&](auto& archive) { archive(value); }, cereal_);
    }
  }

  std::variant<cereal::BinaryOutputArchive, cereal::BinaryInputArchive> cereal_;
};

template <class... Parts>
std::string save_state(Parts&... parts) {
  std::ostringstream out;
  Archive{out}(parts...);
  return std::move(out).str();
}

template <class... Parts>
void load_state(const std::string& state, Parts&... parts) {
  std::istringstream in(state);
  Archive{in}(parts...);
}

}  // namespace beamsim
