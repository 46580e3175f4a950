// The arguments that the commands which explain a job have in common.
#pragma once

#include "cli/command.h"
#include "cli/target.h"
#include "views/explain/options.h"

namespace ttmem {

// How sites are shown.
class OutputFlags {
 public:
  explicit OutputFlags(int64_t rows = 10) : rows_(rows) {}
  void Declare(Flags& flags);
  bool json() const { return json_; }
  ExplainOptions options() const;

 private:
  bool json_ = false, all_ = false, stacks_ = false;
  int64_t rows_;
  std::vector<std::string> skip_frames_;
};

void DeclareTarget(Flags& flags, std::string& target);

// Which buffers `buffers` and `map` look at.
class BufferFlags {
 public:
  void Declare(Flags& flags);
  std::optional<Kind> kind() const;
  Run Load() const;
  // What to say when there are none.
  std::string NoneText(const Run& run) const;

 private:
  std::string target_, kind_, at_ = "end";
};

}  // namespace ttmem
