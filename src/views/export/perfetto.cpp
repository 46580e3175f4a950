// Perfetto's native trace: a counter for each pool, a slice for each buffer, an instant for each failure.
#include <fmt/core.h>

#include <protozero/pbf_writer.hpp>
#include <set>
#include <variant>

#include "analysis/failures.h"
#include "analysis/ranks.h"
#include "analysis/replay.h"
#include "base/text.h"
#include "views/explain/text.h"
#include "views/export/export.h"
#include "views/export/labels.h"
#include "views/words.h"

namespace ttmem {
namespace {

// Perfetto's UI holds every slice in the browser's memory. The counters go on past this.
constexpr uint64_t kMostSlicesPerJob = 250'000;

// The field numbers of perfetto_trace.proto, by message.
enum Field : uint32_t {
  kTracePacket = 1,
  kPacketTimestamp = 8,
  kPacketSequence = 10,
  kPacketEvent = 11,
  kPacketTrack = 60,
  kTrackUuid = 1,
  kTrackName = 2,
  kTrackProcess = 3,
  kTrackParent = 5,
  kTrackCounter = 8,
  kProcessPid = 1,
  kProcessName = 6,
  kCounterUnit = 3,
  kEventAnnotation = 4,
  kEventType = 9,
  kEventTrack = 11,
  kEventName = 23,
  kEventCounterValue = 30,
  kAnnotationNumber = 3,
  kAnnotationText = 6,
  kAnnotationName = 10,
};
enum TrackEventType : uint8_t { kSliceBegin = 1, kSliceEnd = 2, kInstant = 3, kCounter = 4 };
constexpr uint64_t kUnitBytes = 3;

using Message = protozero::pbf_writer;

// One argument of an event.
struct Annotation {
  const char* name;
  std::variant<uint64_t, std::string_view> value;
};

class Packets {
 public:
  explicit Packets(const Sink& sink) : sink_(sink) {}

  uint64_t AddProcess(uint64_t pid, const std::string& name) {
    return AddTrack([&](Message& track) {
      Message process(track, kTrackProcess);
      process.add_uint64(kProcessPid, pid);
      process.add_string(kProcessName, name);
    });
  }
  uint64_t AddChild(uint64_t parent, const std::string& name, bool counts_bytes = false) {
    return AddTrack([&](Message& track) {
      track.add_uint64(kTrackParent, parent);
      track.add_string(kTrackName, name);
      if (counts_bytes) Message(track, kTrackCounter).add_uint64(kCounterUnit, kUnitBytes);
    });
  }
  void Count(uint64_t track, Nanos time, Bytes bytes) {
    AddEvent(kCounter, track, time, [&](Message& event) { event.add_uint64(kEventCounterValue, bytes); });
  }
  void Mark(TrackEventType type, uint64_t track, Nanos time, const std::string& name = "",
            std::span<const Annotation> annotations = {}) {
    AddEvent(type, track, time, [&](Message& event) {
      if (!name.empty()) event.add_string(kEventName, name);
      for (const auto& [key, value] : annotations) {
        Message annotation(event, kEventAnnotation);
        annotation.add_string(kAnnotationName, key);
        if (const auto* text = std::get_if<std::string_view>(&value)) {
          annotation.add_string(kAnnotationText, Printable(*text));
        } else {
          annotation.add_uint64(kAnnotationNumber, std::get<uint64_t>(value));
        }
      }
    });
  }

 private:
  uint64_t AddTrack(const auto& describe) {
    AddPacket([&](Message& packet) {
      Message track(packet, kPacketTrack);
      track.add_uint64(kTrackUuid, ++tracks_);
      describe(track);
    });
    return tracks_;
  }
  void AddEvent(TrackEventType type, uint64_t track, Nanos time, const auto& describe) {
    AddPacket([&](Message& packet) {
      packet.add_int64(kPacketTimestamp, time);
      Message event(packet, kPacketEvent);
      event.add_enum(kEventType, type);
      event.add_uint64(kEventTrack, track);
      describe(event);
    });
  }
  void AddPacket(const auto& fill) {
    bytes_.clear();
    {
      Message trace(bytes_), packet(trace, kTracePacket);
      packet.add_uint32(kPacketSequence, 1);
      fill(packet);
    }
    sink_(bytes_);
  }

