"""The share of runs that itmtop times, against the rate of interrupts. It prints the table of docs/performance.md."""
from pathlib import Path
from typing import NamedTuple

from board import build_storm, observe

HZ = 168_000_000
SECONDS = 4
SETUP_SECONDS = 0.4
TICK_RATE = 1000
RATES = (2000, 5000, 10_000, 20_000, 50_000, 100_000)  # a second, with the tick
OWN = (15, 16)  # the exceptions of the firmware; the ledger also has the one that samples stacks
# Only the tick and one timer run. Between them the core sleeps, which costs the host nothing.
FLAGS = [f"-DMHZ={HZ // 1_000_000}", "-DMIDDLE=0", "-DLOW=0", "-DCHORE=1", '-DWAIT="wfi; isb"']


class Link(NamedTuple):
    name: str
    probe: str
    chip: str
    core: str
    options: tuple[str, ...] = ()


LINKS = (
    Link("slow SWO: ST-Link V2-1, STM32F4", "stlink-v2-1", "stm32f407", "cortex-m4"),
    Link("fast SWO: ST-Link V3, STM32F4", "stlink-v3", "stm32f407", "cortex-m4"),
    Link("ETF: ST-Link V3, STM32H7", "stlink-v3", "stm32h743", "cortex-m7", ("--via=buffer",)),
    Link("no SWO: CMSIS-DAP, RP2040", "cmsis-dap-no-swo", "rp2040", "cortex-m0plus"),
)


def share(itmtop: Path, scratch: Path, link: Link, rate: int, monitor: str) -> float:
    # A little more than the period keeps the timer out of step with the tick.
    elf = build_storm(scratch, link.core, [*FLAGS, f"-DHIGH={round(HZ / (rate - TICK_RATE) * 1.003)}"])
    seen = observe(itmtop, elf, link.probe, link.chip, [*link.options, f"--monitor={monitor}"], SECONDS)
    true_rate = sum(row["count"] for row in seen.during["interrupts"] if row["number"] in OWN) / seen.during["seconds"]
    # Where the monitor wakes at the start, the figures begin then.
    seconds = seen.report["seconds"]
    if seen.report["certainty"]["seconds"] == "at-least":
        seconds = max(seconds, SECONDS - SETUP_SECONDS)
    return float(sum(row["measured"] for row in seen.report["interrupts"] if row["number"] in OWN) / (true_rate * seconds))


def shares(itmtop: Path, scratch: Path) -> None:
    print("| Interrupts a second | Monitor |", *(f"{rate:,} |" for rate in RATES))
    print("|---" * (2 + len(RATES)) + "|")
    for link in LINKS:
        for name, monitor, label in ((link.name, "off", "no"), ("", "auto", "yes")):
            cells = (f"{share(itmtop, scratch, link, rate, monitor):.0%}" for rate in RATES)
            print("|", *(f"{cell} |".lstrip() for cell in (name, label, *cells)), flush=True)
