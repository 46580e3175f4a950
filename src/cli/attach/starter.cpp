#include "cli/attach/starter.h"

#include <array>
#include <cstddef>
#include <cstring>

#include "base/error.h"
#include "tracker/mailbox.h"

#ifdef __x86_64__

static_assert(sizeof(ttmem::tracker::mailbox::Request) == 2048 &&
                  offsetof(ttmem::tracker::mailbox::Request, fallback) == 1024,
              "the code below spells these out");

// It is data here, and runs only in the job.
asm(R"(
  .pushsection .rodata
  .balign 8
  .globl ttmem_starter, ttmem_starter_blanks, ttmem_starter_end
  .hidden ttmem_starter, ttmem_starter_blanks, ttmem_starter_end

# The kernel restarts an interrupted system call by going back two bytes, so there are two ways in, and two out.
ttmem_starter:
  .byte 0xeb, .Lrestart - . - 1
  lea -128(%rsp), %rsp                # Past the red zone.
  call .Lstart_thread
  lea 128(%rsp), %rsp
  notrack jmp *.Lcame_from(%rip)
.Lrestart:
  lea -128(%rsp), %rsp
  call .Lstart_thread
  mov .Lcame_from(%rip), %rcx         # The system call overwrites rcx anyway.
  lea -2(%rcx), %rcx
  lea 128(%rsp), %rsp
  notrack jmp *%rcx

.Lstart_thread:
  pushfq
  .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbx, r12, rbp
  push %\register
  .endr
  mov %rsp, %rbp
  cld
  sub $3072, %rsp                     # 2688 bytes for xsave, and three words below rbp.
  and $-64, %rsp
  lea 512(%rsp), %rdi                 # xrstor wants zeros in the header.
  mov $64, %ecx
  xor %eax, %eax
  rep stosb
  mov $0x800e7, %eax                  # x87, SSE, AVX, AVX-512 and APX.
  xor %edx, %edx
  xsave64 (%rsp)
  movabs $~(1 << 32), %rax            # The new thread inherits this mask, and so takes none of the job's
  mov %rax, -8(%rbp)                  # signals, but for the one by which glibc changes its user.
  lea -8(%rbp), %rsi
  call .Lswap_mask
  call *.Lerrno_location(%rip)
  mov %rax, %rbx
  mov (%rbx), %r12d
  lea -24(%rbp), %rdi
  xor %esi, %esi
  lea .Lthread(%rip), %rdx
  call *.Lpthread_create(%rip)
  mov %r12d, (%rbx)
  lea -16(%rbp), %rsi
  call .Lswap_mask
  mov $0x800e7, %eax
  xor %edx, %edx
  xrstor64 (%rsp)
  mov %rbp, %rsp
  .irp register, rbp, r12, rbx, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
  pop %\register
  .endr
  popfq
  ret

.Lswap_mask:                          # rt_sigprocmask(SIG_SETMASK, rsi, rbp - 16)
  mov $2, %edi
  lea -16(%rbp), %rdx
  mov $8, %r10d
  mov $14, %eax
  syscall
  ret

.Lthread:
  push %rbx
  push %rbp
  push %r12
  sub $2048, %rsp                     # The request.
  call *.Lpthread_self(%rip)
  mov %rax, %rdi
  call *.Lpthread_detach(%rip)
  lea .Lcopy_name(%rip), %rdi
  call .Lmake_file
  mov %eax, %ebp
  lea .Lmailbox_name(%rip), %rdi
  call .Lmake_file
  mov %eax, %ebx
  mov $2000, %r12d                    # Looks 5 ms apart, so that it ends if the command has been killed.
.Llook:
  mov %ebx, %edi                      # read(mailbox, request)
  mov %rsp, %rsi
  mov $2048, %edx
  xor %eax, %eax
  syscall
  cmp %rdx, %rax
  je .Lload
  xor %edi, %edi                      # poll(nothing, 5)
  xor %esi, %esi
  mov $5, %edx
  mov $7, %eax
  syscall
  dec %r12d
  jnz .Llook
  jmp .Lleave
.Lload:
  mov %rsp, %rdi
  call .Lopen
  jnz .Lloaded
  lea 1024(%rsp), %rdi
  call .Lopen
  jz .Lfailed
.Lloaded:
  mov %rax, %rdi
  lea .Lserve_name(%rip), %rsi
  call *.Ldlsym(%rip)
  test %rax, %rax
  jz .Lfailed
  mov %ebx, %edi
  call *%rax
  jmp .Lleave
.Lfailed:
  call *.Ldlerror(%rip)
  mov %ebx, %edi
  lea .Lformat(%rip), %rsi
  mov %rax, %rdx
  xor %ecx, %ecx
  xor %eax, %eax
  call *.Ldprintf(%rip)
.Lleave:
  .irp file, ebx, ebp                 # close(file)
  mov %\file, %edi
  mov $3, %eax
  syscall
  .endr
  add $2048, %rsp
  pop %r12
  pop %rbp
  pop %rbx
  ret

.Lmake_file:                          # memfd_create(rdi, MFD_CLOEXEC)
  mov $1, %esi
  mov $319, %eax
  syscall
  ret

.Lopen:                               # dlopen(rdi, RTLD_NOW)
  push %rax
  mov $2, %esi
  call *.Ldlopen(%rip)
  pop %rdx
  test %rax, %rax
  ret

.Lserve_name: .asciz "ttmem_attach_serve"
.Lformat: .asciz "%s%c"
  .balign 8
ttmem_starter_blanks:
.Lcame_from: .quad 0
  .irp function, errno_location, pthread_create, pthread_self, pthread_detach, dlopen, dlsym, dlerror, dprintf
.L\function: .quad 0
  .endr
.Lmailbox_name: .zero 40
.Lcopy_name: .zero 40
ttmem_starter_end:
  .popsection
)");

extern "C" const char ttmem_starter[], ttmem_starter_blanks[], ttmem_starter_end[];

namespace ttmem::attach {
namespace {

constexpr std::array kFunctions = {"__errno_location", "pthread_create", "pthread_self", "pthread_detach",
                                   "dlopen",           "dlsym",          "dlerror",      "dprintf"};

// The end of the code above.
struct Blanks {
  uint64_t came_from;
  std::array<uint64_t, kFunctions.size()> functions;
  std::array<char, 40> mailbox_name, copy_name;
};

size_t OffsetOf(const char* label) {
  return reinterpret_cast<uintptr_t>(label) - reinterpret_cast<uintptr_t>(ttmem_starter);
}

}  // namespace

Starter MakeStarter(const RunningJob& job, const std::string& id) {
  Blanks blanks{};
  for (size_t i = 0; i < kFunctions.size(); ++i) blanks.functions[i] = job.LibcFunction(kFunctions[i]);
  (kMailboxName + id).copy(blanks.mailbox_name.data(), blanks.mailbox_name.size() - 1);
  (kCopyName + id).copy(blanks.copy_name.data(), blanks.copy_name.size() - 1);

  const size_t code_size = OffsetOf(ttmem_starter_blanks);
  Starter starter{std::vector<uint64_t>(OffsetOf(ttmem_starter_end) / sizeof(uint64_t)), 2, code_size};
  std::memcpy(starter.words.data(), ttmem_starter, code_size);
  std::memcpy(&starter.words[code_size / sizeof(uint64_t)], &blanks, sizeof blanks);
  return starter;
}

}  // namespace ttmem::attach

#else

ttmem::attach::Starter ttmem::attach::MakeStarter(const RunningJob&, const std::string&) {
  throw Error("attaching works on x86-64 only; a Python job can call ttmem.enable() at any time");
}

#endif
