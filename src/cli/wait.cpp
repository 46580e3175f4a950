#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"

namespace ttmem {
namespace {

constexpr const char* kVisibleDevices = "TT_VISIBLE_DEVICES";
constexpr Nanos kRetryInterval = 250 * kMillisecond;

// What UMD can be told to open: a PCIe chip, and with it the remote chip behind it.
struct Slot {
  int32_t device = 0;
  size_t place = 0;  // Among the PCIe chips, by address.
  std::string pci_address;
  int64_t chips = 1;
  bool free = false;
};

// UMD reads a number as a place among the PCIe chips, and its older releases as a device number.
std::string NameForUmd(const Slot& slot) {
  return std::cmp_equal(slot.place, slot.device) ? std::to_string(slot.device) : slot.pci_address;
}

bool IsVisible(const Slot& slot, std::string_view visible) {
  const auto names = Split(visible, ',');
  return visible.empty() || std::any_of(names.begin(), names.end(), [&](std::string_view name) {
           const bool address = name.find_first_of(":.") != std::string_view::npos;
           return address ? slot.pci_address.find(Trim(name)) != std::string::npos
                          : Trim(name) == std::to_string(slot.place);
         });
}

std::vector<Slot> FindSlots(const Snapshot& snapshot, std::string_view visible) {
  const std::vector<Chip>& chips = snapshot.chips;
  std::vector<Slot> slots;
  for (size_t local = 0; local < chips.size(); ++local) {
    const Chip& chip = chips[local];
    if (chip.mock || !chip.device || chip.pci_address.empty()) continue;
    Slot slot{.device = *chip.device,
              .place = slots.size(),
              .pci_address = chip.pci_address,
              .free = chip.free == true};
    for (const Chip& remote : chips) {
      if (!remote.mock && remote.gateway == chip.id) ++slot.chips;
    }
    slots.push_back(std::move(slot));
  }
  std::erase_if(slots, [&](const Slot& slot) { return !IsVisible(slot, visible); });
  return slots;
}

// A claim is a lock on a file that all users share. It is left open across exec, so it lasts as long as the
// command, and covers the time before the command opens the chip. Invalid if another has it.
Fd TryClaim(const std::string& name) {
  const std::string path = fmt::format("{}/ttmem-claim-{}", LedgerFolder(), name);
  constexpr int kFlags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK;
  Fd file(open(path.c_str(), kFlags | O_CREAT | O_EXCL, 0444));
  if (file) {
    fchmod(file.get(), 0444);  // Whatever the umask.
  } else if (errno == EEXIST) {
    file.Reset(open(path.c_str(), kFlags));
  }
  if (!file)
    throw SystemError(fmt::format("cannot claim a chip in {} (set TTMEM_DIR to a shared folder)", path));
  return flock(file.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(file) : Fd();
}

// Waiters choose in turn, so that two do not each take half of what both need. Only the claims themselves
// keep them apart, so one that was stopped during its turn is not waited for.
Fd TakeTurn() {
  for (const Nanos deadline = Now() + kSecond;; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    if (Fd turn = TryClaim("turn"); turn || Now() > deadline) return turn;
  }
}

struct Claims {
  std::vector<Fd> locks;
  std::vector<std::string> names;
  int64_t chips = 0;
};

// Claims free chips until it has `wanted`, or there are no more. Those of another host can only be named.
Claims Claim(const std::vector<Slot>& slots, int64_t wanted, bool ours) {
  Claims claims;
  for (const Slot& slot : slots) {
    if (!slot.free || claims.chips >= wanted) continue;
    if (ours && !claims.locks.emplace_back(TryClaim(slot.pci_address))) continue;
    claims.names.push_back(NameForUmd(slot));
    claims.chips += slot.chips;
  }
  return claims;
}

class Wait : public HostCommand {
 public:
  void Declare(Flags& flags) override {
    flags.Number("-n,--chips", wanted_, 1, 4096, "How many chips (default 1); an n300 is two");
    flags.Text("-t,--timeout", "DURATION", timeout_,
               "Give up after this long, with exit status 1 (default: never)");
    flags.Rest(command_, "A command to start on the chips; without one, their TT_VISIBLE_DEVICES is printed");
    flags.Examples("  ttmem wait --chips 2 -- python serve.py\n  ttmem wait --timeout 10min");
  }

  HostOptions host_options() const override { return {.watches = true, .interval = kRetryInterval}; }

  int Execute(Host& host) override {
    ours_ = host.other_name().empty();
    if (ours_) visible_ = Env(kVisibleDevices);
    if (!ours_ && !command_.empty()) {
      throw UsageError("with --host, 'ttmem wait' only names the free chips; start a command on that host");
    }
    const Claims claims = AwaitChips(host, timeout_.empty() ? INT64_MAX : ParseDuration(timeout_));
    const std::string devices = Join(claims.names, ",");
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
  Claims AwaitChips(Host& host, Nanos limit) const {
    const Nanos start = Now();
    for (bool first = true;; first = false) {
      const Snapshot snapshot = host.TakeSnapshot();
      const std::vector<Slot> slots = FindSlots(snapshot, visible_);
      if (first) RefuseIfHopeless(snapshot, slots);
      int64_t free = 0;
      {
        const Fd turn = ours_ ? TakeTurn() : Fd();
        Claims claims = Claim(slots, wanted_, ours_);
        if (claims.chips >= wanted_) return claims;
        free = claims.chips;
      }
      const std::string need = fmt::format("{} ({} free)", Counted(wanted_, "chip"), free);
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

  void RefuseIfHopeless(const Snapshot& snapshot, const std::vector<Slot>& slots) const {
    int64_t total = 0;
    for (const Slot& slot : slots) total += slot.chips;
    // A chip in reset may yet turn out to have a remote chip behind it.
    const auto unidentified = [](const Chip& chip) { return chip.device && chip.board.empty(); };
    if (total >= wanted_ || std::any_of(snapshot.chips.begin(), snapshot.chips.end(), unidentified)) return;
    if (snapshot.chips.empty() && !snapshot.notices.empty()) throw Error(snapshot.notices.front());
    throw Error(fmt::format(
        "cannot wait for {}: {} only {}", Counted(wanted_, "chip"),
        visible_.empty() ? (ours_ ? "this host has" : "that host has") : "TT_VISIBLE_DEVICES allows", total));
  }

  int64_t wanted_ = 1;
  bool ours_ = true;  // Another host's chips can only be named.
  std::string timeout_, visible_;
  std::vector<std::string> command_;
};

const Register<Wait> registered("wait", "Wait for chips that nobody holds, and start a command on them");

}  // namespace
}  // namespace ttmem
