#include "sources/identity/identity.h"

#include <fcntl.h>
#include <pwd.h>

#include <map>
#include <mutex>

#include "base/fd.h"
#include "base/files.h"
#include "base/numbers.h"
#include "base/text.h"
#include "family/rank.h"
#include "sources/identity/cgroup.h"

namespace ttmem {
namespace {

constexpr size_t kLongestCommand = 4096, kLongestVariable = 253, kLargestFile = 256 << 10;

std::string ReadAt(const Fd& folder, const char* name, size_t limit = kLargestFile) {
  const Fd file(openat(folder.get(), name, O_RDONLY | O_CLOEXEC));
  return file ? ReadAll(file.get(), limit).value_or("") : "";
}

// The rest of the first entry that begins with `key`.
std::string_view Lookup(std::string_view entries, char separator, std::string_view key) {
  for (const std::string_view entry : Split(entries, separator)) {
    if (entry.starts_with(key)) return Trim(entry.substr(key.size()));
  }
  return {};
}

std::optional<int32_t> NamespacePidIn(std::string_view status) {
  const auto pids = Split(Lookup(status, '\n', "NSpid:"), '\t');
  return pids.size() > 1 ? ParseNumber<int32_t>(pids.back()) : std::nullopt;
}

std::string Command(const Fd& folder) {
  const std::string words = ReadAt(folder, "cmdline", kLongestCommand);
  return words.empty() ? ReadAt(folder, "comm") : words;
}

// The kubelet names a pod's log folder NAMESPACE_NAME_UID, and neither name may hold an underscore.
void NamePod(const std::string& pod_uid, const std::string& pod_logs_folder, Identity& identity) {
  for (const std::string& name : ListFolder(pod_logs_folder).value_or(std::vector<std::string>{})) {
    const auto parts = Split(name, '_');
    if (parts.size() != 3 || parts[2] != pod_uid) continue;
    identity.pod_namespace = parts[0];
    identity.pod = parts[1];
  }
}

// A process chooses its own environment, so this only fills what the kernel and the kubelet left unsaid.
void FillFromEnvironment(std::string_view environment, Identity& identity) {
  const auto fill = [&](std::string& field, std::string_view key) {
    if (field.empty()) field = Lookup(environment, '\0', key).substr(0, kLongestVariable);
  };
  fill(identity.slurm_job, "SLURM_JOB_ID=");
  const auto variable = [&](const char* name) { return Lookup(environment, '\0', name + std::string("=")); };
  if (const std::optional<family::Rank> rank = family::RankFromVariables(variable)) {
    identity.rank = rank->number;
    identity.ranks = rank->count;
  }
  if (Lookup(environment, '\0', "KUBERNETES_SERVICE_HOST=").empty()) return;
  fill(identity.pod, "POD_NAME=");
  fill(identity.pod, "HOSTNAME=");
  fill(identity.pod_namespace, "POD_NAMESPACE=");
}

}  // namespace

Identity IdentifyFrom(const std::string& process_folder, const std::string& pod_logs_folder) {
  Identity identity;
  // This descriptor stays with the process that it was opened for: once that is gone, reads through it fail.
  const Fd folder(open(process_folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return identity;

  const std::string status = ReadAt(folder, "status");
  const std::string_view uids = Lookup(status, '\n', "Uid:");
  identity.uid = ParseNumber<uint32_t>(uids.substr(0, uids.find('\t')));
  if (identity.uid) identity.user = UserName(*identity.uid);
  identity.namespace_pid = NamespacePidIn(status);
  identity.SetCommand(Command(folder));

  const CgroupNames names = ParseCgroups(ReadAt(folder, "cgroup"));
  identity.container = names.container;
  identity.slurm_job = names.slurm_job;
  if (!names.pod_uid.empty()) NamePod(names.pod_uid, pod_logs_folder, identity);
  FillFromEnvironment(ReadAt(folder, "environ"), identity);
  if (identity.slurm_job.empty()) identity.slurm_job = names.slurm_sluid;  // People know a job by its number.
  return identity;
}

Identity Identify(int32_t pid) {
  Identity identity = IdentifyFrom("/proc/" + std::to_string(pid), "/var/log/pods");
  identity.pid = pid;
  return identity;
}

std::optional<int32_t> NamespacePid(int32_t pid) {
  return NamespacePidIn(ReadFile("/proc/" + std::to_string(pid) + "/status").value_or(""));
}

std::optional<uint64_t> StartTicks(int32_t pid) {
  const std::string stat = ReadFile("/proc/" + std::to_string(pid) + "/stat").value_or("");
  // The second field is the program's name in brackets, and may itself hold brackets and spaces.
  const auto fields = Split(Trim(std::string_view(stat).substr(stat.rfind(')') + 1)), ' ');
  constexpr size_t kStartTime = 22 - 3;
  return fields.size() > kStartTime ? ParseNumber<uint64_t>(fields[kStartTime]) : std::nullopt;
}

std::string UserName(uint32_t uid) {
  // Remembered, because a lookup can go over the network.
  static std::mutex mutex;
  static std::map<uint32_t, std::string> names;
  const std::lock_guard lock(mutex);
  auto [place, added] = names.try_emplace(uid, std::to_string(uid));
  if (added) {
    passwd entry{}, *found = nullptr;
    char strings[16384];
    getpwuid_r(uid, &entry, strings, sizeof strings, &found);
    if (found != nullptr) place->second = found->pw_name;
  }
  return place->second;
}

}  // namespace ttmem
