#!/usr/bin/env python3
"""Measures itmtop's speed and memory, each as the best of five runs. docs/performance.md has the method.

usage: bench.py ITMTOP CAPTURES [NAME...]
"""
import itertools
import json
import os
import random
import re
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Callable, Iterator, Optional

sys.dont_write_bytecode = True
from framing import in_oflow_frames, in_tpiu_frames  # noqa: E402
from instructions import decoding_rates  # noqa: E402
from monitor import costs  # noqa: E402
from polls import poll_rates, stack_rates  # noqa: E402
from screen import Screen, Stream, on_screen  # noqa: E402
from timed_share import shares  # noqa: E402

RUNS = 5
COPIES = 75
ASSUMED_ORBTOP_RATE = 35.0
ORBTOP_PATIENCE_SECONDS = 300
LIVE_COPIES = 8
LIVE_BYTES_PER_SECOND = 12e6
EXPORT_FORMATS = ("ctf", "perfetto", "pftrace", "callgrind", "folded", "flamegraph", "csv", "raw")
EXPORT_COPIES = 2
SECONDS_IN_A_COPY = 4
SEEK_COPIES = 450
CROWDED_TURNS = 250_000
FLOOD_COPIES = 90
FLOOD_BYTES_PER_SECOND = 50e6
SOAK_SECONDS = 60
PROBE_BYTES_PER_SECOND = 2.4e6
SETTLING_SECONDS = 8  # until the ring and the timeline have used all their memory once
WATCHED_SECONDS = 5


@dataclass(frozen=True)
class Bench:
    itmtop: Path
    elf: Path
    trace: Path  # one copy
    scratch: Path


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    peak_megabytes: float


def run_for_cost(command: list[str], quiet: bool = False, source: Optional[IO[bytes]] = None) -> Cost:
    """Through time(1), since a child's peak would start from this program's own."""
    with tempfile.NamedTemporaryFile("r") as measured:
        result = subprocess.run(["time", "-f", "%U %S %M", "-o", measured.name, *command], stdout=subprocess.DEVNULL,
                                stdin=source, stderr=subprocess.PIPE if quiet else None, check=False)
        if result.returncode:
            sys.exit(f"{' '.join(command)} failed: {result.stderr or b''!r}")
        user, system, kilobytes = map(float, measured.read().split())
    return Cost(max(user + system, 0.01), kilobytes / 1024)


def cpu_seconds_of(pid: int) -> float:
    """To the nanosecond, by the process's CPU clock, whose id Linux makes of its own."""
    return time.clock_gettime(~pid << 3 | 2)


def position_in(pid: int, file: Path) -> Optional[int]:
    for link in Path(f"/proc/{pid}/fd").iterdir():
        try:
            if link.readlink() == file:
                return int(Path(f"/proc/{pid}/fdinfo/{link.name}").read_text().split()[1])
        except FileNotFoundError:
            continue
    return None


def orbtop_cpu_seconds(orbtop: str, elf: Path, workload: Path) -> float:
    """orbtop never exits, so it is timed from its first read of the file to its last, which leaves out loading the ELF."""
    command = [orbtop, "-e", str(elf), "-f", str(workload), "-p", "ITM", "-E"]
    size, deadline = workload.stat().st_size, time.monotonic() + ORBTOP_PATIENCE_SECONDS
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            began, furthest = None, 0
            while process.poll() is None and time.monotonic() < deadline:
                position = position_in(process.pid, workload) or 0
                if began is None and position:
                    began = cpu_seconds_of(process.pid)
                # At the end it opens the file again.
                if began is not None and (position >= size or position < furthest):
                    return cpu_seconds_of(process.pid) - began
                furthest = position
                time.sleep(0.005)
        finally:
            process.kill()
    sys.exit(f"{orbtop} did not read the workload to its end")


def write_workload(bench: Bench, name: str, trace: bytes, copies: int = COPIES) -> Path:
    workload = bench.scratch / name
    with workload.open("wb") as file:
        file.writelines([trace] * copies)
    return workload


def report_command(bench: Bench, source: str) -> list[str]:
    return [str(bench.itmtop), "report", "--clock", "72M", "--tasks", "dwt:0", source, str(bench.elf)]


