#!/usr/bin/env python3
"""Compares what list-frames printed with llvm-symbolizer, and prints the first differences.

usage: compare_frames.py LISTING ELF [SHIFT]
SHIFT is how much higher the same code lies in ELF than in the listing.
"""
import json
import posixpath
import re
import subprocess
import sys

Frame = tuple[str, str, int]


def chain(frames: list[Frame]) -> list[Frame]:
    """Less what the two spell differently: parameters, separators, and the outermost name, which is a symbol's."""
    if not frames or frames[0][2] == 0:
        return []
    names = [re.sub(r"\(.*|::h[0-9a-f]{16}$", "", name) for name, _, _ in frames[:-1]] + [""]
    return [(name, posixpath.normpath(file.replace("\\", "/")), line) for name, (_, file, line) in zip(names, frames)]


def main() -> None:
    shift = int(sys.argv[3], 0) if len(sys.argv) > 3 else 0
    with open(sys.argv[1], errors="replace") as listing:
        rows = [line.rstrip("\n").split("\t") for line in listing]
    addresses = "".join(f"{int(row[0], 16) + shift:#x}\n" for row in rows)
    answers = subprocess.run(["llvm-symbolizer", "--output-style=JSON", f"--obj={sys.argv[2]}"], input=addresses,
                             stdout=subprocess.PIPE, errors="replace", check=True).stdout.splitlines()
    differences, with_lines, inlined = [], 0, 0
    for row, answer in zip(rows, answers):
        got = chain(list(zip(row[2::3], row[3::3], map(int, row[4::3]))))
        want = chain([(frame["FunctionName"], frame["FileName"], frame["Line"]) for frame in json.loads(answer)["Symbol"]])
        with_lines += bool(got)
        inlined += len(got) > 1
        if got != want:
            differences.append(f"{row[0]} in {row[1]}\n  got:  {got}\n  want: {want}")
    print(f"{len(rows)} addresses, {with_lines} with lines, {inlined} inlined, {len(differences)} differ", *differences[:3], sep="\n")
    sys.exit(bool(differences) or not with_lines or len(answers) != len(rows))


if __name__ == "__main__":
    main()
