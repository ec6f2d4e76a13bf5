"""Runs the named benchmarks and studies, or else the benchmarks and `ecg`, and prints tables."""

import argparse
import importlib
import pkgutil

from . import benchmarks, studies
from .timing import HEADER, Row, Unavailable


def main() -> None:
    benchmark_names, study_names = (
        [module.name for module in pkgutil.iter_modules(package.__path__)]
        for package in (benchmarks, studies)
    )
    known_names = ", ".join(benchmark_names + study_names)
    parser = argparse.ArgumentParser("./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=known_names)
    names = parser.parse_args().names or [*benchmark_names, "ecg"]
    if unknown := set(names).difference(benchmark_names, study_names):
        parser.error(f"unknown benchmark {unknown.pop()!r}: expected one of {known_names}")
    if set(names).intersection(benchmark_names):
        print(HEADER, flush=True)
    for name in sorted(names, key=study_names.__contains__):
        if name in study_names:
            print()
        package = studies if name in study_names else benchmarks
        try:
            for row in importlib.import_module(f"{package.__name__}.{name}").run():
                print(row, flush=True)
        except Unavailable as reason:
            print(Row(f"Skipped `{name}`: {reason}"), flush=True)


if __name__ == "__main__":
    main()
