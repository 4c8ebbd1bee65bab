#pragma once

#include <memory>
#include <optional>

#include "sim/host/process.hpp"
#include "sim/host/terminal.hpp"
#include "sim/media/extension/module.hpp"
#include "sim/media/extension/ports.hpp"

namespace beamsim::extension {

class Cache;

/// The text of module.hpp and bridge.cpp.in, which is compiled with every module.
extern const std::string_view bridge_text;

/// A user's Verilog file, checked against a board's extension port, compiled and loaded.
class Design : NonCopyable {
 public:
  /// Takes some seconds unless the cache has it. `notify` is told when a build begins, with Verilator's
  /// warnings. Throws a `UserError` that names the file.
  Design(std::string path, const Board& board, const Notify& notify);

  /// The file's name, without its folder.
  std::string name() const;
  /// The file, and those that it includes.
  const std::vector<std::string>& files() const { return files_; }
  const Ports& ports() const { return ports_; }
  /// A hash of all that decides what a state means: the text of those files, and Verilator's version.
  u64 fingerprint() const { return fingerprint_; }

  /// It must not outlive the design.
  std::unique_ptr<Module> instantiate() const;
  /// Verilator knows the user's files by other names. This puts theirs into what it or a module says.
  std::string with_real_names(std::string text) const;

 private:
  void build(const Cache& cache, const Board& board, const Notify& notify);
  u64 hash_files(const Cache& cache, const std::string& version) const;
  /// Returns why the library cannot be loaded, if it cannot.
  std::optional<std::string> load(const std::string& library);

  std::string path_;
  std::vector<std::string> files_;
  Ports ports_;
  u64 fingerprint_ = 0;
  std::optional<SharedLibrary> library_;
  MakeModule make_ = nullptr;
};

}  // namespace beamsim::extension
