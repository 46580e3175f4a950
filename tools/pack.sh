#!/usr/bin/env bash
# pack.sh wheel|deb BUILD OUTPUT: packs a finished build into the folder OUTPUT, and compiles nothing.
set -euo pipefail
build=$(realpath "$2")
mkdir -p "$3"
output=$(realpath "$3")

case "$1" in
  wheel)
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    uv build --quiet --wheel --out-dir "$scratch" --config-setting "cmake.define.TTMEM_BUILD=$build" \
      "$(dirname "${BASH_SOURCE[0]}")/.."
    # The tag names the oldest glibc that has every symbol which the programs and their libraries need.
    tag=$(uv tool run --quiet auditwheel==6.8.2 show --json "$scratch"/*.whl |
      python3 -c 'import json, sys; print(json.load(sys.stdin)["overall_tag"])')
    if [[ $tag != manylinux* ]]; then echo "pack.sh: no manylinux tag fits this build, so PyPI would refuse it" >&2; fi
    name=$(uv tool run --quiet 'wheel>=0.40,<1' tags --platform-tag "$tag" "$scratch"/*.whl)
    mv "$scratch/$name" "$output"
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
