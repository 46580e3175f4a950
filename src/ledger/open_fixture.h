// A test that writes one ledger, and reads it back undamaged.
#pragma once

#include <gtest/gtest.h>

#include "ledger/fixture.h"

namespace ttmem::ledger {

class Ledger : public testing::Test {
 protected:
  void Start(uint32_t ring_blocks = WriterOptions().ring_blocks) {
    writer_ = Writer::Create({folder_.path(), "run-7", ring_blocks});
    reader_ = Reader::Open(writer_->path());
  }
  PoolId StartWithPool(uint32_t ring_blocks = WriterOptions().ring_blocks) {
    Start(ring_blocks);
    return writer_->OpenPool({.opaque = opaque_});
  }
  void TearDown() override {
    if (reader_) {
      EXPECT_EQ(reader_->damage(), "");
    }
  }
  Batch Drain() {
    Batch batch;
    reader_->Drain(batch);
    return batch;
  }
  bool SetLabel(PoolId pool, uint64_t address, std::string_view label) {
    return writer_->Describe(pool, address, NodeKind::kLabel, label);
  }
  off_t FileSize() { return lseek(reader_->fd(), 0, SEEK_END); }

  bool opaque_ = true;
  ScratchFolder folder_;
  std::unique_ptr<Writer> writer_;
  std::optional<Reader> reader_;
};

}  // namespace ttmem::ledger