  const Sink& sink_;
  std::string bytes_;  // Kept, so that an event allocates nothing.
  uint64_t tracks_ = 0;
};

class JobTracks final : public ReplayListener {
 public:
  JobTracks(const Run& run, size_t job, const ExportOptions& options, Packets& trace)
      : job_(run.jobs[job]),
        options_(options),
        trace_(trace),
        recorded_(run.read_events),
        pools_(job_.pools.size()) {
    // Perfetto would take the processes that have one pid on several hosts for one.
    constexpr uint64_t kBeyondPids = 1 << 22;
    const auto same_pid = [&](const Job& other) { return other.identity.pid == job_.identity.pid; };
    const bool taken = std::any_of(run.jobs.data(), &job_, same_pid);
    process_ = trace_.AddProcess(taken ? kBeyondPids + job : job_.identity.pid.value_or(job + 1),
                                 RankOf(job_.identity) ? JobLabel(job_) : Printable(job_.identity.command));
    notes_ = trace_.AddChild(process_, "Failures and kernels");
    for (const Facts& facts : job_.facts)
      site_names_.push_back(Printable(SiteName(facts.site, options.grouping)));
    if (!recorded_) CountFromTimeline();
    for (const Failure& failure : job_.failures) {
      if (options.Wants(failure.kind)) AddFailure(failure);
    }
    for (const FoldedHazard& hazard : FoldHazards(job_, options.grouping)) {
      if (options.Wants(hazard.pool().kind)) AddHazard(hazard);
    }
    for (const Trace& each : job_.traces) AddTrace(each);
  }

  void Allocated(const Buffer& buffer, Bytes pool_bytes) override {
    if (recorded_) Count(buffer.pool, buffer.time, pool_bytes);
    if (slices_++ == kMostSlicesPerJob) {
      trace_.Mark(kInstant, notes_, buffer.time,
                  fmt::format("Only the first {} buffers have slices", kMostSlicesPerJob));
    }
    if (slices_ > kMostSlicesPerJob) return;
    const uint32_t lane = pools_[buffer.pool].lane_by_address[buffer.address] = TakeLane(buffer.pool);
    const Facts& facts = job_.facts[buffer.facts];
    const std::string tensor = facts.tensor ? TensorText(*facts.tensor, true) : "";
    std::vector<Annotation> about = {{"address", buffer.address}, {"used_bytes", job_.UsedBytes(buffer)}};
    if (const auto top_down = facts.known_top_down()) about.push_back({"top_down", uint64_t{*top_down}});
    if (buffer.requested_bytes > 0) about.push_back({"requested_bytes", buffer.requested_bytes});
    AddTexts({{"tensor", tensor}, {"op", *facts.op}, {"module", *facts.module}}, about);
    trace_.Mark(kSliceBegin, lane, buffer.time, site_names_[buffer.facts], about);
  }

  void Freed(const Buffer& buffer, const Event& cause, Bytes pool_bytes) override {
    Count(buffer.pool, cause.time, pool_bytes);
    EndSlice(buffer, cause.time);
  }

  void Kept(const Buffer& buffer) override { EndSlice(buffer, std::max(job_.as_of, buffer.time)); }

  void Noted(const Event& event) override {
    if (event.type == EventType::kTraceReplay) return AddReplay(event);
    if (event.type == EventType::kLaunch) return AddLaunch(event);
    if (event.type == EventType::kGap) return trace_.Mark(kInstant, notes_, event.time, "Events were missed");
    if (!event.of_kernel()) return;  // The job's own records tell more.
    const Annotation about[] = {{"site", site_names_[event.facts]}, {"bytes", event.bytes_per_bank}};
    trace_.Mark(kInstant, notes_, event.time,
                event.type == EventType::kKernelLoad ? "Kernel loaded" : "Kernel unloaded",
                std::span(about).first(job_.knows_kernel_sizes ? 2 : 1));
  }

 private:
  struct PoolTracks {
    uint64_t counter = 0;
    std::set<uint32_t> free_lanes;
    std::unordered_map<Bytes, uint32_t> lane_by_address;
  };

  void Count(PoolId pool, Nanos time, Bytes bytes) {
    uint64_t& track = pools_[pool].counter;
    if (track == 0) track = trace_.AddChild(process_, PoolLabel(job_, pool), /*counts_bytes=*/true);
    trace_.Count(track, time, bytes);
  }

  static void AddTexts(std::initializer_list<std::pair<const char*, std::string_view>> texts,
                       std::vector<Annotation>& about) {
    for (const auto& [name, text] : texts) {
      if (!text.empty()) about.push_back({name, text});
    }
  }

