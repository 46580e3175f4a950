#include "store/report_file.h"

#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "analysis/ranks.h"
#include "base/error.h"
#include "base/files.h"

namespace ttmem {
namespace {

using nlohmann::json;

constexpr size_t kMostBytes = size_t{256} << 20;

// What is null, or absent from the reports of earlier releases, is empty.
template <typename T>
T Get(const json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && !found->is_null() ? found->get<T>() : T();
}

Frame FrameOf(const json& site) {
  return {Get<std::string>(site, "file"), Get<uint32_t>(site, "line"), Get<std::string>(site, "function"),
          Get<std::string>(site, "source")};
}

Site SiteOf(const json& holder) {
  const json& site = holder.at("site");
  std::vector<Frame> frames;
  if (const json helper = Get<json>(holder, "through"); !helper.is_null()) frames.push_back(FrameOf(helper));
  for (const json& wrapper : Get<json::array_t>(holder, "wrappers")) frames.push_back(FrameOf(wrapper));
  frames.push_back(FrameOf(site));
  Site made{Stack(frames), Get<std::string>(site, "scope")};
  for (const Role role : {Role::kTensor, Role::kTemporary, Role::kProgramCache, Role::kTrace, Role::kOther}) {
    if (Name(role) == Get<std::string>(holder, "role")) made.role = role;
  }
  return made;
}

void AddHolder(const json& holder, Job& job, Pool& pool) {
  Share rest{0, holder.at("count"), holder.at("used_bytes")};
  const Site site = SiteOf(holder);
  const auto add = [&](Share share, std::shared_ptr<const Tensor> tensor) {
    share.facts = job.facts.size();
    job.facts.push_back({.site = site, .tensor = std::move(tensor)});
    pool.at_peak.push_back(share);
    rest = {0, rest.count - std::min(rest.count, share.count),
            rest.used_bytes - std::min(rest.used_bytes, share.used_bytes)};
  };
  for (const json& sort : Get<json::array_t>(holder, "tensors")) {
    const json& tensor = sort.at("tensor");
    add({0, sort.at("count"), sort.at("used_bytes")},
        std::make_shared<const Tensor>(
            Tensor{.shape = tensor.at("shape"), .dtype = Get<std::string>(tensor, "dtype")}));
  }
  if (rest.used_bytes > 0) add(rest, nullptr);
}

Job JobOf(const json& report, int32_t number) {
  Job job{.chips = {{.logical_id = number}}, .footprints = {{}}};
  for (const json& peak : report.at("peaks").get_ref<const json::array_t&>()) {
    const Kind kind = ParseKind(peak.at("kind").get<std::string>());
    Usage& usage = job.footprints.front().memory[kind];
    if (peak.at("peak_bytes").is_null()) continue;
    usage.peak_bytes = peak.at("peak_bytes").get<Bytes>();
    usage.quality = peak.at("quality") == Name(Quality::kExact) ? Quality::kExact : Quality::kLossy;
    Pool& pool = job.pools.emplace_back(Pool{.kind = kind, .chips = {0}, .peak_bytes = *usage.peak_bytes});
    for (const json& holder : peak.at("holders")) AddHolder(holder, job, pool);
  }
  return job;
}

class ReportJoiner {
 public:
  void Add(const std::string& path) try {
    const std::optional<std::string> text = ReadFile(path, kMostBytes);
    if (!text) throw SystemError("cannot read " + path);
    const json report = json::parse(*text);
    run_.command = Get<std::string>(report, "command");
    run_.jobs.push_back(JobOf(report, static_cast<int32_t>(run_.jobs.size())));
    if (const json status = Get<json>(report, "exit_status");
        !status.is_null() && run_.exit_status.value_or(0) == 0)
      run_.exit_status = status.get<int>();
    const json ranks = Get<json>(report, "ranks");
    for (const json& each : Get<json::array_t>(ranks, "tracked")) has_rank_[each.at("rank")] = true;
    for (const int32_t rank : Get<std::vector<int32_t>>(ranks, "missing")) has_rank_.try_emplace(rank);
  } catch (const json::parse_error& error) {
    throw Error(path + " is not whole JSON in UTF-8: it breaks at byte " + std::to_string(error.byte));
  } catch (const json::exception&) {
    throw Error(path + " is not the JSON of 'ttmem report' or 'ttmem run'");
  }

  Run Finish() && {
    std::vector<int32_t> missing;
    for (const auto& [rank, present] : has_rank_) {
      if (!present) missing.push_back(rank);
    }
    if (!missing.empty()) run_.unseen.push_back(MissingRanksReason(missing));
    return std::move(run_);
  }

 private:
  Run run_;
  std::map<int32_t, bool> has_rank_;
};

}  // namespace

bool IsReportFile(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) return false;
  if (!S_ISREG(status.st_mode)) return true;  // A pipe can be read only once, and cannot be a run file.
  const std::string start = ReadFile(path, 64).value_or("");
  const size_t first = start.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  return path.ends_with(".json") || (first != start.npos && start[first] == '{');
}

Run ReadReportFiles(const std::vector<std::string>& paths) {
  ReportJoiner joiner;
  for (const std::string& path : paths) joiner.Add(path);
  return std::move(joiner).Finish();
}

}  // namespace ttmem
