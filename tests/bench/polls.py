"""How often each virtual probe polls the core and samples its stack, with real USB timing."""
from pathlib import Path

from board import build_storm, observe

SECONDS = 3
STACK_SECONDS = 10  # the sampler takes a fifth of a second to begin, which counts
PROBES = ("stlink-v2", "stlink-v2-1", "stlink-v3", "cmsis-dap", "cmsis-dap-hid", "cmsis-dap-hid-fast", "jlink")
MODES = {"alone": ["--poll"], "beside a full link": ["--baud=200k"]}


def poll_rates(itmtop: Path, scratch: Path) -> None:
    elf = build_storm(scratch, "cortex-m4", ["-DHIGH=1680"])
    for probe in PROBES:
        for mode, options in MODES.items():
            report = observe(itmtop, elf, probe, "stm32f407", ["--monitor=off", *options], SECONDS).report
            rate = report["polled"]["contexts"] / report["seconds"]
            error = 100 * report["load"]["error"]["interrupts"]
            print(f"{probe}, {mode}: {rate:.0f} polls a second; the interrupts' load is known to {error:.1f} points")


def stack_rates(itmtop: Path, scratch: Path) -> None:
    elf = build_storm(scratch, "cortex-m4", [], "callers.c")
    for probe in (*PROBES, "cmsis-dap-no-swo"):
        for mode, options in {"the monitor at 200 kbaud": ["--baud=200k"], "halts": ["--stacks=halt"]}.items():
            report = observe(itmtop, elf, probe, "stm32f407", options, STACK_SECONDS).report
            stacks, pause = report["stacks"], report["stacks"]["pause_seconds"]
            more = f"{1000 * pause['mean']:.1f} ms each" if pause else f"{report['polled']['contexts'] / report['seconds']:.0f} polls"
            print(f"{probe}, {mode}: {stacks['samples'] / (STACK_SECONDS if pause else report['seconds']):.0f} stacks a second; {more}")