def report_speed(bench: Bench) -> None:
    trace = bench.trace.read_bytes()
    workloads = {name: write_workload(bench, name, wrap(trace))
                 for name, wrap in (("plain", bytes), ("TPIU", in_tpiu_frames), ("OFLOW", in_oflow_frames))}
    megabytes = len(trace) * COPIES / 1e6
    orbtop = os.environ.get("ORBTOP")

    # In turns, so that other load on the machine weighs on all alike.
    seconds: dict[str, list[float]] = {name: [] for name in (*workloads, "orbtop")}
    for _ in range(RUNS):
        for name, workload in workloads.items():
            seconds[name].append(run_for_cost(report_command(bench, str(workload))).cpu_seconds)
        seconds["orbtop"].append(orbtop_cpu_seconds(orbtop, bench.elf, workloads["plain"]) if orbtop
                                 else megabytes / ASSUMED_ORBTOP_RATE)
    rates = {name: megabytes / min(runs) for name, runs in seconds.items()}
    print(f"report on {megabytes:.0f} MB: {rates['plain']:.0f} MB per CPU second")
    print(f"orbtop: {rates['orbtop']:.1f} MB per CPU second" + ("" if orbtop else " (assumed; set ORBTOP to measure it)"))
    print(f"report against orbtop: {rates['plain'] / rates['orbtop']:.1f} times (at least 15)")
    for name in ("TPIU", "OFLOW"):
        print(f"in {name} frames: {rates[name] / rates['plain']:.0%} of the plain rate (at least 70%)")


def memory(bench: Bench) -> None:
    """The long input comes through a pipe, and so the short one does too."""
    workload = str(write_workload(bench, "plain", bench.trace.read_bytes()))
    peaks = []
    for times in (1, 10):
        runs = []
        for _ in range(RUNS):
            with subprocess.Popen(["cat", *[workload] * times], stdout=subprocess.PIPE) as source:
                runs.append(run_for_cost(report_command(bench, "-"), source=source.stdout).peak_megabytes)
        peaks.append(min(runs))
    print(f"report's peak memory: {peaks[0]:.0f} MB (under 40), and {peaks[1] / peaks[0]:.2f} times that at ten times "
          "the input (at most 1.10)")


def exports(bench: Bench) -> None:
    """Peak memory hardly varies from run to run, so each is run once."""
    for name in EXPORT_FORMATS:
        output = bench.scratch / f"export.{name}"
        costs = []
        for copies in (EXPORT_COPIES, 10 * EXPORT_COPIES):
            workload = write_workload(bench, "plain", bench.trace.read_bytes(), copies)
            costs.append(run_for_cost([str(bench.itmtop), "export", "--format", name.replace("pftrace", "perfetto"),
                                       "-o", str(output), "--clock", "72M",
                                       "--tasks", "dwt:0", str(workload), str(bench.elf)], quiet=True))
            shutil.rmtree(output) if output.is_dir() else output.unlink()
        small, large = (cost.peak_megabytes for cost in costs)
        print(f"export to {name}: {small:.0f} MB at most, and {large / small:.2f} times that at ten times the input; "
              f"{workload.stat().st_size / 1e6 / costs[1].cpu_seconds:.0f} MB per CPU second")


