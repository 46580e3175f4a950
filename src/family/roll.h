// A roll counts the processes of a job that use a device, so that whoever reads their ledgers can tell if one
// is missing. It is System V shared memory, which needs no descriptor, no folder and no room for a file, and
// so works wherever a ledger fails. It goes with the last process that has it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace ttmem::family {

struct Heading;
struct Tally;

struct Attendance {
  uint64_t entered = 0;
  uint64_t switched_off = 0;    // Of those: TT_ALLOC_TRACKING_ENABLED=0.
  uint64_t without_ledger = 0;  // Of those: the ledger could not be made.
  uint64_t present = 0;         // Of those: still running.
};

// The keeper's side. It is of no use in a forked child.
class Roll {
 public:
  // `folder` is where the keeper looks for ledgers. Null, with the cause in errno, if there can be no roll.
  static std::unique_ptr<Roll> Create(const std::string& id, const std::string& folder);
  Roll(const Roll&) = delete;
  ~Roll();

  Attendance Read() const;

 private:
  Roll() = default;

  Heading* heading_ = nullptr;
  Tally* tally_ = nullptr;
};

// The member's side: the rolls whose id is our TTMEM_RUN_ID, and those that our ancestors keep.
class Membership {
 public:
  // Finds the rolls, and enters none.
  Membership();

  bool empty() const { return rolls_.empty(); }
  // The ledger folder of the nearest roll that this user or root keeps; empty if there is none.
  std::string folder() const;

  // Enters each roll, for as long as this process image lives. Returns the list of family/run_list.h.
  std::string Enter();
  // After Enter(), these say why there will be no ledger.
  void NoteSwitchedOff();
  void NoteNoLedger();

 private:
  struct Found {
    std::string id, folder;
    int tally_id = 0;
    size_t distance = 0;  // 0 for the roll that TTMEM_RUN_ID names, 1 for our parent's, and so on.
  };

  std::string named_;
  std::vector<Found> rolls_;
  std::vector<Tally*> entered_;
};

}  // namespace ttmem::family
