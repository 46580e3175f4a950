// A C++ job on the stand-in runtime. It runs its arguments as commands, then the lines of its input, and
// answers each with a line of JSON. Kinds and sizes are those of standin.h.
//
//   open HEX_ID...   alloc KIND BYTES_PER_BANK   kernel CHIP NAME BYTES   sub-device BYTES_PER_BANK
//   close            free KIND ADDRESS           clear KIND
//   threads ROUNDS   on-core BYTES               cancelled COMMAND...
//   reopen-chip      persistent BYTES            alloc-at KIND ADDRESS BYTES_PER_BANK
//   reserve KIND ADDRESS BYTES_PER_BANK
#include <pthread.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <vector>

#include "standin.h"

namespace {

template <typename T>
T Next(std::istream& words) {
  T value{};
  if (!(words >> value)) throw std::invalid_argument("an argument is missing");
  return value;
}

// In each round, each of DRAM, L1 and TRACE keeps 32 bytes and is refused once, and a kernel is loaded.
void RunThreads(int rounds) {
  std::vector<std::jthread> threads;
  for (const int kind : {0, 1, 4}) {
    threads.emplace_back([=] {
      for (int round = 0; round < rounds; ++round) {
        standin_allocate(kind, 32);
        standin_free(kind, standin_allocate(kind, 64));
        try {
          standin_allocate(kind, uint64_t{1} << 40);
        } catch (const std::runtime_error&) {
          continue;
        }
        std::abort();
      }
    });
  }
  for (int round = 0; round < rounds; ++round) standin_kernel(-1, "reader", 64);
}

uint64_t Execute(const char* line) {
  std::istringstream words(line);
  const auto command = Next<std::string>(words);
  if (command == "open") {
    std::vector<uint64_t> ids;
    for (uint64_t id = 0; words >> std::hex >> id;) ids.push_back(id);
    standin_open(ids.data(), static_cast<int>(ids.size()));
  } else if (command == "close") {
    standin_close();
  } else if (command == "alloc") {
    const int kind = Next<int>(words);
    const auto bytes = Next<uint64_t>(words);
    return standin_allocate(kind, bytes);  // the native site
  } else if (command == "alloc-at" || command == "reserve") {
    const int kind = Next<int>(words);
    const auto address = Next<uint64_t>(words), bytes = Next<uint64_t>(words);
    if (command == "alloc-at") return standin_allocate_at(kind, address, bytes);
    standin_reserve(kind, address, bytes);
  } else if (command == "persistent") {
    return standin_allocate_persistent(Next<uint64_t>(words));
  } else if (command == "reopen-chip") {
    standin_reopen_chip();
  } else if (command == "free") {
    const int kind = Next<int>(words);
    standin_free(kind, Next<uint64_t>(words));
  } else if (command == "clear") {
    standin_clear(Next<int>(words));
  } else if (command == "kernel") {
    const int chip = Next<int>(words);
    const auto name = Next<std::string>(words);
    standin_kernel(chip, name.c_str(), Next<uint32_t>(words));
  } else if (command == "sub-device") {
    standin_sub_device(Next<uint64_t>(words));
  } else if (command == "on-core") {
    return standin_allocate_on_core(Next<uint64_t>(words));
  } else if (command == "threads") {
    RunThreads(Next<int>(words));
  } else if (command == "cancelled") {  // The runtime has no cancellation point, so the command must finish.
    uint64_t result = ~uint64_t{0};
    std::thread([&] {
      pthread_cancel(pthread_self());
      result = Execute(line + sizeof "cancelled");
    }).join();
    return result;
  } else {
    throw std::invalid_argument("no such command");
  }
  return 0;
}

void Answer(const char* line) {
  try {
    std::printf("{\"pid\": %d, \"address\": %" PRIu64 "}\n", getpid(), Execute(line));
  } catch (const std::exception& error) {
    std::printf("{\"pid\": %d, \"error\": \"%s\"}\n", getpid(), error.what());
  }
  std::fflush(stdout);
}

}  // namespace

int main(int count, char** arguments) {
  for (int i = 1; i < count; ++i) Answer(arguments[i]);
  for (char line[1024]; std::fgets(line, sizeof line, stdin);) Answer(line);
}
