// The text of a job's source, and whether it is the text that ran.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "ledger/reader.h"

namespace ttmem {

class SourceFile {
 public:
  // Nothing if there is no such file, or it is too large.
  static std::optional<SourceFile> Read(const Fd& file);

  // The first is 1. Empty if there is no such line.
  std::string_view Line(uint64_t number) const;
  // The line, trimmed. If it leaves a bracket open, it is joined with those that close it, without comments.
  std::string Statement(uint64_t number) const;
  // Whether a Python statement began before this line, as far as it and the one above can tell.
  bool Continues(uint64_t number) const;
  size_t line_count() const { return starts_.size() - 1; }
  size_t size() const { return text_.size() + starts_.size() * sizeof(uint32_t); }
  Nanos written_unix() const { return written_unix_; }
  // Unlike the time of writing, this cannot be set back, and a rename moves it too.
  Nanos changed_unix() const { return changed_unix_; }

 private:
  std::string text_;
  std::vector<uint32_t> starts_;  // Of each line, and of one more.
  Nanos written_unix_ = 0;
  Nanos changed_unix_ = 0;
};

// A file's mtime; 0 if it is unknown.
Nanos WrittenUnix(const Fd& file);

// Whether a Python frame's function and expression lie where its witness saw them. Nothing if the witness
// has seen neither, as at the top level of a module in Python 3.10.
std::optional<bool> Fits(const SourceFile& file, const ledger::Node& frame);

}  // namespace ttmem
