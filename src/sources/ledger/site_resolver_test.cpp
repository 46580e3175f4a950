#include "sources/ledger/site_resolver.h"

#include <gtest/gtest.h>

#include <fstream>

#include "ledger/fixture.h"

namespace ttmem {
namespace {

class SourceLines : public testing::Test {
 protected:
  SourceLines() {
    std::ofstream(node_.file) << "\xEF\xBB\xBF@cached\r\nasync def load(x):\r    y = make(x, 2)\n";
    written_ = SourceFile::Read(files_.Open(node_.file)).value().changed_unix();
    process_.start_unix = process_.process_start_unix = node_.witness.seen_unix = written_;
  }
  Frame Resolve() { return SiteResolver(files_, process_).Frames(node_).at(0); }

  ledger::ScratchFolder folder_;
  OwnerFiles files_{geteuid(), getegid(), Fd(), "/"};
  ledger::Identity process_;
  ledger::Node node_{.kind = ledger::NodeKind::kPython,
                     .file = folder_.path() + "/net.py",
                     .text = "load",
                     .position = 3,
                     .witness = {.first_line = 1, .end_line = 3, .column = 8, .end_column = 18}};
  Nanos written_ = 0;
};

TEST_F(SourceLines, AreCountedAsPythonCountsThem) { EXPECT_EQ(Resolve().source, "y = make(x, 2)"); }

TEST_F(SourceLines, OfAnotherFileAtTheSamePathAreWithheld) {
  node_.text = "loa";
  EXPECT_EQ(Resolve().source, "");
}

TEST_F(SourceLines, WithNoWitnessGoByTheLedgersStart) {
  node_.witness = {};
  EXPECT_EQ(Resolve().source, "y = make(x, 2)");
  process_.start_unix = written_ - 1;
  EXPECT_EQ(Resolve().source, "");
  EXPECT_TRUE(Resolve().changed);
}

TEST_F(SourceLines, OfANewFileNeedSomethingToFit) {
  node_.text = "<module>";
  node_.witness.end_line = 0;
  EXPECT_EQ(Resolve().source, "y = make(x, 2)");
  process_.process_start_unix = written_ - 1;
  EXPECT_EQ(Resolve().source, "");
  EXPECT_TRUE(Resolve().changed);
}

}  // namespace
}  // namespace ttmem
