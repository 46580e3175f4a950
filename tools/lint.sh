# shellcheck shell=bash
# The formatters, linters and type checkers. Each function takes files, or none for the whole tree.

# Fills the arrays cpp, units, python, shell and web.
sort_files() {
  local file files=("$@")
  (($#)) || mapfile -t files < <(git ls-files --cached --others --exclude-standard)
  cpp=() units=() python=() shell=() web=()
  for file in "${files[@]}"; do
    [[ -f $file ]] || continue
    case "$file" in
      *.cpp | *.c) cpp+=("$file") units+=("$file") ;;
      *.h) cpp+=("$file") ;;
      *.py) python+=("$file") ;;
      web/* | docs/openapi.yaml) web+=("$file") ;;
      *.sh) shell+=("$file") ;;
      *.*) ;;
      *) if head -n 1 "$file" | grep -qE '^#!.*\b(ba)?sh$'; then shell+=("$file"); fi ;;
    esac
  done
}

format() {
  sort_files "$@"
  if ((${#cpp[@]})); then clang-format -i "${cpp[@]}"; fi
  if ((${#python[@]})); then
    ruff check --quiet --select I --fix "${python[@]}"
    ruff format --quiet "${python[@]}"
  fi
  if ((${#web[@]})); then tools/generate_types.py; fi
}

lint() {
  local file folder
  sort_files "$@"
  if ((${#cpp[@]})); then clang-format --dry-run --Werror "${cpp[@]}"; fi
  if ((${#shell[@]})); then shellcheck --external-sources "${shell[@]}"; fi
  if ((${#python[@]})); then
    ruff check --quiet "${python[@]}"
    ruff format --quiet --check "${python[@]}"
    for folder in src python examples bench tools; do
      local sources=()
      for file in "${python[@]}"; do
        if [[ $file == "$folder"/* ]]; then sources+=("$file"); fi
      done
      if ((${#sources[@]})); then MYPYPATH=tests:bench mypy --no-error-summary --follow-imports silent "${sources[@]}"; fi
    done
  fi
  if ((${#web[@]})); then
    tools/generate_types.py --check
    npm --prefix web run --silent lint
  fi
  if ((${#units[@]})); then
    # The build has checked the compiler's warnings. A newer clang would add some in libstdc++'s own headers.
    printf '%s\0' "${units[@]}" | xargs -0 -n 1 -P "$(nproc)" clang-tidy -p build --quiet --extra-arg=-w
  fi
}
