// The arguments that the commands which explain a job have in common.
#pragma once

#include "analysis/moment.h"
#include "analysis/peaks.h"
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
  bool json_ = false, all_ = false, stacks_ = false, keep_helpers_ = false;
  int64_t rows_;
  Grouping grouping_;
};

void DeclareTarget(Flags& flags, std::string& target);
void DeclareTarget(Flags& flags, std::vector<std::string>& targets);
void DeclareSkipFrames(Flags& flags, Grouping& grouping);
void DeclareKeepHelpers(Flags& flags, bool& keep);

class KindFlag {
 public:
  void Declare(Flags& flags);
  // None for all kinds. Throws a UsageError.
  std::optional<Kind> Read() const;

 private:
  std::string name_;
};

// The limits that a run can be held to.
class LimitFlags {
 public:
  void Declare(Flags& flags);
  void Parse();  // Throws a UsageError.
  Verdicts Check(const Run& run, const Grouping& grouping) const;

 private:
  std::vector<std::string> budget_texts_;
  std::string margin_text_;
  std::vector<Budget> budgets_;
  std::optional<Bytes> margin_;
};

// Which buffers `buffers` and `map` look at.
class BufferFlags {
 public:
  void Declare(Flags& flags);
  std::optional<Kind> kind() const { return kind_.Read(); }
  Run Load(Host& host) const;
  Moment MomentOf(Run& run) const;
  // What to say when there are none.
  std::string NoneText(const Moment& moment) const;

 private:
  std::vector<std::string> targets_;
  std::string at_ = "end";
  KindFlag kind_;
};

}  // namespace ttmem
