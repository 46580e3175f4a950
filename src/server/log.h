// The daemon's log: one line of key=value pairs (logfmt) for each entry, on standard error.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace ttmem {

enum class Level : unsigned char { kDebug, kInfo, kWarning, kError };

struct LogField {
  std::string_view key;
  std::string value;  // Any text: it is quoted and escaped. An empty one is left out.
};

// Also gives this form to what other parts log through spdlog.
void StartLogging(bool verbose);
// For those who would spend time on fields that are not logged.
bool LogIsVerbose();
void Log(Level level, std::string_view message, std::initializer_list<LogField> fields = {});

}  // namespace ttmem
