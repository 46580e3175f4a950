// Perfetto's native trace: a counter for each pool, a slice for each buffer, an instant for each failure.
#include <fmt/core.h>

#include <set>

#include "analysis/failures.h"
#include "base/text.h"
#include "views/explain/text.h"
#include "views/export/labels.h"
#include "views/export/replay.h"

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

// The two wire types of protobuf that a trace needs.
class Message {
 public:
  Message& Add(Field field, uint64_t number) {
    Varint(uint64_t{field} << 3);
    Varint(number);
    return *this;
  }
  Message& Add(Field field, std::string_view text) {
    Varint(uint64_t{field} << 3 | 2);
    Varint(text.size());
    bytes_ += text;
    return *this;
  }
  Message& Add(Field field, const Message& inner) { return Add(field, inner.bytes()); }
  Message& Clear() {
    bytes_.clear();
    return *this;
  }
  std::string_view bytes() const { return bytes_; }

 private:
  void Varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
  }

  std::string bytes_;
};

Message Annotation(std::string_view name, uint64_t number) {
  return Message().Add(kAnnotationName, name).Add(kAnnotationNumber, number);
}
Message Annotation(std::string_view name, std::string_view text) {
  return Message().Add(kAnnotationName, name).Add(kAnnotationText, Printable(text));
}

class Trace {
 public:
  explicit Trace(const Sink& sink) : sink_(sink) {}

  uint64_t AddTrack(Message descriptor) {
    Write(packet_.Clear().Add(kPacketTrack, descriptor.Add(kTrackUuid, ++tracks_)));
    return tracks_;
  }
  // Begins the event that the next Emit() writes.
  Message& Event(TrackEventType type, uint64_t track) {
    return event_.Clear().Add(kEventType, type).Add(kEventTrack, track);
  }
  void Emit(Nanos time) { Write(packet_.Clear().Add(kPacketTimestamp, time).Add(kPacketEvent, event_)); }

 private:
  void Write(Message& packet) {
    sink_(framed_.Clear().Add(kTracePacket, packet.Add(kPacketSequence, 1)).bytes());
  }

  const Sink& sink_;
  Message event_, packet_, framed_;  // Kept, so that an event allocates nothing.
  uint64_t tracks_ = 0;
};

class JobTracks final : public ReplayListener {
 public:
  JobTracks(const Run& run, size_t job, const ExportOptions& options, Trace& trace)
      : job_(run.jobs[job]),
        options_(options),
        trace_(trace),
        recorded_(run.read_events),
        pools_(job_.pools.size()) {
    Message process;
    process.Add(kProcessPid, job_.identity.pid.value_or(job + 1))
        .Add(kProcessName, Printable(job_.identity.command));
    process_ = trace_.AddTrack(Message().Add(kTrackProcess, process));
    notes_ = trace_.AddTrack(Child("Failures and kernels"));
    for (const Site& site : job_.sites) site_names_.push_back(Printable(SiteName(site, options.grouping)));
    if (!recorded_) CountFromTimeline();
    for (const Failure& failure : job_.failures) {
      if (options.Wants(failure.kind)) AddFailure(failure);
    }
  }

  void Allocated(Life& life, Bytes pool_bytes) override {
    const Event& buffer = life.allocation;
    if (recorded_) Count(buffer.pool, buffer.time, pool_bytes);
    if (slices_++ == kMostSlicesPerJob) {
      Instant(fmt::format("Only the first {} buffers have slices", kMostSlicesPerJob));
      trace_.Emit(buffer.time);
    }
    if (slices_ > kMostSlicesPerJob) return;
    life.mark = TakeLane(buffer.pool);
    trace_.Event(kSliceBegin, life.mark)
        .Add(kEventName, site_names_[buffer.site])
        .Add(kEventAnnotation, Annotation("address", buffer.address))
        .Add(kEventAnnotation,
             Annotation("used_bytes", buffer.bytes_per_bank * job_.pools[buffer.pool].banks));
    trace_.Emit(buffer.time);
  }

