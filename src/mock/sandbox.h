// Runs the real tt-metal runtime with no hardware.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace ttmem::mock {

std::vector<std::string> BoardNames();

// All that one job needs to run on a mock board, in a temporary folder that lasts as long as this object.
// The user's installation and kernel cache are never written to.
class Sandbox {
 public:
  using Environment = std::vector<std::pair<std::string, std::string>>;

  // `board_or_file` is one of BoardNames() or a cluster descriptor. `command` is the job, which tells whose
  // ttnn to use. Throws UsageError for an unknown board, and Error for a bad file, a missing command or no
  // ttnn.
  Sandbox(const std::string& board_or_file, const std::vector<std::string>& command);
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  // The variables to set for the job, over those of this process. An LD_PRELOAD among them is whole: it
  // includes this process's value.
  const Environment& environment() const { return environment_; }
  // For any files that are to go with it.
  const std::string& folder() const { return folder_; }
  // What will not work on this release, if anything.
  const std::string& notice() const { return notice_; }

 private:
  void Prepare(const std::string& descriptor, const std::string& runtime_root);
  void Remove() noexcept;

  std::string folder_, notice_;
  Environment environment_;
};

}  // namespace ttmem::mock
