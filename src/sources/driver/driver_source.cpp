#include "sources/driver/driver_source.h"

#include <fmt/core.h>
#include <unistd.h>

#include <climits>
#include <cstring>

#include "base/files.h"
#include "base/text.h"
#include "sources/driver/health.h"
#include "sources/driver/parse.h"
#include "sources/driver/sampler.h"
#include "sources/driver/sensors.h"
#include "sources/identity/identity.h"

namespace ttmem {
namespace {

constexpr std::string_view kEntryPrefix = "tenstorrent!";
constexpr Nanos kIdentityLifetime = 5 * kSecond;
constexpr Nanos kLongestPause = 5 * kSecond;  // A longer one between readings is no excuse for old values.

struct Holders {
  int error = 0;  // Of the read of `pids`.
  std::set<int32_t> pids;
  std::map<int32_t, HostMappings> mappings;
};

Holders ReadHolders(const std::string& sysroot, int32_t number) {
  const auto pids = ReadFile(fmt::format("{}/proc/driver/tenstorrent/{}/pids", sysroot, number));
  Holders holders{.error = pids ? 0 : errno};
  if (pids) holders.pids = ParsePids(*pids);
  if (!holders.pids.empty()) {
    const auto text = ReadFile(fmt::format("{}/sys/kernel/debug/tenstorrent/{}/mappings", sysroot, number));
    if (text) holders.mappings = ParseMappings(*text);
  }
  return holders;
}

// Empty if the chip's folder leads to no PCI device.
std::string PciAddress(const std::string& folder) {
  char target[PATH_MAX];
  const ssize_t size = readlink((folder + "/device").c_str(), target, sizeof target);
  std::string_view path(target, std::max<ssize_t>(size, 0));
  if (path.find(':') == std::string_view::npos && realpath((folder + "/device").c_str(), target))
    path = target;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.find(':') == std::string_view::npos ? "" : std::string(name);
}

bool IsChildOfTtmem(int32_t pid) {
  const std::string status = ReadFile(fmt::format("/proc/{}/status", pid)).value_or("");
  for (const std::string_view line : Split(status, '\n')) {
    if (line.starts_with("PPid:"))
      return ReadFile(fmt::format("/proc/{}/comm", Trim(line.substr(5)))) == "ttmem\n";
  }
  return false;
}

}  // namespace

std::string Sysroot() {
  const std::string given = Env("TTMEM_SYSROOT", "/");
  char resolved[PATH_MAX];
  const std::string root = realpath(given.c_str(), resolved) ? resolved : given;
  return root == "/" ? "" : root;
}

struct DriverSource::Device {
  void Attach(const std::string& folder, int32_t new_number, const DriverOptions& options) {
    number = new_number;
    attach_time = Now();
    holders.reset();
    sensor_sampler.emplace(SensorReader(folder, options.pcie_rates));
    holder_sampler.emplace([root = options.sysroot, new_number] { return ReadHolders(root, new_number); });
  }

  void Detach() {
    number.reset();
    holders.reset();
    sensor_sampler.reset();
    holder_sampler.reset();
  }

  void Ask(Nanos pause) {
    if (!number) return;
    health.set_interval(pause);
    sensor_sampler->Ask();
    holder_sampler->Ask();
  }

  void Update() {
    if (!number) return;
    if (auto read = holder_sampler->Take()) holders = std::move(read);
    auto reading = sensor_sampler->Take();
    if (!reading) return;
    answered = true;
    denied = reading->denied;
    // A chip that stops telling who it is remains the chip that it was.
    if (!reading->facts.asic_id && reading->facts.board_id == facts.board_id)
      reading->facts.asic_id = facts.asic_id;
    if (reading->facts.board_id || !facts.board_id) facts = reading->facts;
    if (reading->all_ones) {
      health.AddSilence();
    } else {
      health.Add(std::move(reading->telemetry), reading->time);
    }
  }

