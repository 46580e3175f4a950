// Whose code a Python file is, by its path. Header-only, so that the tracker can use it too.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace ttmem {

inline bool HasAny(std::string_view path, std::initializer_list<std::string_view> marks) {
  return std::ranges::any_of(marks, [&](std::string_view mark) { return path.find(mark) != path.npos; });
}

// It is ttnn's or the interpreter's, and so never a site.
inline bool InRuntimePackage(std::string_view path) {
  return HasAny(path, {"-packages/ttnn/", "/ttnn/ttnn/", "<frozen ", "/usr/include/"});
}

// It is what runs a job rather than a part of it, so its objects are no modules.
inline bool InHarness(std::string_view path) {
  const bool standard = HasAny(path, {"/lib/python3", "/lib64/python3"}) && !HasAny(path, {"-packages/"});
  return standard || InRuntimePackage(path) ||
         HasAny(path,
                {"/_pytest/", "/pluggy/", "/xdist/", "/execnet/", "<remote exec>", "/IPython/", "/ipykernel/",
                 "/traitlets/", "/tornado/", "/anyio/", "/click/", "/uvicorn/", "/starlette/", "/fastapi/"});
}

}  // namespace ttmem
