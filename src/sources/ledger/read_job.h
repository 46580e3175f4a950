// Puts a ledger's records into the model's words. Ids that lead nowhere are dropped or become "unknown".
#pragma once

#include <span>

#include "ledger/reader.h"
#include "model/job.h"

namespace ttmem {

// What only a pass over the live buffers can tell of each pool. Of those that it lacks, nothing is known.
struct PoolContents {
  struct Content {
    Bytes used_bytes = 0, largest_free_bytes_per_bank = 0;
  };
  std::vector<Content> pools;
  std::optional<uint64_t> events;  // The ledger's count of them before the pass; none if it was lapped.
};

std::vector<JobChip> ReadChips(ledger::Reader& reader);
// Fills in chips, pools, programs, losses, quality and the loaded kernels.
void ReadOutline(ledger::Reader& reader, const ledger::Status& status, Job& job);
// Brings pools and programs up to date: all of an outline that changes without a new revision or a loss.
void RereadPools(ledger::Reader& reader, Job& job);
void ReadUnloadedKernels(ledger::Reader& reader, const ledger::Status& status, Job& job);

// Those of the first `pools`.
std::vector<Buffer> ToBuffers(const std::vector<ledger::Buffer>& recorded, size_t pools);
PoolContents MeasurePools(const std::vector<Pool>& pools, std::span<const Buffer> buffers);
// The buffers have the last word: a writer that was stopped inside an event has yet to add it to its
// counters.
void ApplyContents(const PoolContents& contents, Job& job);

// Adds up the pools, programs and kernels of each chip. Peaks are those of single pools or of the present.
std::vector<Footprint> SumFootprints(const Job& job, const PoolContents& contents, uint32_t missing);
// What the pools on one of the job's chips would have held together, had they been at their peaks at once.
Bytes HighestPossible(const Job& job, size_t chip, Kind kind);

struct LedgerDetail {
  std::optional<ledger::Table> table;
  std::vector<ledger::Failure> failures;
  std::vector<ledger::SiteShare> shares;
};
LedgerDetail CopyDetail(ledger::Reader& reader);
// Fills in buffers, failures and what was live at each peak. Needs the outline and the facts.
PoolContents AddDetail(ledger::Reader& reader, const ledger::Status& status, LedgerDetail detail, Job& job);

// Makes every reference to facts that the job lacks a reference to none, and drops those to missing pools.
void ForgetStrays(Job& job);

}  // namespace ttmem
