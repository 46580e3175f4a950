#pragma once

#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

namespace ttmem::tracker {

// An object whose method is on the stack.
struct Owner {
  const void* object = nullptr;
  const void* type = nullptr;
  const char* class_name = nullptr;
};

// Numbers the instances of each class under each parent, in order of appearance. A job may make an object for
// each request, so past these limits the further instances of a class are one, "Request[*]".
class ModuleTree {
 public:
  static constexpr size_t kMostInstances = 1024;    // Of one class under one parent,
  static constexpr size_t kMostDescendants = 4096;  // and of the modules in and under those.
  static constexpr size_t kMostNumbered = 32'768;
  // What lies past these two counts as its parent.
  static constexpr size_t kMostModules = 65'536, kMostDepth = 16;

  // "Llama[0]/Layer[3]". It lasts until the next call.
  const std::string& PathOf(std::span<const Owner> outermost_first);
  size_t size() const { return modules_.size(); }

 private:
  struct Family {
    size_t instances = 0, descendants = 0;
    size_t rest = 0;  // The module of those with no number, once there is one.
  };
  struct Module {
    std::string path;
    size_t parent = 0;
    Family* family = nullptr;
  };

  size_t ChildOf(size_t parent, const Owner& owner);
  size_t Add(size_t parent, Family& family, const std::string& name);

  std::vector<Module> modules_{1};
  std::map<std::pair<size_t, std::string>, Family> families_;
  std::map<std::tuple<size_t, const void*, const void*>, size_t> children_;
};

}  // namespace ttmem::tracker
