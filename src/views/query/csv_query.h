// --query-chip and --query-process, in the form that nvidia-smi's users know.
#pragma once

#include "model/snapshot.h"

namespace ttmem {

struct QueryField;

class CsvQuery {
 public:
  enum class Subject : uint8_t { kChip, kProcess };

  // `fields` is "index,dram.used", and `format` is "csv[,noheader][,nounits]". Throws a UsageError.
  CsvQuery(Subject subject, std::string_view fields, std::string_view format);

  std::string Header() const;  // Empty with noheader.
  // One line for each chip, or for each chip of each process.
  std::string Rows(const Snapshot& snapshot) const;
  // The fields that there are.
  static std::string Help(Subject subject);

 private:
  Subject subject_;
  std::vector<std::pair<std::string, const QueryField*>> columns_;  // Each under the name that was asked for.
  bool header_ = true, units_ = true;
};

}  // namespace ttmem
