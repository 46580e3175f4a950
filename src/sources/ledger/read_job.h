// Puts a ledger's records into the model's words. Ids that lead nowhere are dropped or become "unknown".
#pragma once

#include "ledger/reader.h"
#include "model/job.h"

namespace ttmem {

// What only a pass over the live buffers can tell of a pool.
struct PoolContent {
  Bytes used_bytes_per_bank = 0;
  std::optional<Bytes> largest_free_bytes_per_bank;
};

// Fills in chips, pools, programs, losses and quality, and the kernels with `site` unchecked.
void ReadOutline(ledger::Reader& reader, const ledger::Status& status, Job& job);

// Brings pools and programs up to date: all of an outline that changes without a new revision or a loss.
void RereadPools(ledger::Reader& reader, Job& job);

// One entry for each of job.pools.
std::vector<PoolContent> MeasurePools(const Job& job, const ledger::Table& table);

// Adds up the pools, programs and kernels of each chip. Peaks are those of single pools or of the present.
std::vector<Footprint> SumFootprints(const Job& job, const std::vector<PoolContent>& contents,
                                     uint32_t missing);

// Fills in buffers, failures and what was live at each peak. Needs the outline.
void ReadDetail(ledger::Reader& reader, const ledger::Status& status, const ledger::Table& table, Job& job);

// Makes every reference to a site that job.sites lacks a reference to the unknown one.
void ForgetStraySites(Job& job);

}  // namespace ttmem
