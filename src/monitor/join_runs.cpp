#include "monitor/join_runs.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/ranks.h"
#include "base/error.h"
#include "base/text.h"
#include "family/rank.h"
#include "monitor/monitor.h"

namespace ttmem {
namespace {

Nanos Moved(Nanos time, Nanos by) {  // A damaged event may have any time.
  return static_cast<Nanos>(static_cast<uint64_t>(time) + static_cast<uint64_t>(by));
}

void MoveInTime(Job& job, Nanos by) {
  const auto move = [by](auto&... times) { ((times = Moved(times, by)), ...); };
  const auto move_if_known = [&](auto&... times) { ((times ? move(*times) : void()), ...); };
  move(job.started, job.as_of, job.timeline.start);
  move_if_known(job.ended_by, job.timeline.drawn_until);
  for (Step& step : job.timeline.steps) move(step.first, step.last);
  for (Buffer& buffer : job.buffers) move(buffer.time);
  for (Pool& pool : job.pools) {
    move(pool.opened, pool.peak_time);
    move_if_known(pool.closed);
  }
  for (ProgramExtent& extent : job.programs) move(extent.time, extent.least.time, extent.least.against.time);
  for (Op& op : job.ops) move(op.least.time, op.least.against.time);
  for (Hazard& hazard : job.hazards) move(hazard.time, hazard.last_time, hazard.buffer.time);
  for (Trace& trace : job.traces) {
    move(trace.began);
    move_if_known(trace.ended, trace.released);
  }
  for (Failure& failure : job.failures) {
    move(failure.time);
    if (failure.last_time != 0) move(failure.last_time);
    for (Buffer& buffer : failure.buffers) move(buffer.time);
  }
}

// Each host's clock counts from its own boot. Their wall clocks are all that they have in common.
Nanos BootTime(const Job& job) { return job.started_unix - job.started; }

std::optional<family::Rank> FirstRank(const Run& run) {
  for (const Job& job : run.jobs) {
    if (auto rank = family::RankInList(job.run_id)) return rank;
  }
  return std::nullopt;
}

// Else the file that a rank left yesterday would stand in for the one that it failed to write today.
void RequireOneLaunch(const std::vector<RecordedRun>& files) {
  const RecordedRun* first = nullptr;
  family::Rank first_rank;
  for (const RecordedRun& file : files) {
    const std::optional<family::Rank> rank = FirstRank(file.run);
    if (!rank) continue;
    if (first == nullptr) {
      first = &file;
      first_rank = *rank;
    } else if (!rank->SameLaunch(first_rank)) {
      const bool older = file.run.jobs[0].started_unix < first->run.jobs[0].started_unix;
      throw Error(fmt::format("{} is of an earlier launch than {}; remove it, or leave it out",
                              (older ? file : *first).path, (older ? *first : file).path));
    }
  }
}

// A job, and where its events are.
struct Member {
  Job job;
  size_t file = 0, place = 0;
  Nanos moved_by = 0;
};

void AppendSnapshot(Snapshot& whole, Snapshot part) {
  const size_t chips_before = whole.chips.size();
  const int32_t next_index = whole.chips.empty() ? 0 : whole.chips.back().index + 1;
  for (Chip& chip : part.chips) {
    chip.index += next_index;
    whole.chips.push_back(std::move(chip));
  }
  for (Process& process : part.processes) {
    for (Holding& holding : process.chips) holding.chip += chips_before;
    whole.processes.push_back(std::move(process));
  }
  whole.unix_time = std::max(whole.unix_time, part.unix_time);
  std::ranges::move(part.notices, std::back_inserter(whole.notices));
  for (const auto& [counter, count] : part.counters) whole.counters[counter] += count;
}

std::string HostOf(const Job& job) { return family::RankInList(job.run_id).value_or(family::Rank()).host; }

// Nobody added up what processes of different files held on one chip.
std::set<std::string> ChipsSharedBetweenFiles(const std::vector<Member>& members) {
  std::set<std::string> shared;
  std::map<std::string, std::vector<const Member*>> users;
  for (const Member& member : members) {
    for (const JobChip& chip : member.job.chips) {
      const std::string key = ChipKey(member.job.id, chip);
      // Without UMD's id, a key names a chip only on one host.
      std::vector<const Member*>& earlier = users[chip.unique_id ? key : key + ' ' + HostOf(member.job)];
      const auto overlaps = [&](const Member* other) {
        return other->file != member.file && other->job.ended_by.value_or(INT64_MAX) >= member.job.started;
      };
      if (std::ranges::any_of(earlier, overlaps)) shared.insert(key);
      earlier.push_back(&member);
    }
  }
  return shared;
}

// That of the first to end badly, since a launcher then stops the others.
std::optional<int> JointStatus(std::vector<std::pair<Nanos, std::optional<int>>> endings) {
  std::ranges::sort(endings);
  bool all_ended = true;
  for (const auto& [time, status] : endings) {
    if (status.value_or(0) != 0) return status;
    all_ended = all_ended && status;
  }
  return all_ended ? std::optional(0) : std::nullopt;
}

class RunJoiner {
 public:
  void Add(RecordedRun file, bool alone) {
    for (const std::string& reason : file.run.unseen)
      reasons_.push_back(alone ? reason : file.path + ": " + reason);
    if (file.run.jobs.empty() && !alone) reasons_.push_back(file.path + ": nothing was tracked");
    if (whole_.command.empty()) whole_.command = file.run.command;

    std::vector<Job> jobs;
    const size_t first = members_.size();
    const Nanos by = file.run.jobs.empty() ? 0 : ClockOffset(file.run.jobs[0]);
    Nanos end = file.run.jobs.empty() ? INT64_MAX : INT64_MIN;
    for (size_t place = 0; place < file.run.jobs.size(); ++place) {
      Job& job = file.run.jobs[place];
      MoveInTime(job, by);
      end = std::max(end, job.ended_by.value_or(job.as_of));
      if (!ids_.insert(job.id).second) continue;
      jobs.push_back(std::move(job));
      members_.push_back({.file = readers_.size(), .place = place, .moved_by = by});
    }
    endings_.emplace_back(end, file.run.exit_status);
    readers_.push_back(std::move(file.run.read_events));

    // File by file, since pids and PCI addresses repeat from host to host.
    Run part = MakeRun(std::move(jobs));
    for (size_t i = 0; i < part.jobs.size(); ++i) members_[first + i].job = std::move(part.jobs[i]);
    AppendSnapshot(whole_.snapshot, std::move(part.snapshot));
  }

