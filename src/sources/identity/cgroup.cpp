#include "sources/identity/cgroup.h"

#include <algorithm>

#include "base/text.h"

namespace ttmem {
namespace {

constexpr size_t kContainerIdLength = 64, kShortIdLength = 12, kUuidLength = 36;

bool MadeOf(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

// "kubepods-burstable-pod1234_5678.slice" gives "pod1234_5678", and "pod1234-5678" itself.
std::string_view OwnName(std::string_view group) {
  if (!group.ends_with(".slice") && !group.ends_with(".scope")) return group;
  group = group.substr(0, group.rfind('.'));
  return group.substr(group.rfind('-') + 1);
}

}  // namespace

CgroupNames ParseCgroups(std::string_view text) {
  CgroupNames names;
  for (const std::string_view line : Split(text, '\n')) {
    const bool slurm = line.find("slurm") != std::string_view::npos;
    for (const std::string_view group : Split(line, '/')) {
      const std::string_view name = OwnName(group.substr(group.rfind(':') + 1));
      if (name.size() == kContainerIdLength && MadeOf(name, "0123456789abcdef")) {
        names.container = name.substr(0, kShortIdLength);
      } else if (name.starts_with("pod") && name.size() <= 3 + kUuidLength &&
                 MadeOf(name.substr(3), "0123456789abcdef-_")) {
        names.pod_uid = name.substr(3);
        std::replace(names.pod_uid.begin(), names.pod_uid.end(), '_', '-');
      } else if (slurm && name.starts_with("job_") && MadeOf(name.substr(4), "0123456789")) {
        names.slurm_job = name.substr(4);
      }
    }
  }
  return names;
}

}  // namespace ttmem
