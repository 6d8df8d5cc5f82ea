"""The virtual board's chips, and the writes with which firmware turns on their trace."""

from dataclasses import dataclass

Writes = tuple[tuple[int, int], ...]

KEY = 0xC5ACCE55
DEMCR, TRCENA = 0xE000EDFC, 1 << 24
ITM_TCR, ITM_LAR = 0xE0000E80, 0xE0000FB0
DWT_CTRL, DWT_COMP1, DWT_FUNCTION1, DWT_LAR = 0xE0001000, 0xE0001030, 0xE0001038, 0xE0001FB0
TPIU = 0xE0040000
ACPR, SPPR, FFCR = 0x010, 0x0F0, 0x304


@dataclass(frozen=True)
class Chip:
    hz: int = 16_000_000
    # The vendor's steps, or None where only a probe sets up trace, or there is none.
    steps: Writes | None = None
    # Where the core's clock stops in sleep: the bit of the first step that keeps it running, or 0 for none.
    sleep_bit: int | None = None
    trace_divisor: int = 1
    tpiu: int = TPIU
    # DWT_FUNCTION for tracing the values that are written. A Cortex-M3 r1p1 can only add those that are read.
    data_trace: int = 0xD
    has_swo: bool = True
    openocd_target: str | None = None


CHIPS = {
    "stm32f407": Chip(steps=((0xE0042004, 0x20),), sleep_bit=1, openocd_target="stm32f4x"),
    "stm32f103": Chip(steps=((0xE0042004, 0x20),), sleep_bit=1, data_trace=0x2),
    "stm32h743": Chip(
        steps=((0x5C001004, 0x700000), (0x5C003FB0, KEY), (0x5C004FB0, KEY), (0x5C004000, 0x301)),
        sleep_bit=1,
        trace_divisor=2,
        tpiu=0x5C003000,
        openocd_target="stm32h7x",
    ),
    "stm32u5": Chip(steps=((0xE0044004, 0x30),), data_trace=0x82D),
    "stm32h5": Chip(steps=((0x44024004, 0x30),), data_trace=0x82D),
    "nrf52840": Chip(64_000_000, ((0x4000055C, 0x10000), (0x50000A00, 0x301)), sleep_bit=0, trace_divisor=2),
    "unknown": Chip(steps=()),
    "lpc55s69": Chip(),
    "efm32gg": Chip(),
    "rp2040": Chip(has_swo=False),
    "m0plus": Chip(has_swo=False),
}


def trace_setup(
    chip: Chip, divisor: int, prescaler: int, sample_period: int, task_pointer: int, debug_sleep: bool
) -> Writes:
    """`divisor` gives the baud rate from the trace clock. Comparator 1 traces the task pointer, unless that is 0."""
    steps = list(chip.steps or ())
    if debug_sleep and chip.sleep_bit:
        steps[0] = (steps[0][0], steps[0][1] | chip.sleep_bit)
    # Exception trace, a sync every 2^24 cycles, and the cycle counter.
    control = 0x10401
    if sample_period:
        control |= 0x1200 | (sample_period // 1024 - 1) << 1
    tasks = ((DWT_COMP1, task_pointer), (DWT_FUNCTION1, chip.data_trace)) if task_pointer else ()
    return (
        (DEMCR, TRCENA),
        *steps,
        (chip.tpiu + ACPR, divisor - 1),
        (chip.tpiu + SPPR, 2),
        (chip.tpiu + FFCR, 0x100),
        (ITM_LAR, KEY),
        (DWT_LAR, KEY),
        (ITM_TCR, 0x1000F | (1, 4, 16, 64).index(prescaler) << 8),
        *tasks,
        (DWT_CTRL, control),
    )
