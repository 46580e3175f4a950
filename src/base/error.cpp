#include "base/error.h"

#include <cerrno>
#include <system_error>

namespace ttmem {

Error SystemError(std::string_view what) {
  const int code = errno;
  return Error(std::string(what) + ": " + std::generic_category().message(code));
}

}  // namespace ttmem
