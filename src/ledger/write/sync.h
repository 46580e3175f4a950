// Locks, and access to words that other threads or processes read.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <mutex>
#include <type_traits>

namespace ttmem::ledger {

template <typename T>
T Load(const T& word) {
  return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
}

// Whoever sees this store sees all earlier ones. In a reader, the matching acquire follows each pread.
template <typename T>
void Publish(T& word, std::type_identity_t<T> value) {
  __atomic_store_n(&word, value, __ATOMIC_RELEASE);
}

// The same, and whoever sees a later store sees this one: it warns of what is about to be overwritten.
template <typename T>
void Announce(T& word, std::type_identity_t<T> value) {
  Publish(word, value);
  std::atomic_thread_fence(std::memory_order_release);
}

inline uint64_t Add(uint64_t& word, uint64_t amount) {
  return __atomic_add_fetch(&word, amount, __ATOMIC_SEQ_CST);
}
inline void Subtract(uint64_t& word, uint64_t amount) { __atomic_sub_fetch(&word, amount, __ATOMIC_SEQ_CST); }

// Whether `value` was higher than the word, which now is at least that.
inline bool Raise(uint64_t& word, uint64_t value) {
  for (uint64_t seen = Load(word); seen < value;) {
    if (__atomic_compare_exchange_n(&word, &seen, value, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
      return true;
  }
  return false;
}

// Spins briefly, then sleeps. Spinning alone collapses when threads outnumber cores, and sleeping at once
// costs far more than the event that it waits for. All zeros is unlocked.
class Lock {
 public:
  void lock() {
    if (!TryLock()) Contend();
  }
  void unlock() {
    if (state_.exchange(kFree, std::memory_order_release) == kHasSleepers) Futex(FUTEX_WAKE_PRIVATE, 1);
  }

 private:
  enum : uint32_t { kFree, kHeld, kHasSleepers };
  static constexpr int kSpins = 64;

  bool TryLock() {
    uint32_t expected = kFree;
    return state_.compare_exchange_strong(expected, kHeld, std::memory_order_acquire);
  }

  [[gnu::cold, gnu::noinline]] void Contend() {
    for (int spin = 0; spin < kSpins; ++spin) {
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
      if (state_.load(std::memory_order_relaxed) == kFree && TryLock()) return;
    }
    while (state_.exchange(kHasSleepers, std::memory_order_acquire) != kFree)
      Futex(FUTEX_WAIT_PRIVATE, kHasSleepers);
  }

  [[gnu::cold, gnu::noinline]] void Futex(int operation, uint32_t value) {
    const int saved = errno;
    syscall(SYS_futex, &state_, operation, value, nullptr, nullptr, 0);
    errno = saved;
  }

  std::atomic<uint32_t> state_ = kFree;
};

using Hold = std::lock_guard<Lock>;

}  // namespace ttmem::ledger
