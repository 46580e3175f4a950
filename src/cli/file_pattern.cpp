#include "cli/file_pattern.h"

#include <fmt/core.h>
#include <glob.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/numbers.h"

namespace ttmem {
namespace {

constexpr std::string_view kRankField = "{rank}", kHostField = "{host}";

std::string Filled(std::string text, std::string_view field, const std::string& value) {
  for (size_t at = text.find(field); at != std::string::npos; at = text.find(field, at + value.size()))
    text.replace(at, field.size(), value);
  return text;
}

// A script may have put the rank in the name by itself.
bool HasNumber(std::string_view name, uint32_t number) {
  constexpr const char* kDigits = "0123456789";
  for (size_t at = name.find_first_of(kDigits); at != std::string::npos;
       at = name.find_first_of(kDigits, at)) {
    const size_t end = std::min(name.find_first_not_of(kDigits, at), name.size());
    if (ParseNumber<uint32_t>(name.substr(at, end - at)) == number) return true;
    at = end;
  }
  return false;
}

std::vector<std::string> Glob(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

}  // namespace

bool HasRankField(const std::string& pattern) { return pattern.find(kRankField) != std::string::npos; }

std::string NameForRank(const std::string& pattern, const std::optional<family::Rank>& rank,
                        const char* flag) {
  if (pattern.empty() || pattern == "-") return pattern;
  if (rank && rank->count > 1 && !HasRankField(pattern) && !HasNumber(pattern, rank->number) &&
      !pattern.starts_with("/dev/std") && pattern != "/dev/null") {
    const size_t name = pattern.rfind('/') + 1, dot = pattern.rfind('.');
    const size_t end = dot != std::string::npos && dot > name ? dot : pattern.size();
    throw UsageError(fmt::format(
        "this is rank {} of {}, and each needs a file of its own: write {} '{}-{}{}'", rank->number,
        rank->count, flag, pattern.substr(0, end), kRankField, pattern.substr(end)));
  }
  utsname system{};
  uname(&system);
  return Filled(Filled(pattern, kRankField, std::to_string(rank ? rank->number : 0)), kHostField,
                system.nodename);
}

std::vector<std::string> MatchingFiles(const std::string& pattern) {
  const std::string wild = Filled(pattern, kHostField, "*");
  if (access(pattern.c_str(), F_OK) == 0 ||
      (!HasRankField(wild) && wild.find_first_of("*?[") == std::string::npos))
    return {pattern};
  // A glob cannot ask for "some digits", so it asks for each number of them.
  std::vector<std::string> paths;
  std::string digits;
  for (uint32_t power = 1; power <= (HasRankField(wild) ? family::kMostRanks : 1); power *= 10)
    std::ranges::move(Glob(Filled(wild, kRankField, digits += "[0-9]")), std::back_inserter(paths));
  if (paths.empty()) throw Error("no file matches " + pattern);
  return paths;
}

}  // namespace ttmem
