// The C++ face of ttmem/client.h, which has the rules. It needs C++17, and no C++ type crosses into the
// library.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ttmem/client.h"

namespace ttmem {

// Each call returns whether it was recorded. A caller that only reports may ignore that.
class AllocationClient {
 public:
  AllocationClient() = delete;

  static bool is_enabled() noexcept { return ttmem_is_enabled() != 0; }

  static bool identify_device(int device, uint64_t unique_id) noexcept {
    return ttmem_identify_device(device, unique_id) == TTMEM_OK;
  }

  // `type` is TTMEM_DRAM or the like, or a tt::tt_metal::BufferType.
  template <typename Type>
  static bool report_allocation(int device, uint64_t size, Type type, uint64_t id) noexcept {
    return ttmem_report_allocation(device, size, static_cast<int>(type), id) == TTMEM_OK;
  }
  static bool report_deallocation(int device, uint64_t id) noexcept {
    return ttmem_report_deallocation(device, id) == TTMEM_OK;
  }

  static bool report_cb_allocation(int device, uint64_t size, uint64_t id) noexcept {
    return ttmem_report_cb_allocation(device, size, id) == TTMEM_OK;
  }
  static bool report_cb_deallocation(int device, uint64_t id) noexcept {
    return ttmem_report_cb_deallocation(device, id) == TTMEM_OK;
  }

  static bool report_kernel_load(int device, uint64_t size, int type, uint64_t id) noexcept {
    return ttmem_report_kernel_load(device, size, type, id) == TTMEM_OK;
  }
  static bool report_kernel_unload(int device, uint64_t id) noexcept {
    return ttmem_report_kernel_unload(device, id) == TTMEM_OK;
  }

  static bool set_label(int device, uint64_t id, const std::string& label) noexcept {
    return ttmem_set_label(device, id, label.c_str()) == TTMEM_OK;
  }
  // Nothing if no such buffer is live.
  static std::optional<std::string> get_label(int device, uint64_t id) {
    const char* label = nullptr;
    if (ttmem_get_label(device, id, &label) != TTMEM_OK) return std::nullopt;
    return label;
  }
};

}  // namespace ttmem
