// The functions of ttmem/client.h: they check their arguments, and let no exception out.
#include <cstdlib>
#include <optional>
#include <string_view>

#include "family/roll.h"
#include "ledger/write/guest.h"
#include "tracker/client/reporter.h"
#include "tracker/guest/process.h"
#include "tracker/guest/sites.h"
#include "ttmem/client.h"

namespace ttmem::tracker {
namespace {

std::string_view Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

[[gnu::cold, gnu::noinline]] bool Wanted() {
  if (!GetSettings().enabled) {
    NoteSwitchedOff();  // Also if the program only asks, since it may then allocate and report nothing.
    return false;
  }
  if (Variable("TT_ALLOC_TRACKING_ENABLED") == "1" || Variable("TT_TRACK_ALLOCATIONS") == "1") return true;
  // A process of a run may have been started with a cleared environment.
  const ledger::Discreet discreet;
  bool in_a_run = true;
  Quietly([&] { in_a_run = !family::Membership().empty(); });
  return in_a_run;
}

std::optional<ledger::PoolKind> BufferKind(int type) {
  constexpr int kOldL1Small = 2;
  if (type == TTMEM_DRAM) return ledger::PoolKind::kDram;
  if (type == TTMEM_L1) return ledger::PoolKind::kL1;
  if (type == TTMEM_L1_SMALL || type == kOldL1Small) return ledger::PoolKind::kL1Small;
  if (type == TTMEM_TRACE) return ledger::PoolKind::kTrace;
  return std::nullopt;
}

std::optional<ledger::KernelType> KernelKind(int type) {
  if (type == TTMEM_KERNEL_APPLICATION) return ledger::KernelType::kApplication;
  if (type == TTMEM_KERNEL_FABRIC) return ledger::KernelType::kFabric;
  if (type == TTMEM_KERNEL_DISPATCH) return ledger::KernelType::kDispatch;
  return std::nullopt;
}

// Callers seldom check a report's result, so a refusal is also shown to whoever reads the figures.
ttmem_result Refuse(ledger::Writer& writer, uint32_t missing = 0) {
  writer.AddNotice(missing, "the client API refused a report whose device or type was out of range");
  return TTMEM_INVALID_ARGUMENT;
}

// `at_stake` are the flags of ledger::Missing that hold if the report is not recorded.
template <typename Action>
ttmem_result OnDevice(int device, Action action, uint32_t at_stake = 0) noexcept {
  if (ttmem_is_enabled() == 0) return TTMEM_DISABLED;
  ttmem_result result = TTMEM_NO_ROOM;  // Unless the action comes to its end.
  Quietly([&] {
    Reporter* reporter = Reporter::Current();
    if (reporter == nullptr) {
      result = TTMEM_DISABLED;
    } else if (device < 0 || device >= TTMEM_MAX_DEVICES) {
      result = Refuse(reporter->writer(), at_stake);
    } else {
      result = action(reporter->Device(device), reporter->writer());
    }
  });
  if (result == TTMEM_NO_ROOM && at_stake != 0) Warn(at_stake, "the client API had no room for a buffer");
  return result;
}

}  // namespace
}  // namespace ttmem::tracker

using ttmem::ledger::Writer;
using namespace ttmem::tracker;

int ttmem_is_enabled() {
  static const bool enabled = Wanted();
  return enabled ? 1 : 0;
}

ttmem_result ttmem_identify_device(int device, uint64_t unique_id) {
  return OnDevice(device, [&](ReportedDevice& reported, Writer&) { return reported.Identify(unique_id); });
}

ttmem_result ttmem_report_allocation(int device, uint64_t size, int type, uint64_t id) {
  const auto kind = BufferKind(type);
  const uint32_t at_stake = kind ? ttmem::ledger::Uncounted(*kind) : ttmem::ledger::kAllUncounted;
  const auto report = [&](ReportedDevice& reported, Writer& writer) {
    return kind ? reported.Allocate(*kind, id, size, CaptureFacts(writer)) : Refuse(writer, at_stake);
  };
  return OnDevice(device, report, at_stake);
}

ttmem_result ttmem_report_deallocation(int device, uint64_t id) {
  return OnDevice(device, [&](ReportedDevice& reported, Writer&) { return reported.Free(id); });
}

ttmem_result ttmem_report_cb_allocation(int device, uint64_t size, uint64_t id) {
  return OnDevice(device, [&](ReportedDevice& reported, Writer& writer) {
    return reported.AddCircularBuffer(id, size, CaptureFacts(writer));
  });
}

ttmem_result ttmem_report_cb_deallocation(int device, uint64_t id) {
  return OnDevice(device,
                  [&](ReportedDevice& reported, Writer&) { return reported.RemoveCircularBuffer(id); });
}

ttmem_result ttmem_report_kernel_load(int device, uint64_t size, int type, uint64_t id) {
  return OnDevice(device, [&](ReportedDevice& reported, Writer& writer) {
    const auto kind = KernelKind(type);
    return kind ? reported.LoadKernel(*kind, id, size, CaptureFacts(writer)) : Refuse(writer);
  });
}

ttmem_result ttmem_report_kernel_unload(int device, uint64_t id) {
  return OnDevice(device, [&](ReportedDevice& reported, Writer&) { return reported.UnloadKernel(id); });
}

ttmem_result ttmem_set_label(int device, uint64_t id, const char* label) {
  return OnDevice(device, [&](ReportedDevice& reported, Writer&) { return reported.SetLabel(id, label); });
}

ttmem_result ttmem_get_label(int device, uint64_t id, const char** label) {
  return OnDevice(device, [&](ReportedDevice& reported, Writer&) { return reported.GetLabel(id, label); });
}
