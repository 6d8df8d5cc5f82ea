#!/usr/bin/env python3
"""Runs itmtop on generated firmware, and holds every figure against the virtual board's ledger. See the README."""

import argparse
import os
import shlex
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path
from pprint import pformat

from bench import BUILD, ITMTOP
from run import try_scenario
from scenario import SOURCES, draw
from summary import conclude, describe, problems

SHOWN_PROBLEMS = 4


def seed_list(text: str) -> list[int]:
    ranges = [part.partition("-") for part in text.split(",")]
    return list(dict.fromkeys(seed for low, _, high in ranges for seed in range(int(low), int(high or low) + 1)))


def source_list(text: str) -> list[str]:
    if not set(text.split(",")) <= SOURCES.keys():
        raise argparse.ArgumentTypeError(f"the sources are {', '.join(SOURCES)}")
    return text.split(",")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="ITMTOP names the program, and TOP_BUILDDIR the build."
    )
    parser.add_argument(
        "--seeds",
        type=seed_list,
        default="1-530,601-700,901-940,1001-1060,1101-1140,1201-1248",
        help="such as 7 or 1-50,99 (%(default)s)",
    )
    parser.add_argument("--sources", type=source_list, default=list(SOURCES), help="run only the seeds that have these")
    parser.add_argument(
        "--jobs", type=int, default=len(os.sched_getaffinity(0)), help="runs at a time (one for each core)"
    )
    parser.add_argument("--files", type=Path, default=BUILD / "truth-runs", help="where failed runs leave their files")
    parser.add_argument("--keep", action="store_true", help="keep the files of every run, and list every wrong figure")
    parser.add_argument("--show", action="store_true", help="print the scenarios, and run nothing")
    return parser.parse_args()


def repeat_command(seed: int) -> str:
    settings = [f"TOP_BUILDDIR={BUILD}", f"ITMTOP={ITMTOP}"]
    return shlex.join(["env", *settings, str(Path(__file__).resolve()), "--keep", "--seeds", str(seed)])


def main() -> int:
    options = parse()
    scenarios = [scenario for scenario in map(draw, options.seeds) if scenario.source in options.sources]
    if options.show:
        for scenario in scenarios:
            print(f"seed {scenario.seed}: {describe(scenario)}", pformat(scenario, width=120), sep="\n")
        return 0

    directories = [options.files.resolve() / str(scenario.seed) for scenario in scenarios]
    results = []
    with ProcessPoolExecutor(options.jobs) as pool:
        for result, directory in zip(pool.map(try_scenario, scenarios, directories, repeat(options.keep)), directories):
            results.append(result)
            if result.faults or result.misses or options.keep:
                print(f"seed {result.scenario.seed}: {describe(result.scenario)}")
                print(*problems(result, None if options.keep else SHOWN_PROBLEMS), f"  files: {directory}", sep="\n")
            if result.faults:
                print(f"  again: {repeat_command(result.scenario.seed)}")
            sys.stdout.flush()
    return 0 if conclude(results) else 1


if __name__ == "__main__":
    sys.exit(main())