def seeks(bench: Bench) -> None:
    """The copies go through a pipe, since 30 minutes of them take 1.5 GB."""
    recording, trace = bench.scratch / "long.itmtop", bench.trace.read_bytes()
    for copies in (SEEK_COPIES // 10, SEEK_COPIES):
        with subprocess.Popen([bench.itmtop, "record", "--force", "-o", recording, *report_command(bench, "-")[2:]],
                              stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as recorder:
            assert recorder.stdin
            recorder.stdin.writelines([trace] * copies)
        end = copies * SECONDS_IN_A_COPY - 1
        command = [str(bench.itmtop), "report", "--time", f"{end - 1}s,{end}s", str(recording)]
        seconds = min(run_for_cost(command, quiet=True).cpu_seconds for _ in range(RUNS))
        print(f"--time for a late second of {end / 60:.0f} minutes: {seconds:.2f} s (at most 0.3)")
    recording.unlink()


def crowded_trace(elf: Path) -> bytes:
    """480 interrupts and 500 tasks take turns, and each has samples all over the code."""
    listing = subprocess.run(["arm-none-eabi-objdump", "-d", elf], stdout=subprocess.PIPE, text=True, check=True).stdout
    code = [int(address, 16) for address in re.findall(r"^ *(\w+):\t[^\t]*\t[a-z]", listing, re.MULTILINE)]
    pick, stamp, packets = random.Random(1), b"\xc0\xff\x03", [b"\0\0\0\0\0\x80"]
    for turn in range(CROWDED_TURNS):
        number = 16 + turn % 480
        packets += [struct.pack("<BI", 0x8F, 0x20000000 + 256 * (turn % 500)), struct.pack("<BI", 0x17, pick.choice(code)),
                    struct.pack("<BH", 0x0E, 0x1000 | number), struct.pack("<BI", 0x17, pick.choice(code)),
                    struct.pack("<BH", 0x0E, 0x2000 | number), struct.pack("<BH", 0x0E, 0x3000)]
    return stamp.join(packets) + stamp


def crowded_report(bench: Bench) -> None:
    command = [*report_command(bench, str(write_workload(bench, "crowded", crowded_trace(bench.elf), 1))), "--json", "--lines"]
    seconds = min(run_for_cost(command, quiet=True).cpu_seconds for _ in range(RUNS))
    print(f"report --json --lines on 480 interrupts and 500 tasks: {seconds:.2f} s (at most 1)")


def live_command(bench: Bench, source: str, elves: list[Path]) -> list[str]:
    return [str(bench.itmtop), "--clock", "72M", "--tasks", "dwt:0", "-i", source, *map(str, elves)]


def first_frame_seconds(bench: Bench) -> float:
    with on_screen(live_command(bench, str(bench.trace), [bench.elf])) as screen:
        screen.read_frame()
        return time.monotonic() - screen.started


def orbtop_load_seconds(orbtop: str, bench: Bench) -> float:
    """It opens the trace once it has loaded the ELF."""
    with on_screen([orbtop, "-e", str(bench.elf), "-f", str(bench.trace), "-p", "ITM"]) as screen:
        while position_in(screen.pid, bench.trace) is None:
            if time.monotonic() - screen.started > ORBTOP_PATIENCE_SECONDS:
                sys.exit(f"{orbtop} did not open the trace")
            time.sleep(0.002)
        return time.monotonic() - screen.started


def first_frame(bench: Bench) -> None:
    print(f"first frame: {min(first_frame_seconds(bench) for _ in range(RUNS)) * 1e3:.0f} ms (the aim is 100 ms at most)")
    if orbtop := os.environ.get("ORBTOP"):
        print(f"orbtop loads the ELF in {min(orbtop_load_seconds(orbtop, bench) for _ in range(RUNS)) * 1e3:.0f} ms")


@dataclass(frozen=True)
class Stalls:
    key_seconds: list[float]
    blocked_seconds: float
    drops: int


def source_tour() -> Iterator[bytes]:
    """The Functions view, the source of one more function, and the overview."""
    return (key for row in itertools.count(1) for key in (b"4", b"g" + b"j" * (row % 30), b"\r", b"1"))


def grand_tour() -> Iterator[bytes]:
    """Every view, a worst run and its lines, and the timeline from single cycles out to all that is kept."""
    return itertools.cycle(bytes([key]) for key in b"12i\r\r3i4ooo\r6!5" + b"-" * 20 + b"Nnp" + b"+" * 20)


def host_drops(screen: Screen) -> int:
    health = screen.text_after(b"!")
    drops = re.search(r"host\s+drops\s+\S+\s+(\d+)", health)
    if not drops:
        sys.exit(f"the Health view does not show the host's drops: {health}")
    return int(drops[1])


def browse_while_streaming(bench: Bench, elves: list[Path], stream: Stream, tour: Iterator[bytes]) -> Stalls:
    """From a cold start, and until the stream ends."""
    with on_screen([*live_command(bench, stream.source, elves), "-d", "100ms"]) as screen:
        screen.read_frame()
        key_seconds = [screen.seconds_to_answer(key) for key in itertools.takewhile(lambda _: stream.sender.is_alive(), tour)]
        drops = host_drops(screen)
    stream.close()
    return Stalls(key_seconds, stream.longest_block_seconds, drops)


def stalls(bench: Bench) -> None:
    cases = {"with lines": [bench.elf], "with no ELF": []}
    trace = bench.trace.read_bytes()
    rounds = [[browse_while_streaming(bench, elves, Stream(trace, LIVE_COPIES, LIVE_BYTES_PER_SECOND), source_tour())
               for elves in cases.values()] for _ in range(RUNS)]
    for name, runs in zip(cases, zip(*rounds)):
        print(f"{name}, at {LIVE_BYTES_PER_SECOND / 1e6:.0f} MB/s: "
              f"key to redraw {min(statistics.median(run.key_seconds) for run in runs) * 1e3:.1f} ms, "
              f"slowest {min(max(run.key_seconds) for run in runs) * 1e3:.1f} ms; "
              f"sender held up {min(run.blocked_seconds for run in runs) * 1e3:.1f} ms at most; "
              f"{sum(run.drops for run in runs)} drops in all runs")


def flood(bench: Bench) -> None:
    trace = bench.trace.read_bytes()
    runs = [browse_while_streaming(bench, [bench.elf], Stream(trace, FLOOD_COPIES, FLOOD_BYTES_PER_SECOND), grand_tour())
            for _ in range(RUNS)]
    best = min((run.key_seconds for run in runs), key=lambda seconds: statistics.quantiles(seconds, n=100)[98])
    print(f"every view, at {FLOOD_BYTES_PER_SECOND / 1e6:.0f} MB/s: key to redraw {statistics.median(best) * 1e3:.1f} ms, "
          f"99th percentile {statistics.quantiles(best, n=100)[98] * 1e3:.1f} ms (the aim is under 20 ms), of {len(best)} keys; "
          f"{sum(run.drops for run in runs)} drops in all runs")


def share_of_a_core(bench: Bench, stream: Stream, settling_seconds: float) -> float:
    with on_screen(live_command(bench, stream.source, [bench.elf])) as screen:
        screen.watch(settling_seconds)
        began, before = time.monotonic(), cpu_seconds_of(screen.pid)
        screen.watch(WATCHED_SECONDS)
        share = (cpu_seconds_of(screen.pid) - before) / (time.monotonic() - began)
        stream.sender.join()
    stream.close()
    return share


def live_cost(bench: Bench) -> None:
    trace = bench.trace.read_bytes()
    copies = int((SETTLING_SECONDS + WATCHED_SECONDS) * PROBE_BYTES_PER_SECOND / len(trace)) + 1
    # A probe hands over what it has about once a millisecond.
    busy = min(share_of_a_core(bench, Stream(trace, copies, PROBE_BYTES_PER_SECOND, chunk=2400), SETTLING_SECONDS)
               for _ in range(RUNS))
    print(f"the screen at {PROBE_BYTES_PER_SECOND / 1e6} MB/s: {busy:.1%} of a core (at most 3%)")
    silent = min(share_of_a_core(bench, Stream(trace, 0, 1), 1) for _ in range(RUNS))
    print(f"the screen on a silent link: {silent:.2%} of a core (at most 0.5%)")


def missing_bytes(bench: Bench) -> int:
    trace, recording = bench.trace.read_bytes(), bench.scratch / "soak.itmtop"
    copies = int(SOAK_SECONDS * FLOOD_BYTES_PER_SECOND / len(trace)) + 1
    stream = Stream(trace, copies, FLOOD_BYTES_PER_SECOND)
    with on_screen([*live_command(bench, stream.source, [bench.elf]), "-o", str(recording)]) as screen:
        while stream.sender.is_alive():
            screen.watch(1)
        screen.watch(1)
        screen.quit()
    stream.close()
    if stream.seconds > 1.02 * SOAK_SECONDS:
        sys.exit(f"the sender was held up, and took {stream.seconds:.1f} s")
    report = json.loads(subprocess.run([bench.itmtop, "report", "--json", recording], stdout=subprocess.PIPE,
                                       check=True).stdout)
    recording.unlink()
    return len(trace) * copies - int(report["source"]["bytes"])


def soak(bench: Bench) -> None:
    """None is the best that there can be, so a run that drops nothing is the last."""
    missing = []
    while len(missing) < RUNS and 0 not in missing:
        missing.append(missing_bytes(bench))
    print(f"{FLOOD_BYTES_PER_SECOND / 1e6:.0f} MB/s for {SOAK_SECONDS} s, on the screen and recorded: {min(missing)} bytes "
          f"missing from the recording, in run {len(missing)}")


# These need no workload.
ON_THE_BOARD: dict[str, Callable[[Bench], None]] = {
    "monitor": lambda bench: costs(bench.itmtop, bench.scratch),
    "timed": lambda bench: shares(bench.itmtop, bench.scratch),
    "stacks": lambda bench: stack_rates(bench.itmtop, bench.scratch),
    "polls": lambda bench: poll_rates(bench.itmtop, bench.scratch),
}
MEASURES: dict[str, Callable[[Bench], None]] = {
    "report": report_speed,
    "memory": memory,
    "live": live_cost,
    "soak": soak,
    "first-frame": first_frame,
    "stalls": stalls,
    "flood": flood,
    "exports": exports,
    "seeks": seeks,
    "crowded": crowded_report,
    "instructions": lambda bench: decoding_rates(bench.itmtop, bench.scratch),
    **ON_THE_BOARD,
}


def main() -> None:
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= set(MEASURES):
        sys.exit(f"{__doc__}NAME is one of: {', '.join(MEASURES)}")
    folder = Path(sys.argv[2]).resolve() / "bench"
    if not folder.is_dir() and not set(sys.argv[3:] or MEASURES) <= set(ON_THE_BOARD):
        sys.exit(f"The workload is not in {folder}. Set CAPTURES to the folder that has bench/busy.bin and bench/big.elf.")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(sys.argv[1]).resolve(), folder / "big.elf", folder / "busy.bin", Path(scratch).resolve())
        for name in sys.argv[3:] or MEASURES:
            MEASURES[name](bench)


if __name__ == "__main__":
    main()
