#include "sources/driver/sensors.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "sources/driver/parse.h"

namespace ttmem {
namespace {

constexpr Nanos kSlowInterval = 10 * kSecond;
constexpr uint64_t kAllOnesId = UINT64_MAX;
constexpr uint64_t kPcieWordBytes = 32;
constexpr const char* kPcieCounterNames[2][3] = {
    {"slv_posted_wr_data_word_received", "slv_nonposted_wr_data_word_received", "mst_rd_data_word_received"},
    {"slv_rd_data_word_sent", "mst_posted_wr_data_word_sent", "mst_nonposted_wr_data_word_sent"},
};

// Old drivers can leave a dead hwmon folder beside the live one, which is the newer.
std::string FindHwmon(const std::string& chip_folder) {
  const std::string parent = chip_folder + "/device/hwmon/";
  auto names = ListFolder(parent).value_or(std::vector<std::string>{});
  std::sort(names.begin(), names.end(), [](const std::string& a, const std::string& b) {
    return a.size() != b.size() ? a.size() > b.size() : a > b;
  });
  for (const std::string& name : names) {
    if (names.size() == 1 || access((parent + name + "/temp1_input").c_str(), F_OK) == 0)
      return parent + name;
  }
  return "";
}

}  // namespace

// A folder of files that each hold one short value.
class SensorReader::Folder {
 public:
  Folder(int parent, const std::string& path, bool& denied)
      : fd_(openat(parent, path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)), denied_(denied) {}
  Folder Open(const std::string& path) { return {fd_.get(), path, denied_}; }

  // Empty if the file is missing, or its read fails.
  std::string Text(const char* name) {
    if (!fd_) return "";
    const Fd file(openat(fd_.get(), name, O_RDONLY | O_CLOEXEC));
    if (!file && errno == EACCES) denied_ = true;
    char buffer[64];
    const ssize_t size = file ? read(file.get(), buffer, sizeof buffer) : -1;
    return size > 0 ? std::string(Trim({buffer, static_cast<size_t>(size)})) : "";
  }

  std::optional<uint64_t> Hex(const char* name) { return ParseUnsigned(Text(name), 16); }

  // Text that is no 32-bit number counts as all ones, which no range check passes.
  std::optional<uint32_t> Word(const char* name) {
    const std::string text = Text(name);
    if (text.empty()) return std::nullopt;
    return static_cast<uint32_t>(std::min<uint64_t>(ParseUnsigned(text).value_or(UINT32_MAX), UINT32_MAX));
  }

  std::optional<double> Scaled(const char* name, double units) {
    const auto word = Word(name);
    return word ? std::optional(*word / units) : std::nullopt;
  }

