// The part of a page that tells of one job. web/src/job/data.ts describes its shapes.
#pragma once

#include "analysis/failures.h"
#include "views/page/story.h"

namespace ttmem {

// What is shown of a job.
struct JobChoice {
  std::vector<PoolId> pools;
  std::vector<const Failure*> failures;
};

// Bytes that the parts of a page may still take, shared evenly among those that are yet to be written.
class Room {
 public:
  Room(size_t bytes, size_t parts) : bytes_(bytes), parts_(parts) {}

  // The object that `members` writes with the most rows that fit the next share, or with one.
  std::string Fill(size_t most_rows, const std::function<void(JsonWriter&, size_t rows)>& members);

 private:
  size_t bytes_, parts_;
};

class JobPart {
 public:
  struct Shared {
    const Grouping& grouping;
    const Story& story;
    PageTables tables;
    Room lists, scenes;
    bool served;  // The page can ask for closer scenes.
  };
  static size_t CountLists(const JobChoice& choice) {
    return 3 * choice.pools.size() + 2 * choice.failures.size() + 3;
  }

  JobPart(const Job& job, Shared& shared) : job_(job), shared_(shared) {}
  // Fills the scenes' room. The pool that comes last gets whatever the others have left.
  std::string Scenes(PoolId pool) const;
  void Write(JsonWriter& out, const JobChoice& choice, const std::map<PoolId, std::string>& scenes) const;

 private:
  size_t FactsOf(FactsId id) const { return shared_.tables.Of(job_.facts[id]); }
  void WritePositionAt(JsonWriter& out, const char* key, Nanos time) const;
  void WritePool(JsonWriter& out, PoolId id) const;
  void WriteTimeline(JsonWriter& out, PoolId pool) const;
  void WriteOverlays(JsonWriter& out, PoolId pool, size_t rows) const;
  void WriteFailure(JsonWriter& out, const Explanation& why) const;
  void WriteOps(JsonWriter& out, size_t rows) const;
  void WriteShares(JsonWriter& out, std::vector<Share> shares, size_t rows) const;
  void WriteBuffers(JsonWriter& out, const char* key, std::vector<Buffer> buffers, size_t rows) const;
  std::vector<Share> SharesOf(std::span<const Buffer> buffers) const;

  const Job& job_;
  Shared& shared_;
};

}  // namespace ttmem
