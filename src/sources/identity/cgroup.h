#pragma once

#include <string>
#include <string_view>

namespace ttmem {

// What the names of a process's control groups say of it. Empty where they say nothing.
struct CgroupNames {
  std::string container;  // The first 12 digits of its id, as `docker ps` shows it.
  std::string pod_uid;
  std::string slurm_job;
  std::string slurm_sluid;  // Slurm 26.05 gives this in place of the number.
};

// Takes the text of /proc/PID/cgroup, of version 1 or 2, as the systemd or the cgroupfs driver names groups.
CgroupNames ParseCgroups(std::string_view text);

}  // namespace ttmem