  Run Finish() && {
    std::ranges::stable_sort(members_, {}, [](const Member& member) { return member.job.started; });
    for (const std::string& chip : ChipsSharedBetweenFiles(members_)) {
      reasons_.push_back(fmt::format(
          "processes of different run files shared chip {}, so their peak together is unknown: start them "
          "under one 'ttmem run'",
          chip));
    }
    for (Member& member : members_) whole_.jobs.push_back(std::exchange(member.job, {}));
    if (readers_.size() > 1) TellAllFilesApart();
    if (const std::vector<int32_t> missing = MissingRanks(whole_.jobs); !missing.empty())
      reasons_.push_back(MissingRanksReason(missing));
    for (std::string& reason : reasons_) AddUnseen(whole_, std::move(reason));
    whole_.exit_status = JointStatus(std::move(endings_));
    whole_.read_events = [members = std::move(members_), readers = std::move(readers_)](
                             size_t job, const EventVisitor& visit) {
      const Member& member = members.at(job);
      if (member.moved_by == 0) return readers[member.file](member.place, visit);
      readers[member.file](member.place, [&](std::span<const Event> read) {
        std::vector<Event> events(read.begin(), read.end());
        for (Event& event : events) event.time = Moved(event.time, member.moved_by);
        visit(events);
      });
    };
    return std::move(whole_);
  }

 private:
  Nanos ClockOffset(const Job& job) {
    constexpr Nanos kFarthest = Nanos{1} << 59;  // So that differences of times still cannot overflow.
    if (!boot_time_) boot_time_ = BootTime(job);
    return std::clamp(Moved(BootTime(job), -*boot_time_), -kFarthest, kFarthest);
  }

  void TellAllFilesApart() {
    std::vector<Site*> sites;
    for (Job& job : whole_.jobs) {
      for (Facts& facts : job.facts) sites.push_back(&facts.site);
    }
    TellFilesApart(sites);
  }

  Run whole_;
  std::optional<Nanos> boot_time_;  // Of the first file's host.
  std::set<std::string> ids_;
  std::vector<Member> members_;
  std::vector<std::string> reasons_;
  std::vector<decltype(Run::read_events)> readers_;  // By file.
  std::vector<std::pair<Nanos, std::optional<int>>> endings_;
};

}  // namespace

Run JoinRuns(std::vector<RecordedRun> files) {
  RequireOneLaunch(files);
  // Chips and processes are then listed by rank, and not as the names sort.
  std::ranges::stable_sort(
      files, {}, [](const RecordedRun& file) { return FirstRank(file.run).value_or(family::Rank()).number; });
  RunJoiner joiner;
  for (RecordedRun& file : files) joiner.Add(std::move(file), files.size() == 1);
  return std::move(joiner).Finish();
}

void AddUnseen(Run& run, std::string reason) {
  run.unseen.push_back(std::move(reason));
  for (Chip& chip : run.snapshot.chips) {
    for (Usage& usage : chip.footprint.memory) usage.quality = std::max(usage.quality, Quality::kLossy);
  }
}

}  // namespace ttmem