 private:
  Fd fd_;
  bool& denied_;
};

uint64_t PcieBytesBetween(const std::array<uint32_t, 6>& before, const std::array<uint32_t, 6>& after) {
  uint64_t words = 0;
  for (size_t i = 0; i < after.size(); ++i) words += static_cast<uint32_t>(after[i] - before[i]);
  return words * kPcieWordBytes;
}

void SensorReader::ReadSlowFacts(Folder& chip) {
  Folder pci = chip.Open("device");
  BoardFacts& facts = slow_.facts;
  const auto product = pci.Hex("device");
  facts.arch = product == 0x401eu   ? "wormhole_b0"
               : product == 0xb140u ? "blackhole"
               : product == 0xfacau ? "grayskull"
                                    : "";
  facts.card_type = chip.Text("tt_card_type");
  if (facts.card_type.empty() || facts.card_type == "unknown") {
    facts.card_type =
        CardType(facts.board_id ? BoardCode(*facts.board_id) : pci.Hex("subsystem_device").value_or(0));
  }
  facts.asic_id = chip.Hex("tt_asic_id");
  if (facts.asic_id == kAllOnesId || facts.asic_id == 0u) facts.asic_id.reset();
  facts.firmware = chip.Text("tt_fw_bundle_ver");
  if (facts.firmware.starts_with("255.255")) facts.firmware.clear();

  Telemetry& telemetry = slow_.telemetry;
  telemetry.firmware = facts.firmware;
  telemetry.pcie_generation = ParseLinkSpeed(pci.Text("current_link_speed"));
  const uint32_t lanes = pci.Word("current_link_width").value_or(0);
  telemetry.pcie_lanes = lanes >= 1 && lanes <= 32 ? std::optional(lanes) : std::nullopt;
  hwmon_ = FindHwmon(folder_);
  Folder hwmon = chip.Open(hwmon_);
  telemetry.temperature_limit_celsius = hwmon.Scaled("temp1_max", 1e3);
  telemetry.power_limit_watts = hwmon.Scaled("power1_max", 1e6);
  telemetry.axiclk_mhz = chip.Word("tt_axiclk");
  telemetry.arcclk_mhz = chip.Word("tt_arcclk");
}

void SensorReader::ReadPcieRates(Folder& chip, SensorReading& reading) {
  const auto before = std::exchange(counters_, std::nullopt);
  Folder folder = chip.Open("pcie_perf_counters");
  PcieCounters after{};
  for (size_t direction = 0; direction < after.size(); ++direction) {
    for (size_t i = 0; i < after[direction].size(); ++i) {
      const std::string name = std::string(kPcieCounterNames[direction][i / 2]) + (i % 2 ? '1' : '0');
      const auto word = folder.Word(name.c_str());
      if (!word) return;
      after[direction][i] = *word;
    }
  }
  counters_ = after;
  const Nanos now = Now();
  const double seconds = Seconds(now - std::exchange(counters_time_, now));
  if (!before) return;
  const auto rate = [&](size_t direction) {
    // Faster than PCIe 5 x16 can be: a reset has cleared the counters.
    constexpr double kFastestLink = 64e9;
    const double value =
        static_cast<double>(PcieBytesBetween((*before)[direction], after[direction])) / seconds;
    return value <= kFastestLink ? std::optional(value) : std::nullopt;
  };
  reading.telemetry.pcie_to_chip_bytes_per_second = rate(0);
  reading.telemetry.pcie_from_chip_bytes_per_second = rate(1);
}

SensorReading SensorReader::operator()() {
  bool denied = false;
  Folder chip(AT_FDCWD, folder_, denied);
  auto board_id = chip.Hex("tt_serial");
  const bool all_ones = board_id == kAllOnesId;
  if (all_ones || board_id == 0u) board_id.reset();
  if (slow_.time == 0 || Now() - slow_.time > kSlowInterval || board_id != slow_.facts.board_id) {
    slow_.facts.board_id = board_id;
    slow_.time = Now();
    ReadSlowFacts(chip);
  }

  SensorReading reading = slow_;
  Telemetry& telemetry = reading.telemetry;
  Folder hwmon = chip.Open(hwmon_);
  telemetry.temperature_celsius = hwmon.Scaled("temp1_input", 1e3);
  telemetry.power_watts = hwmon.Scaled("power1_input", 1e6);
  telemetry.voltage_volts = hwmon.Scaled("in0_input", 1e3);
  telemetry.current_amperes = hwmon.Scaled("curr1_input", 1e3);
  telemetry.fan_rpm = hwmon.Word("fan1_input");
  telemetry.aiclk_mhz = chip.Word("tt_aiclk");
  telemetry.heartbeat = chip.Word("tt_heartbeat");
  // hwmon can appear minutes after the chip does, and a reset can renumber it.
  if (!telemetry.temperature_celsius) slow_.time = 0;
  if (all_ones || !pcie_rates_) {
    counters_.reset();
  } else {
    ReadPcieRates(chip, reading);
  }
  reading.time = Now();
  reading.all_ones = all_ones;
  reading.denied = denied;
  return reading;
}

}  // namespace ttmem
