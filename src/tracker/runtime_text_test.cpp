#include "tracker/runtime_text.h"

#include <gtest/gtest.h>

#include "tracker/symbols.h"

namespace ttmem::tracker {
namespace {

using ledger::FailureClass;

TEST(RuntimeError, OutOfMemoryLosesItsFrameAndGivesTheNeed) {
  const RuntimeError error = ParseRuntimeError(
      "TT_FATAL @ bank_manager.cpp:439: false\ninfo:\nOut of Memory: Not enough space to allocate 1073741824 "
      "B DRAM "
      "buffer across 12 banks, where each bank needs to store 89479168 B, but bank size is 5 "
      "B.\nbacktrace:\n --- x\n");
  EXPECT_EQ(error.cause, FailureClass::kOutOfMemory);
  EXPECT_EQ(error.requested_bytes_per_bank, 89479168U);
  EXPECT_TRUE(error.message.starts_with("Out of Memory") && error.message.ends_with("is 5 B."));
  EXPECT_FALSE(error.kept_address);
}

TEST(RuntimeError, OutOfMemoryAmongDependencies) {
  const RuntimeError error = ParseRuntimeError(
      "Out of Memory: Not enough space after considering dependencies to allocate 4096 B L1 across 2 banks "
      "(2048 B per bank), bank size is 9 B");
  EXPECT_EQ(error.requested_bytes_per_bank, 2048U);
}

TEST(RuntimeError, BelowTheFloorKeepsItsBlock) {
  const RuntimeError error =
      ParseRuntimeError("Out of Memory: Cannot allocate at an address below 500. Allocation at 0");
  EXPECT_EQ(error.limit, 500U);
  EXPECT_EQ(error.kept_address, 0U);
}

TEST(RuntimeError, ProgramAndTraceErrors) {
  const RuntimeError clash = ParseRuntimeError(
      "Statically allocated dataflow buffers in program 3 clash with L1 buffers on core range [0-0 - 7-7]. "
      "L1 buffer "
      "allocated at 114688 and static dataflow buffer region ends at 118112");
  EXPECT_EQ(clash.cause, FailureClass::kL1Clash);
  EXPECT_EQ(clash.program_end - clash.limit, 3424U);

  const RuntimeError large = ParseRuntimeError(
      "Statically allocated circular buffers on core range [0-0] grow to 2000000 B which is beyond max L1 "
      "size of 1499136 B");
  EXPECT_EQ(large.cause, FailureClass::kProgramTooLarge);
  EXPECT_EQ(large.program_end, 2000000U);
  EXPECT_EQ(large.limit, 1499136U);

  const RuntimeError trace = ParseRuntimeError(
      "Creating trace buffers of size 9000B on MeshDevice 1, but only 800B is allocated for trace region.");
  EXPECT_EQ(trace.cause, FailureClass::kTraceRegion);
  EXPECT_EQ(trace.requested_bytes_per_bank, 9000U);
  EXPECT_EQ(trace.limit, 800U);
}

TEST(RuntimeError, OtherTextsAndAbsurdNumbersGiveNoFigures) {
  EXPECT_EQ(ParseRuntimeError("").cause, FailureClass::kOther);
  EXPECT_EQ(ParseRuntimeError("bad shard\nbacktrace:\nOut of Memory").cause, FailureClass::kOther);
  EXPECT_EQ(
      ParseRuntimeError("Out of Memory needs to store 99999999999999999999999 B").requested_bytes_per_bank,
      0U);
}

TEST(OpInSymbol, FindsTheTemplateArgument) {
  EXPECT_EQ(
      OpInSymbol("_ZN4ttnn16device_operation6launchINS_10operations9binary_ng23BinaryNgDeviceOperationEEE"),
      "BinaryNgDeviceOperation");
  EXPECT_EQ(OpInSymbol("_ZN4ttnn4prim521Conv2dDeviceOperationE"), "Conv2dDeviceOperation");
  EXPECT_EQ(OpInSymbol("_ZN4ttnn15DeviceOperation3addE99"), "");
}

TEST(OpInSymbol, KnowsAnOpOfAnyNameByItsPlace) {
  EXPECT_EQ(OpInSymbol("_ZN4ttnn10operations4pool6Pool2D21create_output_tensorsERKNS2_13tensor_args_tE"),
            "Pool2D");
  EXPECT_EQ(
      OpInSymbol(
          "_ZN4ttnn16device_operation6detail21enqueue_mesh_workloadITkNS0_36DeviceOperationWithMeshDevice"
          "AdapterENS0_26MeshDeviceOperationAdapterINS_10operations13data_movement4FoldEEEEEv"),
      "Fold");
  EXPECT_EQ(OpInSymbol("_ZN4ttnn10max_pool2dERKN2tt8tt_metal6TensorE"), "");
}

TEST(KernelName, IsTheFolderBelowKernels) {
  EXPECT_EQ(KernelName("/kernels/cache/77/kernels/cq_prefetch/123/brisc/brisc.elf"), "cq_prefetch");
  EXPECT_EQ(KernelName("/elsewhere/brisc.elf"), "brisc.elf");
}

TEST(Descriptor, GivesEachChipItsBoardAndDevice) {
  const auto chips = ParseDescriptor(
      "arch:\n  0: wormhole_b0\n  1: wormhole_b0\nchips:\n  0:\n    - 7\nchips_with_mmio:\n  - 0: 4\n"
      "boards:\n  -\n    - board_id: 72\n    - board_type: n300\n    - chips:\n        - 0\n        - 1\n"
      "chip_pci_bdfs:\n  0: 0000:41:00.0");
  ASSERT_EQ(chips.size(), 2U);
  EXPECT_EQ(chips.at(0).device, 4U);
  EXPECT_EQ(chips.at(0).pci_address, "0000:41:00.0");
  EXPECT_FALSE(chips.at(0).remote);
  EXPECT_TRUE(chips.at(1).remote);
  EXPECT_EQ(chips.at(1).board, "n300");
  EXPECT_EQ(chips.at(1).arch, "wormhole_b0");
}

TEST(Symbols, AnySpellingFillsARole) {
  const auto without = [](auto... absent) {
    return MissingRole(Feature::kDevices,
                       [=](size_t i) { return ((i != static_cast<size_t>(absent)) && ...); });
  };
  EXPECT_EQ(without(Symbol::kDeviceCreate, Symbol::kSubDevicesCreate), "");
  EXPECT_EQ(without(Symbol::kDeviceCreate, Symbol::kDeviceCreate66), "Device constructor");
}

}  // namespace
}  // namespace ttmem::tracker
