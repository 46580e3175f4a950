// A job's record in a run file, or from another host: whatever is accepted, every view must be able to show.
#include <array>
#include <nlohmann/json.hpp>
#include <random>

#include "base/error.h"
#include "codec/codec.h"
#include "views/explain/documents.h"
#include "views/explain/text.h"
#include "views/export/export.h"

namespace ttmem {
namespace {

void Show(const Run& run) {
  SummaryText(run);
  ReportText(run);
  WhyText(run);
  MapText(AtEnd(run));
  LeaksText(FindLeaks(run, {}, 0));
  BuffersText(SelectBuffers(AtEnd(run)), false);
  DiffText(Diff(run, run));
  const std::vector<OpRow> ops = SelectOps(run, {.fold_layers = true});
  OpsText(ops);
  if (!ops.empty()) OpText(ops.front(), {});
  GroupsText(GroupBuffers(run, SelectBuffers(AtEnd(run)), {}, GroupKey::kModule), "module");
  Dump(OpsJson(run, ops));
  Dump(ReportJson(run));
  Dump(FailuresJson(run));
  Dump(MapJson(AtEnd(run)));
  for (const auto write : {WriteHtml, WriteFolded}) write(run, {}, [](std::string_view) {});
}

}  // namespace
}  // namespace ttmem

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

// Most changes of bytes only break the JSON, so nearly all mutations replace one number instead.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  constexpr std::string_view kDigits = "-0123456789";
  std::minstd_rand random(seed);
  std::string text(reinterpret_cast<const char*>(data), size);
  const size_t digit = text.find_first_of(kDigits, random() % (size + 1));
  if (digit == std::string::npos || random() % 16 == 0) return LLVMFuzzerMutate(data, size, max_size);
  const size_t begin = text.find_last_not_of(kDigits, digit) + 1;
  const uint64_t power = uint64_t{1} << random() % 64;
  const std::array<uint64_t, 6> numbers = {0, random() % 8, power, -power, INT64_MAX, uint64_t{1} << 63};
  text.replace(begin, text.find_first_not_of(kDigits, digit) - begin,
               std::to_string(numbers[random() % numbers.size()]));
  return text.copy(reinterpret_cast<char*>(data), max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ttmem::Run run;
  try {
    run.jobs.push_back(ttmem::DecodeJob({reinterpret_cast<const char*>(data), size}));
  } catch (const ttmem::Error&) {
    return 0;
  }
  ttmem::Show(run);
  return 0;
}
