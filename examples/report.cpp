// A runtime that reports buffers, circular buffers and a kernel through the C++ interface.
//
//   ttmem run -- build/bin/example_report_cpp
#include <ttmem/allocation_client.h>

#include <cstdio>

namespace {

using ttmem::AllocationClient;

constexpr int kDevice = 0;
constexpr uint64_t kKiB = 1024;

// Is reported for as long as it lives.
class Buffer {
 public:
  Buffer(uint64_t address, uint64_t size, int type, const std::string& label) : address_(address) {
    AllocationClient::report_allocation(kDevice, size, type, address);
    AllocationClient::set_label(kDevice, address, label);
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { AllocationClient::report_deallocation(kDevice, address_); }

  std::string label() const { return AllocationClient::get_label(kDevice, address_).value_or("untracked"); }

 private:
  uint64_t address_;
};

}  // namespace

int main() {
  const Buffer weights(0x100000, 4096 * kKiB, TTMEM_DRAM, "weights");
  const Buffer scratch(0x20000, 256 * kKiB, TTMEM_L1, "scratch");

  constexpr uint64_t kProgram = 1;
  AllocationClient::report_kernel_load(kDevice, 12 * kKiB, TTMEM_KERNEL_APPLICATION, kProgram);
  AllocationClient::report_cb_allocation(kDevice, 64 * kKiB, kProgram);
  std::printf("running on %s and %s\n", weights.label().c_str(), scratch.label().c_str());
  AllocationClient::report_cb_deallocation(kDevice, kProgram);
  AllocationClient::report_kernel_unload(kDevice, kProgram);
}