  // An instant, and a step of the margin's counter.
  void AddLaunch(const Event& event) {
    if (launches_++ == 0) {
      launch_track_ = trace_.AddChild(process_, "Launches");
      margin_track_ = trace_.AddChild(process_, "L1 margin per core", /*counts_bytes=*/true);
    }
    if (event.margin()) trace_.Count(margin_track_, event.time, *event.margin());
    if (launches_ == kMostSlicesPerJob)
      trace_.Mark(kInstant, launch_track_, event.time, "Later launches are left out");
    if (launches_ >= kMostSlicesPerJob) return;
    const Facts& facts = job_.facts[event.facts];
    std::vector<Annotation> about = {{"site", site_names_[event.facts]},
                                     {"program_bytes_per_core", event.bytes_per_bank}};
    AddTexts({{"module", *facts.module}}, about);
    trace_.Mark(kInstant, launch_track_, event.time, facts.op->empty() ? "Launch" : Printable(*facts.op),
                about);
  }

  void CountFromTimeline() {
    for (const Step& step : job_.timeline.steps) {
      for (const Movement& moved : step.pools) {
        if (!options_.Wants(job_.pools[moved.pool].kind)) continue;
        Count(moved.pool, step.first, moved.high);
        Count(moved.pool, step.last, moved.after);
      }
    }
  }

  // The slices of a track must nest, and buffers do not, so each live buffer has a track to itself. Perfetto
  // draws tracks of one name as one.
  uint32_t TakeLane(PoolId pool) {
    std::set<uint32_t>& lanes = pools_[pool].free_lanes;
    if (lanes.empty()) return trace_.AddChild(process_, PoolLabel(job_, pool) + ": buffers");
    return lanes.extract(lanes.begin()).value();
  }

  // The label comes last, since it may be given at any time.
  void EndSlice(const Buffer& buffer, Nanos time) {
    const auto lane = pools_[buffer.pool].lane_by_address.extract(buffer.address);
    if (!lane) return;
    const std::string& label = job_.facts[buffer.facts].label;
    const Annotation about{"label", label};
    trace_.Mark(kSliceEnd, lane.mapped(), time, "", {&about, label.empty() ? 0U : 1U});
    pools_[buffer.pool].free_lanes.insert(lane.mapped());
  }

  void AddFailure(const Failure& failure) {
    const Explanation why = Explain(job_, failure, options_.grouping);
    std::vector<Annotation> about = {
        {"site", site_names_[failure.facts]}, {"count", failure.count}, {"message", failure.message}};
    if (why.short_by) about.push_back({"short_by_bytes_per_bank", *why.short_by});
    trace_.Mark(kInstant, notes_, failure.time,
                fmt::format("{} failure: {}", Title(failure.kind), Name(why.verdict)), about);
  }

  void AddHazard(const FoldedHazard& hazard) {
    const Annotation about[] = {{"site", site_names_[hazard.first->buffer.facts]},
                                {"other_site", site_names_[hazard.first->other_facts]},
                                {"count", hazard.count}};
    trace_.Mark(kInstant, notes_, hazard.first->time,
                fmt::format("{} hazard: {}", Title(hazard.pool().kind), Name(hazard.first->type)), about);
  }

  // One slice for its life, with its replays as instants beneath.
  void AddTrace(const Trace& each) {
    const uint64_t track = trace_tracks_.emplace_back(trace_.AddChild(process_, "Traces"));
    const Annotation about[] = {{"site", site_names_[each.facts]},
                                {"replays", each.replays},
                                {"state", Name(each.state)},
                                {"bytes", each.bytes().value_or(0)}};
    trace_.Mark(kSliceBegin, track, each.began, fmt::format("Trace {}", each.id),
                std::span(about).first(each.ended ? 4 : 3));
    trace_.Mark(kSliceEnd, track, std::max(each.began, each.released.value_or(job_.as_of)));
  }

  void AddReplay(const Event& event) {
    if (event.address >= trace_tracks_.size() || replays_++ >= kMostSlicesPerJob) return;
    const Annotation about[] = {{"site", site_names_[event.facts]}};
    trace_.Mark(kInstant, trace_tracks_[event.address], event.time,
                replays_ < kMostSlicesPerJob ? "Replay" : "Replay; later ones are left out", about);
  }

  const Job& job_;
  const ExportOptions& options_;
  Packets& trace_;
  const bool recorded_;
  std::vector<PoolTracks> pools_;
  std::vector<std::string> site_names_;
  std::vector<uint64_t> trace_tracks_;
  uint64_t process_ = 0, notes_ = 0, launch_track_ = 0, margin_track_ = 0;
  uint64_t slices_ = 0, replays_ = 0, launches_ = 0;
};

}  // namespace

void WritePerfetto(const Run& run, const ExportOptions& options, const Sink& sink) {
  Packets trace(sink);
  for (size_t job = 0; job < run.jobs.size(); ++job) {
    JobTracks tracks(run, job, options, trace);
    Replay(run, job, tracks, options.kind);
  }
}

}  // namespace ttmem
