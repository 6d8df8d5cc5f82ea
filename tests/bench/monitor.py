"""What the monitor costs, by the virtual board's ledger."""
from pathlib import Path
from typing import Any

from board import build_storm, observe, symbol_sizes

SECONDS = 3
# Three deep, with the most urgent at the equivalent of 100,000 a second at 168 MHz.
STORM = ["-DHIGH=1680", "-DEMPTY_SPAN"]
CLOCKS = {
    "CYCCNT, on a Cortex-M4": ("cortex-m4", "stm32f407", []),
    "a named timer, on a Cortex-M0+": ("cortex-m0plus", "m0plus", ["-DITMTOP_MONITOR_TIMER=0x40000108"]),
    "SysTick, on a Cortex-M0+": ("cortex-m0plus", "m0plus", []),
}
NESTINGS = {"alone": "alone", "preempting": "preempting", "preempted": "preempted", "both": "preempting and preempted"}
OTHER_BYTES = 128 + 44  # the settings and the record for faults, and the settings for stacks


def mean(*costs: dict[str, Any]) -> float:
    return float(sum(cost["total"] for cost in costs) / sum(cost["count"] for cost in costs))


def costs(itmtop: Path, scratch: Path) -> None:
    for clock, (core, chip, flags) in CLOCKS.items():
        elf = build_storm(scratch, core, [*STORM, *flags])
        sizes = {name: size for name, size in symbol_sizes(elf).items() if name.startswith("itmtop_monitor")}
        ram = sizes.pop("itmtop_monitor_state") + OTHER_BYTES
        seen = observe(itmtop, elf, "cmsis-dap-no-swo", chip, ["--stacks=off"], SECONDS)
        asleep, awake, ever = seen.before["monitor"], seen.during["monitor"], seen.whole["monitor"]
        print(f"the monitor with {clock}:")
        print(f"  flash: {sum(sizes.values())} bytes (at most 2048); RAM: {ram} (at most 3072)")
        print(f"  asleep: {asleep['cycles']} cycles in {sum(row['count'] for row in seen.before['interrupts'])} runs")
        print(f"  awake: {mean(*(awake[kind] for kind in NESTINGS)):.0f} cycles a run in the storm "
              "(on a Cortex-M4 at most 100, and the aim is 70)")
        for kind, name in NESTINGS.items():
            print(f"    {name}: {mean(awake[kind]):.0f}, and {ever[kind]['max']} at most, in {awake[kind]['count']} runs")
        print(f"  a handler starts {awake['delay']['max']} cycles later (on a Cortex-M4 at most 25)")
        print(f"  interrupts are masked for {awake['masked']['max']} cycles at most, and {ever['masked']['max']} in "
              "an interrupt's first run")
        print(f"  stack: {awake['stack_at_call']['max']} bytes beneath a handler, and {ever['stack']['max']} at most")
        print(f"  a span's hook: {asleep['hook']['min']} cycles asleep; awake, it masks interrupts for "
              f"{mean(awake['hook_masked']):.0f}, and {ever['hook_masked']['max']} at most")
        print(f"  an empty span: {awake['operation']['min']} cycles")
