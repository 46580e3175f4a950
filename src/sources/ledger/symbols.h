#pragma once

#include <map>
#include <memory>

#include "base/fd.h"
#include "model/site.h"

struct Dwfl;
struct Dwfl_Module;

namespace ttmem {

// Names the addresses of one executable or shared library.
class Symbols {
 public:
  // A file that is missing, is no ELF, or has been rebuilt since (its build id differs) names nothing.
  Symbols(Fd file, std::string path, const std::string& build_id);

  // The frames of a return address, less the load bias: inlined ones first, and always at least one.
  const std::vector<Frame>& Resolve(uint64_t return_address);

 private:
  struct Function {
    uint64_t start, size;
    const char* name;
  };
  struct Close {
    void operator()(Dwfl* session) const;
  };

  std::string FunctionAt(uint64_t address) const;
  std::vector<Frame> FramesAt(uint64_t address) const;

  std::string path_;
  std::unique_ptr<Dwfl, Close> session_;
  Dwfl_Module* module_ = nullptr;
  std::vector<Function> functions_;  // By start: libdw's own search is linear, and tt-metal's table is large.
  std::map<uint64_t, std::vector<Frame>> resolved_;
};

}  // namespace ttmem
