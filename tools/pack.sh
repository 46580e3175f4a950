#!/usr/bin/env bash
# pack.sh wheel|deb BUILD OUTPUT: packs a finished build into the folder OUTPUT, and compiles nothing.
set -euo pipefail
build=$(realpath "$2")
mkdir -p "$3"
output=$(realpath "$3")

case "$1" in
  wheel)
    uv build --quiet --wheel --out-dir "$output" --config-setting "cmake.define.TTMEM_BUILD=$build" \
      "$(dirname "${BASH_SOURCE[0]}")/.."
    ;;
  deb)
    cpack --config "$build/CPackConfig.cmake" -B "$output" >/dev/null
    rm -r "$output/_CPack_Packages"
    ;;
  *)
    echo "usage: pack.sh wheel|deb BUILD OUTPUT" >&2
    exit 2
    ;;
esac
