// Puts a ledger's records into the model's words. Ids that lead nowhere are dropped or become "unknown".
#pragma once

#include <span>

#include "ledger/reader.h"
#include "sources/ledger/footprints.h"
#include "sources/source.h"

namespace ttmem {

inline ledger::ChipNumber NumberOf(const JobChip& chip) { return chip.logical_id + chip.id_offset; }

std::vector<JobChip> ReadChips(ledger::Reader& reader);
// Fills in chips, pools, programs, losses, quality and the loaded kernels.
void ReadOutline(ledger::Reader& reader, const ledger::Status& status, Job& job);
// Brings pools and programs up to date: all of an outline that changes without a new revision or a loss.
void RereadPools(ledger::Reader& reader, Job& job);
void ReadUnloadedKernels(ledger::Reader& reader, const ledger::Status& status, Job& job);

// Those of the first `pools`.
std::vector<Buffer> ToBuffers(const std::vector<ledger::Buffer>& recorded, size_t pools);

struct LedgerDetail {
  std::optional<ledger::Table> table;
  std::vector<ledger::Failure> failures;
  std::vector<ledger::SiteShare> shares;
  ledger::OpList ops;
  std::vector<ledger::MeasuredShare> measured;
  std::vector<ledger::Hazard> hazards;
  std::vector<ledger::Trace> traces;
  std::vector<ledger::Written> written;
};
LedgerDetail CopyDetail(ledger::Reader& reader, Detail detail);
// Fills in traces, hazards, ops, buffers, failures and what was live at each peak. Needs the outline and the
// facts.
PoolContents AddDetail(ledger::Reader& reader, const ledger::Status& status, LedgerDetail detail, Job& job);

// Makes every reference to facts that the job lacks a reference to none, and drops those to missing pools.
void ForgetStrays(Job& job);

}  // namespace ttmem
