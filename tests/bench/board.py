"""Runs itmtop on tests/fixtures/storm.c, on the virtual board. Its time is the board's, so the host's load does not count."""
import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parents[2]
COMPILER = os.environ.get("ARM_CC") or "arm-none-eabi-gcc"


@dataclass(frozen=True)
class Observation:
    report: dict[str, Any]
    before: dict[str, Any]  # the ledger until itmtop started
    during: dict[str, Any]  # and for the last third of its run
    whole: dict[str, Any]


def build_storm(folder: Path, core: str, flags: list[str], source: str = "storm.c") -> Path:
    elf = folder / "storm.elf"
    subprocess.run([COMPILER, f"-mcpu={core}", "-mthumb", "-O2", "-g", "-ffreestanding", "-nostdlib", f"-I{TOP}", *flags,
                    "-T", TOP / "firmware/demo/demo.ld", "-o", elf, TOP / "tests/fixtures" / source], check=True)
    return elf


def symbol_sizes(elf: Path) -> dict[str, int]:
    listing = subprocess.check_output([COMPILER.removesuffix("gcc") + "nm", "-S", elf], text=True)
    return {row[3]: int(row[1], 16) for row in map(str.split, listing.splitlines()) if len(row) == 4}


def observe(itmtop: Path, elf: Path, probe: str, chip: str, options: list[str], seconds: float) -> Observation:
    report = shlex.join([str(itmtop), "report", "--json", str(elf), f"--duration={seconds * 1000:.0f}ms", *options])
    script = f"""boardctl ledger
        {report} >report.json 2>stderr &
        sleep {seconds * 2 / 3}; boardctl mark-soon >/dev/null; sleep {seconds / 3}; boardctl ledger 1
        wait $! || {{ cat stderr >&2; exit 1; }}
        boardctl ledger"""
    answers = subprocess.check_output(
        [TOP / "tests/board/with-probe", probe, f"--chip={chip}", f"--firmware={elf}", "--do=run 100", "--do=timing on",
         "--", "sh", "-ec", script], cwd=elf.parent, env={**os.environ, "TOP_BUILDDIR": str(itmtop.parent)}, text=True)
    return Observation(json.loads((elf.parent / "report.json").read_text()), *map(json.loads, answers.splitlines()))
