#include "server/log.h"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "base/text.h"

namespace ttmem {
namespace {

// Its entries are pairs already. Any other logger's are plain text.
constexpr const char* kStructuredLogger = "structured";

std::string Value(std::string_view text) {
  std::string printable = Printable(text);
  if (printable.find_first_of(" \"=\\") == std::string::npos) return printable;
  std::string quoted = "\"";
  for (const char character : printable) {
    if (character == '"' || character == '\\') quoted += '\\';
    quoted += character;
  }
  return quoted + '"';
}

class PairsFlag : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& entry, const std::tm&, spdlog::memory_buf_t& line) override {
    const std::string_view text(entry.payload.data(), entry.payload.size());
    const std::string pairs =
        entry.logger_name == kStructuredLogger ? std::string(text) : "msg=" + Value(text);
    line.append(pairs.data(), pairs.data() + pairs.size());
  }
  std::unique_ptr<custom_flag_formatter> clone() const override { return std::make_unique<PairsFlag>(); }
};

spdlog::logger& StructuredLogger() {
  static const std::shared_ptr<spdlog::logger> logger = [] {
    auto format = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
    format->add_flag<PairsFlag>('*').set_pattern("time=%Y-%m-%dT%H:%M:%S.%eZ level=%l %*");
    auto made = spdlog::stderr_logger_mt(kStructuredLogger);
    made->set_formatter(std::move(format));
    return made;
  }();
  return *logger;
}

}  // namespace

void StartLogging(bool verbose) {
  StructuredLogger().set_level(verbose ? spdlog::level::debug : spdlog::level::info);
  spdlog::set_default_logger(StructuredLogger().clone("plain"));
}

bool LogIsVerbose() { return StructuredLogger().should_log(spdlog::level::debug); }

void Log(Level level, std::string_view message, std::initializer_list<LogField> fields) {
  constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::debug, spdlog::level::info,
                                                   spdlog::level::warn, spdlog::level::err};
  const auto severity = kLevels[static_cast<size_t>(level)];
  if (!StructuredLogger().should_log(severity)) return;
  std::string pairs = "msg=" + Value(message);
  for (const auto& [key, value] : fields) {
    if (!value.empty()) pairs.append(" ").append(key).append("=").append(Value(value));
  }
  StructuredLogger().log(severity, spdlog::string_view_t(pairs));
}

}  // namespace ttmem
