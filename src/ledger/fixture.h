// For the ledger's tests and its fuzzer.
#pragma once

#include <dirent.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include "ledger/reader.h"
#include "ledger/writer.h"

namespace ttmem::ledger {

class ScratchFolder {
 public:
  explicit ScratchFolder(const std::string& parent = "/tmp") : path_(parent + "/ledger-test-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) std::abort();
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    for (const std::string& file : Files()) unlink(file.c_str());
    rmdir(path_.c_str());
  }

  const std::string& path() const { return path_; }

  std::vector<std::string> Files() const {
    std::vector<std::string> files;
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(path_.c_str()), closedir);
    while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
      if (entry->d_type != DT_DIR) files.push_back(path_ + "/" + entry->d_name);
    }
    return files;
  }

 private:
  std::string path_;
};

// Writes one of everything. The samples in testdata/ tell the same story.
inline void WriteStory(Writer& writer) {
  writer.SetChip({.number = 0,
                  .unique_id = 0x26190302b,
                  .device = 2,
                  .arch = "wormhole_b0",
                  .board = "n300",
                  .pci_address = "0000:01:00.0"});
  writer.SetChip({.number = 1, .gateway = 0, .remote = true, .mock = true});
  const std::array<ChipNumber, 2> chips = {0, 1};
  const GroupId group = writer.AddGroup(chips);
  const PoolId dram = writer.OpenPool({group, PoolKind::kDram, false, 12, 32, 1024, 1 << 20});
  const PoolId opaque = writer.OpenPool({.group = group, .kind = PoolKind::kL1, .opaque = true});
  const std::array<Frame, 2> frames = {
      Frame{NodeKind::kNative, writer.Intern("/lib/libm.so"), writer.Intern("ab12"), 0x1234},
      Frame{NodeKind::kPython,
            writer.Intern("model.py"),
            writer.Intern("prefill"),
            88,
            {.seen_unix = 7, .first_line = 80, .folder = writer.Intern("/models")}}};
  const FactsId inner =
      writer.WithFact(writer.InternStack(frames), NodeKind::kScope, writer.InternFactText("layer 3"));
  const FactsId outer = writer.InternStack(std::span(frames).subspan(1));
  writer.Allocate(dram, 1024, 2048, 2000, inner);
  writer.Allocate(dram, 4096, 512, 0, outer);
  writer.Describe(dram, 1024, NodeKind::kLabel, "weights");
  writer.SetProgramBuffers(group,
                           {.base = 100, .bytes = 900, .facts = inner, .kind = ProgramBufferKind::kDataflow});
  writer.SetProgramBuffers(group, {.base = 100, .bytes = 300, .facts = outer});
  writer.LoadKernel({"router", 56 << 10, KernelType::kFabric, chips, outer});
  writer.RecordFailure({FailureClass::kOutOfMemory, dram, outer, 12 << 20, 1 << 20}, "matmul",
                       "Out of Memory");
  writer.Free(dram, 4096);
  writer.Allocate(opaque, 7, 64, 64, 0);
  writer.ClosePool(opaque);
  const TraceId trace = writer.BeginTrace(group, 5, outer);
  const Written written{1024, 1536, outer};
  const LaunchedProgram program{writer.InternChipSet(group, chips), 8, 100, 400};
  const TracedOp traced{trace, writer.Launch({outer, dram, dram, {dram, 1024}, {&program, 1}}).op, 1};
  writer.EndTrace(trace, TraceState::kReady, {2048, 24576, 2}, {&written, 1}, {&traced, 1}, outer);
  writer.ReplayTrace(trace, outer);
  for (int repeat = 0; repeat < 2; ++repeat)
    writer.RecordHazard({.buffer = writer.Find(dram, 1024).value(),
                         .begin = 1024,
                         .end = 1536,
                         .other_facts = outer,
                         .trace = trace});
  writer.ReleaseTrace(trace, outer);
  writer.AddNotice(kMissingKernels, "no kernel hook");
  writer.MarkExit(3);
}

// The nodes of these facts, from the top.
inline std::vector<Node> ChainOf(Reader& reader, FactsId facts) {
  std::vector<Node> chain;
  for (; facts != 0; facts = chain.back().under) chain.push_back(reader.ReadNodes(facts, 1).at(0));
  return chain;
}

inline std::string LabelOf(Reader& reader, const Buffer& buffer) {
  for (const Node& node : ChainOf(reader, buffer.facts)) {
    if (node.kind == NodeKind::kLabel) return node.text;
  }
  return reader.ReadString(buffer.label);
}

// Calls all that a reader has, and returns how many things it gave.
inline size_t ReadEverything(Reader& reader) {
  reader.ReadStamp();
  reader.ReadStatus();
  reader.CountSlots();
  reader.CountFailures();
  Batch batch;
  reader.Drain(batch);
  size_t things = batch.events.size() + reader.ReadChips().size() + reader.ReadPools().size() +
                  reader.ReadLoadedKernels().size() + reader.ReadSiteShares().size() +
                  reader.ReadFailures().size() + reader.ReadNodes(1, 100).size();
  std::vector<Written> written;
  things += reader.ReadTraces(written).size() + reader.ReadHazards().size() + reader.ReadChipSets().size() +
            reader.ReadOps().ops.size();
  reader.FirstOfSite(7);
  for (const Buffer& buffer : reader.Resync().buffers) things += !reader.ReadString(buffer.label).empty();
  for (uint32_t id = 0; id < 8; ++id) {
    things += reader.ReadGroup(id).has_value() + reader.ReadPool(id).has_value() +
              reader.ReadKernel(id).has_value();
  }
  reader.Drain(batch);
  return things;
}

}  // namespace ttmem::ledger
