// A file's name in which {rank} and {host} stand for those of the rank that writes it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "family/rank.h"

namespace ttmem {

bool HasRankField(const std::string& pattern);

// A process that is no rank writes the file of rank 0. Throws a UsageError, which names `flag`, if other
// ranks would write the same file.
std::string NameForRank(const std::string& pattern, const std::optional<family::Rank>& rank,
                        const char* flag);

// The files that a pattern or a shell's glob matches; if it is neither, or a file has that very name, itself.
// Throws an Error if none matches.
std::vector<std::string> MatchingFiles(const std::string& pattern);

}  // namespace ttmem