  void Freed(const Life& life, Nanos time, Bytes pool_bytes) override {
    Count(life.allocation.pool, time, pool_bytes);
    EndSlice(life, time);
  }

  void Kept(const Life& life) override { EndSlice(life, std::max(job_.as_of, life.allocation.time)); }

  void Noted(const Event& event) override {
    if (event.type == EventType::kFailure) return;  // The job's own records tell more.
    if (event.type == EventType::kGap) {
      Instant("Events were missed");
    } else {
      Instant(event.type == EventType::kKernelLoad ? "Kernel loaded" : "Kernel unloaded")
          .Add(kEventAnnotation, Annotation("bytes", event.bytes_per_bank))
          .Add(kEventAnnotation, Annotation("site", site_names_[event.site]));
    }
    trace_.Emit(event.time);
  }

 private:
  struct PoolTracks {
    uint64_t counter = 0;
    std::set<uint32_t> free_lanes;
  };

  Message Child(std::string_view name) const {
    return Message().Add(kTrackParent, process_).Add(kTrackName, name);
  }
  Message& Instant(std::string_view name) { return trace_.Event(kInstant, notes_).Add(kEventName, name); }

  void Count(PoolId pool, Nanos time, Bytes bytes) {
    uint64_t& track = pools_[pool].counter;
    if (track == 0) {
      track = trace_.AddTrack(
          Child(PoolLabel(job_, pool)).Add(kTrackCounter, Message().Add(kCounterUnit, kUnitBytes)));
    }
    trace_.Event(kCounter, track).Add(kEventCounterValue, bytes);
    trace_.Emit(time);
  }

  void CountFromTimeline() {
    for (const Series& series : job_.timeline.pools) {
      if (!options_.Wants(job_.pools[series.pool].kind)) continue;
      for (size_t i = 0; i < series.high.size(); ++i) {
        Count(series.pool, job_.timeline.start + static_cast<Nanos>(i) * job_.timeline.step, series.high[i]);
      }
    }
  }

  // The slices of a track must nest, and buffers do not, so each live buffer has a track to itself. Perfetto
  // draws tracks of one name as one.
  uint32_t TakeLane(PoolId pool) {
    std::set<uint32_t>& lanes = pools_[pool].free_lanes;
    if (lanes.empty()) return trace_.AddTrack(Child(PoolLabel(job_, pool) + ": buffers"));
    return lanes.extract(lanes.begin()).value();
  }

  void EndSlice(const Life& life, Nanos time) {
    if (life.mark == 0) return;
    trace_.Event(kSliceEnd, life.mark);
    trace_.Emit(time);
    pools_[life.allocation.pool].free_lanes.insert(life.mark);
  }

  void AddFailure(const Failure& failure) {
    const Explanation why = Explain(job_, failure, options_.grouping);
    Message& event = Instant(fmt::format("{} failure: {}", Title(failure.kind), Name(why.verdict)));
    event.Add(kEventAnnotation, Annotation("site", site_names_[failure.site]))
        .Add(kEventAnnotation, Annotation("count", failure.count))
        .Add(kEventAnnotation, Annotation("message", failure.message));
    if (why.short_by) event.Add(kEventAnnotation, Annotation("short_by_bytes_per_bank", *why.short_by));
    trace_.Emit(failure.time);
  }

  const Job& job_;
  const ExportOptions& options_;
  Trace& trace_;
  const bool recorded_;
  std::vector<PoolTracks> pools_;
  std::vector<std::string> site_names_;
  uint64_t process_ = 0, notes_ = 0, slices_ = 0;
};

}  // namespace

void WritePerfetto(const Run& run, const ExportOptions& options, const Sink& sink) {
  Trace trace(sink);
  for (size_t job = 0; job < run.jobs.size(); ++job) {
    JobTracks tracks(run, job, options, trace);
    Replay(run, job, options, tracks);
  }
}

}  // namespace ttmem
