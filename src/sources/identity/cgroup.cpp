#include "sources/identity/cgroup.h"

#include <algorithm>

#include "base/text.h"

namespace ttmem {
namespace {

constexpr size_t kContainerIdLength = 64, kShortIdLength = 12, kUuidLength = 36, kSluidLength = 14;

bool MadeOf(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

std::string_view WithoutUnitType(std::string_view name) {
  return name.ends_with(".slice") || name.ends_with(".scope") ? name.substr(0, name.rfind('.')) : name;
}

// Each runtime puts words of its own in front, as in "libpod-payload-ID" and "cri-containerd-ID".
std::string_view LastWord(std::string_view name) { return name.substr(name.rfind('-') + 1); }

bool IsContainerId(std::string_view word) {
  return word.size() == kContainerIdLength && MadeOf(word, "0123456789abcdef");
}

bool IsPod(std::string_view word) {
  return word.starts_with("pod") && word.size() <= 3 + kUuidLength &&
         MadeOf(word.substr(3), "0123456789abcdef-_");
}

// An "s", and 64 bits in Crockford's base 32.
bool IsSluid(std::string_view name) {
  return name.size() == kSluidLength && name[0] == 's' &&
         MadeOf(name.substr(1), "0123456789ABCDEFGHJKMNPQRSTVWXYZ");
}

void ReadName(std::string_view name, bool under_slurm, CgroupNames& names) {
  if (IsContainerId(LastWord(name))) {
    names.container = LastWord(name).substr(0, kShortIdLength);
  } else if (IsPod(name) || (name.find("kubepods") != std::string_view::npos && IsPod(LastWord(name)))) {
    names.pod_uid = (IsPod(name) ? name : LastWord(name)).substr(3);
    std::replace(names.pod_uid.begin(), names.pod_uid.end(), '_', '-');  // As systemd has it.
  } else if (under_slurm && name.starts_with("job_") && MadeOf(name.substr(4), "0123456789")) {
    names.slurm_job = name.substr(4);
  } else if (under_slurm && IsSluid(name)) {
    names.slurm_sluid = name;
  }
}

}  // namespace

CgroupNames ParseCgroups(std::string_view text) {
  CgroupNames names;
  for (const std::string_view line : Split(text, '\n')) {
    const bool under_slurm = line.find("slurm") != std::string_view::npos;
    for (const std::string_view group : Split(line, '/')) {
      // A runtime that does not go through systemd keeps its "SLICE:PREFIX:NAME" as one name.
      for (const std::string_view name : Split(group, ':'))
        ReadName(WithoutUnitType(name), under_slurm, names);
    }
  }
  return names;
}

}  // namespace ttmem
