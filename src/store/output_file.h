// Reports and exports: every file that a command writes, other than a run file.
#pragma once

#include <optional>

#include "store/draft.h"

namespace ttmem {

// Throws an Error if `path` cannot be written, or holds a run or a history. Touches nothing, so call it
// before long work. "-" is standard output.
void RequireOutput(const std::string& path);

// Buffered. Unless Finish() returns, an earlier file of that name is as it was.
class OutputFile {
 public:
  // `print` takes the text in place of standard output.
  explicit OutputFile(const std::string& path, void (*print)(std::string_view) = nullptr);

  void Append(std::string_view text);
  void Finish();

 private:
  void Flush();

  std::string path_, pending_;
  void (*print_)(std::string_view);
  std::optional<Draft> draft_;
  Fd direct_;  // For what cannot be replaced: a pipe, a device, or a file in a folder that we may not write.
};

void WriteOutput(const std::string& path, std::string_view text);

}  // namespace ttmem
