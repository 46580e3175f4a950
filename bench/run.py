"""Runs benchmark suites and prints each figure beside its goal. Exits with 1 if a goal is missed."""

import argparse
import importlib
import sys
from pathlib import Path

from figures import Figure


def describe(figure: Figure) -> str:
    spread = f"{min(figure.samples):.4g} to {max(figure.samples):.4g}" if len(figure.samples) > 1 else ""
    bounds = (("at most", figure.at_most), ("at least", figure.at_least))
    goal = ", ".join(f"{word} {bound:g}" for word, bound in bounds if bound is not None)
    verdict = ("MISSED" if figure.missed else "met") if goal else ""
    return f"  {figure.name:<66} {figure.median:>9.4g} {figure.unit:<9} {spread:<20} {goal:<16} {verdict}"


def main() -> int:
    known = sorted(path.stem for path in (Path(__file__).parent / "suites").glob("*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help="scale the work down; the figures then mean little"
    )
    parser.add_argument("suites", nargs="*", metavar="NAME", help=", ".join(known))
    options = parser.parse_args()
    if unknown := set(options.suites) - set(known):
        parser.error(f"no suite is called {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    missed = False
    for name in options.suites or known:
        print(name, flush=True)
        for figure in importlib.import_module(f"suites.{name}").measure(options.quick):
            print(describe(figure).rstrip(), flush=True)
            missed |= figure.missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
