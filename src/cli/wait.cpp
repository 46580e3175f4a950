#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/wait/claims.h"
#include "sources/driver/parse.h"

namespace ttmem {
namespace {

constexpr Nanos kRetryInterval = 250 * kMillisecond;

int64_t CountChips(const std::vector<Slot>& slots, const auto& counts) {
  int64_t chips = 0;
  for (const Slot& slot : slots) chips += std::invoke(counts, slot) ? slot.chips : 0;
  return chips;
}

class Wait : public HostCommand {
 public:
  void Declare(Flags& flags) override {
    flags.Number("-n,--chips", request_.chips, 1, 4096,
                 "How many chips at least (default 1); boards are given whole");
    flags.Text("-t,--timeout", "DURATION", timeout_,
               "Give up after this long, with exit status 1 (default: never)");
    flags.Text("--cluster", "FILE", cluster_,
               "UMD's cluster descriptor, which tells the boards' links (default $TTMEM_CLUSTER)");
    flags.Rest(command_, "A command to start on the chips; without one, their TT_VISIBLE_DEVICES is printed");
    flags.Examples("  ttmem wait --chips 2 -- python serve.py\n  ttmem wait --timeout 10min");
  }

  HostOptions host_options() const override { return {.watches = true, .interval = kRetryInterval}; }

  int Execute(Host& host) override {
    ours_ = host.other_name().empty();
    if (!ours_ && !command_.empty()) {
      throw UsageError("with --host, 'ttmem wait' only names the free chips; start a command on that host");
    }
    if (ours_ && cluster_.empty()) cluster_ = Env("TTMEM_CLUSTER");
    if (!cluster_.empty()) request_.cabling.emplace(cluster_);
    request_.own_mesh_graph = ours_ && !Env("TT_MESH_GRAPH_DESC_PATH").empty();
    const Claim claim = AwaitChips(host, timeout_.empty() ? INT64_MAX : ParseDuration(timeout_));
    const std::string devices = Join(claim.names, ",");
    if (claim.may_be_unlinked)
      Warn("devices " + devices + " may not be linked to each other; with --cluster, linked ones are chosen");
    if (command_.empty()) {
      Print(devices + "\n");
      return 0;
    }
    setenv(kVisibleDevices, devices.c_str(), 1);
    std::vector<char*> arguments;
    arguments.reserve(command_.size() + 1);
    for (std::string& word : command_) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    execvp(arguments[0], arguments.data());
    const int error = errno;
    throw Error(fmt::format("cannot run {}: {}", command_[0], std::strerror(error)),
                error == ENOENT ? 127 : 126);
  }

 private:
  Claim AwaitChips(Host& host, Nanos limit) {
    const Nanos start = Now();
    bool possible = false;  // Once it is, chips that go away are expected back.
    for (bool first = true;; first = false) {
      const Snapshot snapshot = host.TakeSnapshot();
      std::vector<Slot> slots = FindSlots(snapshot, ours_);
      if (first) RefuseIfBlind(snapshot, slots);
      MarkVisible(slots);
      const Plan plan = PlanChoices(slots, request_);
      possible = possible || !plan.choices.empty();
      // A watch of another host has no chips while its daemon restarts.
      if (!possible && (first || !slots.empty())) RefuseIfHopeless(slots, plan);
      Claim claim = ClaimChips(slots, plan.choices, ours_);
      if (!claim.names.empty()) return claim;

      const std::string need = fmt::format(
          "{} ({} free{})", Counted(request_.chips, "chip"), claim.free_chips,
          claim.free_chips >= request_.chips ? ", but not as a set that tt-metal would take" : "");
      const Nanos left = limit - (Now() - start);
      if (left <= 0)
        throw Error(fmt::format("timed out after {} waiting for {}", FormatDuration(limit), need));
      if (first) {
        Warn("waiting for " + need);
        for (const std::string& notice : snapshot.notices) Warn(notice);
      }
      std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(left, kRetryInterval)));
    }
  }

  // The variable is read once, since its numbers mean other chips while one is off the bus.
  void MarkVisible(std::vector<Slot>& slots) {
    const char* value = ours_ ? getenv(kVisibleDevices) : nullptr;
    if (value == nullptr) return;
    if (!visible_) visible_ = ResolveVisible(value, slots);
    for (Slot& slot : slots)
      slot.visible = std::count(visible_->begin(), visible_->end(), slot.pci_address) > 0;
  }

  static void RefuseIfBlind(const Snapshot& snapshot, const std::vector<Slot>& slots) {
    if (slots.empty() && !snapshot.notices.empty()) throw Error(snapshot.notices.front());
    const bool told = std::any_of(snapshot.chips.begin(), snapshot.chips.end(),
                                  [](const Chip& chip) { return chip.free == true; });
    if (!told && !snapshot.driver_version.empty() && !NamesHolders(snapshot.driver_version))
      throw Error(std::string(kNoHoldersNotice));
  }

  void RefuseIfHopeless(const std::vector<Slot>& slots, const Plan& plan) const {
    const int64_t most =
        CountChips(slots, [](const Slot& slot) { return slot.reachable() || slot.pending(); });
    if (most >= request_.chips && CountChips(slots, &Slot::pending) > 0) return;
    const std::string why = most >= request_.chips ? Join(plan.obstacles, "; ") : Shortage(slots, most);
    throw Error(fmt::format("cannot wait for {}: {}", Counted(request_.chips, "chip"), why));
  }

  std::string Shortage(const std::vector<Slot>& slots, int64_t most) const {
    if (visible_ && visible_->empty())
      return fmt::format("{} is set but empty, which means no chips; unset it", kVisibleDevices);
    const std::string count =
        most == 0 ? "none"
                  : fmt::format("{} {}", CountChips(slots, &Slot::pending) ? "at most" : "only", most);
    if (visible_) return fmt::format("{} allows {}", kVisibleDevices, count);
    const int64_t all = CountChips(slots, [](const Slot&) { return true; });
    if (most < all)
      return fmt::format("of the host's {}, /dev/tenstorrent lets this process open {}", all, count);
    return fmt::format("{} host has {}", ours_ ? "this" : "that", count);
  }

  ChipRequest request_;
  bool ours_ = true;  // Another host's chips can only be named.
  std::string timeout_, cluster_;
  std::optional<std::vector<std::string>> visible_;  // Addresses.
  std::vector<std::string> command_;
};

const Register<Wait> registered("wait", "Wait for chips that nobody holds, and start a command on them");

}  // namespace
}  // namespace ttmem
