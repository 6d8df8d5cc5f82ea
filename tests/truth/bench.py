"""What the runs of all sources share: the programs, a run's files, and what it hands to the judge."""

import json
import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from chips import CHIPS, trace_setup
from firmware import Image
from history import History
from scenario import Kernel, Scenario
from stretch import Stretch

TOP = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TOP_BUILDDIR", TOP)).resolve()
CAPTURE = Path(os.environ.get("BOARD_BUILDDIR", BUILD)).resolve() / "tests/truth/capture"
ITMTOP = Path(os.environ.get("ITMTOP", BUILD / "itmtop")).resolve()
PATIENCE_SECONDS = 30
# A board or a replay that is later than this makes the host's clock a false witness.
MOST_BEHIND_SECONDS = 0.02
# What arrived this long before SIGINT must be in the report.
STOP_SECONDS = 0.1


class FellBehind(Exception):
    """The host was too busy for the run to mean anything."""


class NoReport(Exception):
    """itmtop failed or hung."""


@dataclass(frozen=True)
class KernelFacts:
    kernel: Kernel
    blocks: list[int]  # of each task, in the order of their creation
    stacks_used: list[int]  # likewise, in bytes, at the end
    earlier_reports: list[dict[str, Any]]  # from the recording
    is_slow: bool  # the probe leaves little time for reading the kernel


@dataclass(frozen=True)
class Outcome:
    report: dict[str, Any]
    history: History
    stretch: Stretch
    roomy: bool  # the chip dropped and delayed nothing, and neither did the probe
    dropped: int | None  # packets, by the chip; None if the probe lost some too, or turns left some out
    logged_faults: tuple[dict[str, int], ...] = ()  # the board's entries
    kernel: KernelFacts | None = None


def setup_commands(scenario: Scenario, image: Image) -> list[str]:
    writes = trace_setup(
        CHIPS[scenario.chip],
        scenario.divisor,
        scenario.prescaler,
        scenario.sample_period,
        image.task_pointer,
        scenario.debug_sleep,
    )
    return [f"poke {address:#x} {value:#x}" for address, value in writes]


@contextmanager
def running(command: list[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def reporting(
    directory: Path,
    arguments: list[str],
    stdin: int | IO[bytes] = subprocess.DEVNULL,
    env: Mapping[str, str] | None = None,
) -> Iterator["subprocess.Popen[bytes]"]:
    command = [str(ITMTOP), "report", "--json", "--lines", "firmware.elf", *arguments]
    (directory / "command").write_text(shlex.join(command) + "\n")
    with (directory / "report.json").open("w") as out, (directory / "stderr").open("w") as err:
        with running(command, cwd=directory, stdin=stdin, stdout=out, stderr=err, env=env) as process:
            yield process


def read_report(directory: Path, process: "subprocess.Popen[bytes]") -> dict[str, Any]:
    try:
        status = process.wait(PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        raise NoReport("itmtop did not end") from None
    if status:
        last_words = (directory / "stderr").read_text(errors="replace").strip().rpartition("\n")[2]
        raise NoReport(f"itmtop ended with status {status}: {last_words}")
    report: dict[str, Any] = json.loads((directory / "report.json").read_text())
    return report
