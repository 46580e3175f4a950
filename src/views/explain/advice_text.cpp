// What to change, in the words of ttnn's Python.
#include <fmt/core.h>

#include "analysis/settings.h"
#include "base/text.h"
#include "base/units.h"
#include "views/explain/text.h"
#include "views/words.h"

namespace ttmem {
namespace {

std::string RegionAdvice(const Explanation& e, const Advice& advice, const Grouping& grouping) {
  const std::string setting = fmt::format("{}={}", SettingName(advice.region->kind), advice.size);
  if (e.verdict == Verdict::kTraceOverlap) {
    const std::string highest =
        advice.site != nullptr ? ", where " + SiteName(*advice.site, grouping) + " reached highest" : "";
    return fmt::format(
        "With no trace region, a trace goes into the DRAM that its capture left untouched, and there was too "
        "little. Use less DRAM during the capture{}. {} sets the trace's room aside.",
        highest, setting);
  }
  return fmt::format("Open the device with {} to get past this point; the rest of the job may need more.{}",
                     setting, e.traces.size() > 1 ? " Or release an earlier trace first." : "");
}

std::string PaddingAdvice(const Explanation& e, const Advice& advice, std::string_view measure,
                          const Grouping& grouping) {
  if (advice.tensor == nullptr) {
    return fmt::format(
        "The buffers at {} take {} per bank beyond what they requested ({}), since each takes whole pages in "
        "every bank. Fewer and larger tensors waste less.",
        SiteName(*advice.site, grouping), FormatBytes(advice.bytes_per_bank), measure);
  }
  const Tensor& tensor = *advice.tensor;
  const Padding padding = PaddingOf(tensor, e.pool->alignment);
  const Bytes data = DataBytes(tensor).value_or(0);
  std::string whose = "The refused " + TensorText(tensor);
  if (advice.site != nullptr) {
    whose = fmt::format("{} {} at {}", advice.count > 1 ? fmt::format("Each of the {}", advice.count) : "The",
                        TensorText(tensor), SiteName(*advice.site, grouping));
  }
  std::string cause;
  if (padding.row_bytes != 0) {
    cause = fmt::format(
        "dimension -1 makes rows of {}, and each is rounded up to a multiple of {}. Reshape it to longer "
        "rows.",
        FormatBytes(padding.row_bytes), FormatBytes(e.pool->alignment));
  } else {
    std::vector<std::string> axes;
    for (const size_t axis : padding.axes) {
      const size_t from_end = tensor.shape.size() - axis;
      axes.push_back(fmt::format("dimension -{} from {} to {}", from_end, tensor.shape[axis],
                                 tensor.padded_shape[tensor.padded_shape.size() - from_end]));
    }
    if (axes.empty()) axes.push_back("it to " + ShapeText(tensor.padded_shape));
    cause = "tiles round " + Join(axes, " and ") +
            ". Reshape it so that its last two dimensions fill their tiles.";
  }
  return fmt::format("{} is {} of data and {} of {} padding ({}): {}", whose, FormatBytes(data),
                     FormatBytes(padding.bytes), padding.row_bytes != 0 ? "row" : "tile", measure, cause);
}

}  // namespace

std::string CacheCures(Kind kind) {
  const std::string clear =
      "device.clear_program_cache() frees them, but only call it while no trace is live.";
  if (kind == Kind::kL1Small)
    return clear + " Convolutions and pools keep their tables in DRAM with config_tensors_in_dram=True.";
  if (kind == Kind::kL1)
    return clear +
           " Collectives keep their semaphores in L1_SMALL if the device is opened with an l1_small_size.";
  return clear + " Each new shape adds a program, so padding inputs to a few shapes stops the growth.";
}

std::string AdviceText(const Explanation& e, const Advice& advice, const Grouping& grouping) {
  const std::string amount = FormatBytes(advice.bytes_per_bank);
  const char* measure = advice.enough ? "enough to cover the shortfall" : "less than the shortfall";
  switch (advice.type) {
    case Advice::Type::kPadding:
      return PaddingAdvice(e, advice, measure, grouping);
    case Advice::Type::kProgramCache:
      return fmt::format(
          "The program cache holds {} per bank in buffers that are not the job's tensors, most of it for {}. "
          "Without them the request {}. {}",
          amount, FrameName(ShownFrame(*advice.site, grouping)),
          advice.enough ? "would fit" : "may still not fit", CacheCures(e.failure->kind));
    case Advice::Type::kRegion:
      return RegionAdvice(e, advice, grouping);
    case Advice::Type::kWorkerL1:
      return fmt::format(
          "That buffer gets the L1 that worker_l1_size leaves. Open the device with a worker_l1_size that is "
          "at least {} bytes smaller.",
          advice.bytes_per_bank);
    case Advice::Type::kGarbage:
      return fmt::format(
          "{} of these buffers, most from {}, seem to have been garbage already: {} per bank ({}). {}",
          advice.count, SiteName(*advice.site, grouping), amount, measure, kGarbageText);
    case Advice::Type::kFewCores:
      return fmt::format(
          "The {} is sharded over {} of {} cores, but takes its addresses on all. Over all of them, it would "
          "take up to {} less on each ({}).",
          advice.site != nullptr ? TensorText(*advice.tensor) + " at " + SiteName(*advice.site, grouping)
                                 : "refused " + TensorText(*advice.tensor),
          advice.tensor->cores, e.pool->banks, amount, measure);
    case Advice::Type::kIdleRegion:
      break;
  }
  const Pool& region = *advice.region;
  return fmt::format("{} reserves {} per bank, and its peak was {}. A smaller {} gives back up to {} ({}).",
                     Title(region.kind), FormatBytes(region.capacity_bytes_per_bank),
                     FormatBytes(region.peak_bytes / region.banks), SettingName(region.kind), amount,
                     measure);
}

std::string AdviceText(const FoldedHazard& hazard) {
  if (hazard.first->type == HazardType::kMeshOverlap)
    return "Each mesh has its own allocator, which knows nothing of the other's. Keep a chip's buffers on "
           "one of the two: free these first, or allocate on submeshes alone.";
  if (hazard.site().role == Role::kProgramCache)
    return "The op first ran after the capture, so its program was stored where replays write. Run it once "
           "before the capture, with the same shapes.";
  return "Allocate it before the capture, or free it before the replay. If its contents need not survive a "
         "replay, allocate it in ttnn's corruptible_allocation_scope.";
}

}  // namespace ttmem