  std::string pci_address;
  std::optional<int32_t> number;  // None while the chip is off the bus.
  BoardFacts facts;
  TelemetryHealth health{kSecond};
  std::optional<Holders> holders;
  Nanos attach_time = 0;
  bool answered = false, denied = false;
  // Apart, so that holders stay current while a reset blocks the sensors.
  std::optional<Sampler<SensorReading>> sensor_sampler;
  std::optional<Sampler<Holders>> holder_sampler;
};

DriverSource::DriverSource(DriverOptions options) : options_(std::move(options)) { Rescan(); }

DriverSource::~DriverSource() = default;

void DriverSource::Rescan() {
  scan_time_ = Now();
  version_ = Trim(ReadFile(options_.sysroot + "/sys/module/tenstorrent/version", 64).value_or(""));
  const std::string parent = options_.sysroot + "/sys/class/tenstorrent";
  const auto names = ListFolder(parent);
  problem_.clear();
  if (!names && errno != ENOENT) {
    problem_ = fmt::format("cannot read {}: {}; run ttmem as a user who may", parent, std::strerror(errno));
  } else if (!names && version_.empty()) {
    problem_ = "the Tenstorrent driver is not loaded; install tt-kmd and run `sudo modprobe tenstorrent`";
  } else if (!names || names->empty()) {
    problem_ = "the Tenstorrent driver has found no chip; look for the cards with `lspci -d 1e52:`";
  }

  std::set<std::string> present;
  for (const std::string& name : names.value_or(std::vector<std::string>{})) {
    const auto parsed =
        name.starts_with(kEntryPrefix) ? ParseUnsigned(name.substr(kEntryPrefix.size())) : std::nullopt;
    if (!parsed || *parsed > INT32_MAX) continue;
    const auto number = static_cast<int32_t>(*parsed);
    const std::string folder = parent + "/" + name, address = PciAddress(folder);
    const std::string key = address.empty() ? name : address;
    if (!present.insert(key).second) continue;
    auto& device = devices_[key];
    if (!device) device = std::make_unique<Device>();
    device->pci_address = address;
    if (device->number != number) device->Attach(folder, number, options_);
  }
  for (auto& [key, device] : devices_) {
    if (!present.contains(key)) device->Detach();
  }
}

void DriverSource::AwaitReadings(Nanos deadline) {
  for (auto& [key, device] : devices_) {
    if (!device->number) continue;
    device->sensor_sampler->Await(deadline);
    device->holder_sampler->Await(deadline);
    device->Update();
  }
}

// Reading on demand gives fresh figures to whoever asks, and costs nothing while nobody does.
void DriverSource::Refresh() {
  for (auto& [key, device] : devices_) device->Update();
  const Nanos now = Now();
  const bool asked_often = now - std::exchange(observed_time_, now) < options_.interval / 10;
  if (!IsDue(now - scan_time_, options_.interval)) return;
  for (auto& [key, device] : devices_) device->Ask(std::min(now - scan_time_, kLongestPause));
  Rescan();
  if (!asked_often) AwaitReadings(now + kReadingPatience);  // Else the last are not yet an interval old.

  std::set<uint64_t> online;
  for (auto& [key, device] : devices_) {
    if (const auto id = DescribeChip(device->facts).unique_id; id && device->number) online.insert(*id);
  }
  // An absent chip is forgotten if it is back at another address, or if nothing identifies it.
  std::erase_if(devices_, [&](const auto& entry) {
    const Device& device = *entry.second;
    if (device.number) return false;
    const auto id = DescribeChip(device.facts).unique_id;
    return id ? online.contains(*id) : device.pci_address.empty();
  });
}

const DriverSource::KnownProcess& DriverSource::Lookup(int32_t pid) {
  const auto [entry, added] = processes_.try_emplace(pid);
  KnownProcess& known = entry->second;
  if (added && pid != 0) {
    known.identity = Identify(pid);
    known.identity.pid = pid;
    known.helper = known.identity.command.find(kHelperMark) != std::string::npos && IsChildOfTtmem(pid);
    known.time = Now();
  }
  return known;
}

void DriverSource::AddHolders(const Device& device, size_t first_chip, std::map<int32_t, Process>& holders,
                              size_t chips) {
  for (const int32_t pid : device.holders->pids) {
    const KnownProcess& known = Lookup(pid);
    if (known.helper) continue;
    Process& process = holders[pid];
    process.identity = known.identity;
    process.source = SourceType::kDriver;
    // Who holds a gateway can use the remote chip too, and the driver cannot tell whether it does.
    for (size_t chip = first_chip; chip < first_chip + chips; ++chip) {
      Holding holding{.chip = chip};
      for (Usage& usage : holding.footprint.memory) usage.quality = Quality::kUntracked;
      const auto mappings = device.holders->mappings.find(pid);
      if (chip == first_chip && mappings != device.holders->mappings.end())
        holding.mappings = mappings->second;
      process.chips.push_back(holding);
    }
  }
}

void DriverSource::Observe(Observation& seen) {
  Refresh();
  const Nanos now = Now();
  std::erase_if(processes_, [&](const auto& entry) { return now - entry.second.time > kIdentityLifetime; });
  std::set<std::string> notices;
  if (!problem_.empty()) notices.insert(problem_);
  std::map<int32_t, Process> holders;
  for (const auto& [key, device] : devices_) {
    ChipSighting chip = DescribeChip(device->facts);
    chip.device = device->number;
    chip.pci_address = device->pci_address;
    chip.listed_by_driver = device->holders && device->holders->error == 0;
    chip.telemetry = device->health.At(now);
    auto remote = DescribeRemoteChip(device->facts);
    if (remote) remote->listed_by_driver = chip.listed_by_driver;

    if (!device->number) {
      chip.telemetry->state = TelemetryState::kOffline;
      if (remote) remote->telemetry = Telemetry{.state = TelemetryState::kOffline};
    } else if (device->denied || (device->holders && device->holders->error == EACCES)) {
      notices.insert("permission denied on some of the driver's files; run ttmem as root to see everything");
    } else if (!device->health.responding() || (!device->answered && now - device->attach_time >= kSecond)) {
      notices.insert(
          fmt::format("device {} is not responding; unless it is being reset, reset it with `tt-smi -r`",
                      *device->number));
    } else if (device->holders && device->holders->error != 0 && !NamesHolders(version_)) {
      notices.emplace(kNoHoldersNotice);
    }

    if (device->holders) AddHolders(*device, seen.chips.size(), holders, remote ? 2 : 1);
    seen.chips.push_back(std::move(chip));
    if (remote) seen.chips.push_back(std::move(*remote));
  }
  for (auto& [pid, process] : holders) seen.processes.push_back(std::move(process));
  seen.notices.insert(seen.notices.end(), notices.begin(), notices.end());
  seen.driver_version = version_;
}

std::string DriverSource::AddressOfLinked(uint64_t unique_id) const {
  // sysfs does not tell a p300's chips apart, so they are taken to be in the order of their addresses.
  std::map<std::optional<uint64_t>, uint64_t> places;
  for (const auto& [key, device] : devices_) {
    if (IsLinkedId(device->facts, places[device->facts.board_id]++, unique_id)) return device->pci_address;
  }
  return "";
}

std::vector<Gateway> DriverSource::Gateways() const {
  std::vector<Gateway> gateways;
  for (const auto& [key, device] : devices_) {
    const auto remote = DescribeRemoteChip(device->facts);
    if (remote && device->number)
      gateways.push_back({device->pci_address, *remote->gateway_unique_id, *remote->unique_id});
  }
  return gateways;
}

}  // namespace ttmem
