#!/usr/bin/env bash
# Tracks real ttnn programs on mock boards. ./dev demo builds ttmem and puts a Python with ttnn on PATH first.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

ttmem=${TTMEM_BUILD:-build}/bin/ttmem
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export TT_LOGGER_LEVEL=off LOGURU_LEVEL=WARNING

say() { printf '\n# %s\n' "$1"; }
show() { printf '$ ttmem %s\n' "$*"; }

say "A transformer on a T3000 that is not there. The runtime and its allocator are real."
job=(run --mock t3000 -- python examples/transformer.py --hold)
show "${job[@]}"
mkfifo "$scratch/in" "$scratch/out"
"$ttmem" "${job[@]}" <"$scratch/in" >"$scratch/out" &
running=$!
exec 3>"$scratch/in" 4<"$scratch/out"
while read -r line <&4; do
  echo "$line"
  if [[ $line == generated* ]]; then break; fi
done

say "While it runs, from another terminal:"
show status
"$ttmem" status

say "When it ends, ttmem run sums it up:"
exec 3>&-
cat <&4
wait "$running"

say "A job that runs out of memory with more than half of it free."
job=(run --mock n150 -o "$scratch/fragmentation.ttmem" -- python examples/fragmentation.py)
show "${job[@]}"
if "$ttmem" "${job[@]}" 2>"$scratch/errors" || ! grep -m 1 '^Out of Memory' "$scratch/errors"; then
  cat "$scratch/errors" >&2
  echo "demo: the job should have run out of memory" >&2
  exit 1
fi

say "That is all the runtime says. ttmem knows which lines are to blame:"
show why "$scratch/fragmentation.ttmem"
"$ttmem" why "$scratch/fragmentation.ttmem"

say "A server that raises no error, but whose every replay of a trace would write over its cache on a card."
job=(run --mock n150 -q -o "$scratch/serving.ttmem" -- python examples/serving.py --late-cache)
show "${job[@]}"
"$ttmem" "${job[@]}"
show why "$scratch/serving.ttmem"
"$ttmem" why "$scratch/serving.ttmem"

say "A model that does not fit. ttmem lets it run on to its end, and so sees all that it needs."
job=(fit --mock n150 --log "$scratch/log" -o "$scratch/model.ttmem" -- python examples/long_context.py)
show "${job[@]}"
"$ttmem" "${job[@]}" || (($? == 3))

say "What to change, with each figure from a replay:"
show advise "$scratch/model.ttmem" -n 3
"$ttmem" advise "$scratch/model.ttmem" -n 3

say "Or, with no change, the largest context that fits:"
job=(fit --mock n150 --log "$scratch/log" --vary CONTEXT=1024..131072:1024 --
  python examples/long_context.py --context '{CONTEXT}')
show "${job[@]}"
"$ttmem" "${job[@]}"
