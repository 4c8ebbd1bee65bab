#pragma once

#include <functional>
#include <memory>

#include "sim/media/extension/module.hpp"
#include "sim/media/extension/ports.hpp"

namespace beamsim::extension {

class Cache;
struct Outline;

/// A user's Verilog file, checked against a board's extension port, compiled and loaded.
class Design : NonCopyable {
 public:
  /// Hears that a build begins, and Verilator's warnings.
  using Tell = std::function<void(const std::string& message)>;

  /// Takes some seconds unless the cache has it. Throws a `UserError` that names the file.
  Design(std::string path, const Board& board, const Tell& tell);

  /// The file's name, without its folder.
  std::string name() const;
  /// The file, and those that it includes.
  const std::vector<std::string>& files() const { return files_; }
  const Ports& ports() const { return ports_; }
  /// Of all that decides what a state means: the text of those files, and Verilator's version.
  u64 fingerprint() const { return fingerprint_; }

  /// It must not outlive the design.
  std::unique_ptr<Module> instantiate() const;
  /// Verilator knows the user's files by other names. This puts theirs into what it or a module says.
  std::string with_real_names(std::string text) const;

 private:
  void build(const Cache& cache, const Board& board, const Tell& tell);
  std::string verilate(const Cache& cache, const std::vector<std::string>& options) const;
  void take_outline(const Outline& outline, const Cache& cache, const Board& board);
  u64 hash_files(const Cache& cache, const std::string& version) const;
  void compile(const Cache& cache, u64 tools) const;
  bool load(const std::string& library);

  std::string path_;
  std::vector<std::string> files_;
  Ports ports_;
  u64 fingerprint_ = 0;
  std::shared_ptr<void> library_;
  MakeModule make_ = nullptr;
};

}  // namespace beamsim::extension
