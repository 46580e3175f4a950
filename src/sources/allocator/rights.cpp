#include "sources/allocator/rights.h"

#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>

#include "base/files.h"
#include "base/numbers.h"
#include "base/switch.h"
#include "base/text.h"
#include "sources/driver/driver_source.h"

namespace ttmem::allocator {
namespace {

bool MayTraceAll() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  return syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets[0].effective & CAP_TO_MASK(CAP_SYS_PTRACE)) != 0;
}

bool MayReadItself() {
  char from = 1, to = 0;
  const iovec theirs{&from, 1}, ours{&to, 1};
  return process_vm_readv(getpid(), &ours, 1, &theirs, 1, 0) == 1;
}

}  // namespace

Rights OwnRights() {
  if (!MayReadItself())
    return {Reach::kNobody,
            "a seccomp filter or the kernel forbids process_vm_readv; allow that call for ttmem"};
  const std::string text = ReadFile(Sysroot() + "/proc/sys/kernel/yama/ptrace_scope", 16).value_or("");
  const int scope = ParseNumber<int>(Trim(text)).value_or(0);
  const std::string yama = fmt::format("Yama forbids it (kernel.yama.ptrace_scope is {})", scope);
  if (scope >= 3) return {Reach::kNobody, yama + "; start jobs with `ttmem run`"};
  if (MayTraceAll()) return {};
  const std::string remedy = geteuid() == 0 ? "give ttmem CAP_SYS_PTRACE (in Docker, --cap-add SYS_PTRACE)"
                                            : "run ttmem as root, or start `ttmem daemon` as root";
  if (scope > 0) return {Reach::kNobody, yama + "; " + remedy};
  return {Reach::kOwnUser, "permission denied; " + remedy};
}

bool IsSwitchedOn() { return !MeansOff(Env("TTMEM_READ_ALLOCATORS").c_str()); }

}  // namespace ttmem::allocator
