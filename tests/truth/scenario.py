"""What a seed stands for: a firmware, a board, a link, and what goes wrong. Lengths are in cycles."""

import math
from dataclasses import dataclass, replace
from random import Random
from typing import TypeVar

import timed
from chips import CHIPS

T = TypeVar("T")

SOURCES = {"file": 54, "pipe": 7, "tcp": 6, "serial": 6, "probe": 20, "openocd": 7}
LIVE_SOURCES = ("probe", "openocd")
# The highest rate of each, in baud.
PROBES = {
    "stlink-v2": 2e6,
    "stlink-v2-1": 2e6,
    "stlink-v3": 8e6,
    "cmsis-dap": 8e6,
    "cmsis-dap-polled": 4e6,
    "cmsis-dap-hid": 4e5,
    "jlink": 8e6,
    "orbtrace": 8e6,
    "cmsis-dap-no-swo": 0,
}
# These seeds have a link that their interrupts fill, for long enough to hold the loads to a point.
SATURATED_SEEDS = range(501, 531)
SATURATED_SECONDS = 10.4  # with the set-up
SATURATED_PROBES = ("stlink-v2", "stlink-v2-1", "stlink-v2", "stlink-v3", "cmsis-dap", "jlink")
OPENOCD_INTERFACES = {"stlink-v2-1": "stlink", "stlink-v3": "stlink-dap", "cmsis-dap": "cmsis-dap"}

# The firmware of these seeds has the monitor.
MONITORED_SEEDS = range(601, 701)
STORM_PERIOD = 1680  # 100,000 interrupts a second at 168 MHz
CYCLE_TIMER, MICROSECOND_TIMER = 0x40000108, 0x4000010C
HITS, TRIES = 3, 4  # what each of the firmware's spans adds to its ratio

# The firmware of these seeds masks interrupts now and then. The last ten have the monitor.
MASKING_SEEDS = range(901, 941)
# These seeds time a function on Armv8-M. Every fourth times a handler on a link that its interrupts fill.
TIMED_SEEDS = range(1101, 1141)

# The firmware of these seeds faults once.
FAULTY_SEEDS = range(1001, 1061)
FAULT_KINDS = ("read", "far-write", "null-call", "wild-call", "trap", "division")

# These seeds run tests/fixtures/kernels/troubles.c on a model of a kernel.
KERNEL_SEEDS = range(1201, 1249)
KERNEL_MODELS = ("freertos", "zephyr", "threadx", "rtx5", "chibios", "nuttx")


@dataclass(frozen=True)
class Work:
    least: int
    spread: int  # added at random
    rare: int  # added to one run in `one_in`
    one_in: int


@dataclass(frozen=True)
class Interrupt:
    irq: int
    priority: int
    period: int
    period_spread: int  # 0 for a periodic one
    work: Work


@dataclass(frozen=True)
class Task:
    every: int  # ticks
    work: Work
    rounds: int  # after which it blocks for good; 0 for never


@dataclass(frozen=True)
class Monitor:
    armv6m: bool
    timer: int  # ITMTOP_MONITOR_TIMER
    divides_tick: bool  # SysTick counts every eighth cycle
    span: str | None  # the function that is timed as one


@dataclass(frozen=True)
class Fault:
    kind: str  # of FAULT_KINDS
    site: str  # the job, stage or handler that leads to it
    buffers: tuple[int, ...]  # for each call in between, the words of stack that it takes and leaves as they were
    resets: bool  # its handler does; else that stays
    is_earlier: bool  # than itmtop


@dataclass(frozen=True)
class Kernel:
    model: str
    is_troubled: bool  # it has a deadlock, an inversion, a leak and a nearly full stack
    starves: bool
    churn: int  # wakes of the restless tasks for each packet, or 0 for no such tasks
    inherits: bool
    fills: bool
    uses_fpu: bool
    waking: str | None  # for --wakes


@dataclass(frozen=True)
class Firmware:
    hz: int
    tick: int
    tick_priority: int
    tick_work: Work
    interrupts: tuple[Interrupt, ...]
    shape: str  # in-step, free-running or tasks
    stages: tuple[Work, ...]  # of the loop
    tasks: tuple[Task, ...]
    idle: str  # spin, wfi or wfi-isb
    clears_cyccnt: bool
    names_clock: bool  # it has SystemCoreClock
    random_state: int
    monitor: Monitor | None = None
    masked: Work | None = None  # with interrupts masked, by the first stage or task in one of `one_in` rounds
    timed_shape: str | None = None  # of timed_work(), which thread mode and an interrupt then call
    fault: Fault | None = None
    kernel: Kernel | None = None  # then only `hz` and `idle` count besides


@dataclass(frozen=True)
class Trouble:
    kind: str  # halt, reset, fault, splice, lost-byte or flipped-bit
    at: float  # as a share of the run
    milliseconds: float  # of a halt
    in_handler: bool  # likewise
    size: int  # the bytes of a splice, or which bit


@dataclass(frozen=True)
class Scenario:
    seed: int
    source: str
    chip: str
    probe: str | None
    firmware: Firmware
    seconds: float
    cycles_per_byte: int
    fifo: int
    gives_baud: bool  # to a probe
    polls_only: bool
    troubles: tuple[Trouble, ...]
    own_setup: bool = False  # trace is set up as by the firmware, and itmtop only listens. The next five are for that
    sample_period: int = 0
    prescaler: int = 1
    tells_prescaler: bool = False
    debug_sleep: bool = False
    joins_late: bool = False  # the capture starts in mid-stream
    forces_buffer: bool = False  # on an STM32H7, where itmtop may also choose its ETF unasked
    forces_monitor: bool = False
    timed: str | None = None  # for --time-function

    @property
    def is_saturated(self) -> bool:
        return self.seed in SATURATED_SEEDS

    @property
    def is_slow(self) -> bool:
        """Each access to the target takes a millisecond or more."""
        return self.source == "openocd" or self.probe == "cmsis-dap-hid"

    @property
    def divisor(self) -> int:
        return self.cycles_per_byte // 10 // CHIPS[self.chip].trace_divisor

    @property
    def baud(self) -> int:
        return round(self.firmware.hz * 10 / self.cycles_per_byte)


def weighted(random: Random, weights: dict[T, int]) -> T:
    return random.choices(list(weights), list(weights.values()))[0]


def log_uniform(random: Random, low: float, high: float) -> int:
    return round(math.exp(random.uniform(math.log(low), math.log(high))))


def draw_work(random: Random, mean: float, longest: int) -> Work:
    cycles = max(8, round(mean))
    kind = weighted(random, {"fixed": 4, "varying": 4, "rare": 2})
    if kind == "fixed":
        return Work(cycles, 0, 0, 1)
    if kind == "varying":
        return Work(max(8, cycles // 3), cycles * 4 // 3, 0, 1)
    return Work(cycles, cycles // 8, min(longest, cycles * random.randint(3, 20)), random.choice((40, 150, 600)))


def draw_interrupts(random: Random, hz: int, tick: int, shortest_period: int, budget: float) -> tuple[Interrupt, ...]:
    irqs = random.sample(range(32), weighted(random, {0: 2, 1: 3, 2: 3, 3: 2, 5: 1}))
    interrupts = []
    for irq in irqs:
        period = weighted(
            random, {log_uniform(random, max(hz / 6000, shortest_period), hz / 40): 6, tick * random.randint(1, 4): 2}
        )
        mean = min(period * budget / len(irqs), log_uniform(random, 20, 4000))
        spread = period if random.random() < 0.35 else 0
        interrupts.append(
            Interrupt(irq, random.randint(1, 6), period - spread // 2, spread, draw_work(random, mean, period // 3))
        )
    return tuple(interrupts)


def draw_firmware(random: Random, hz: int, shortest_period: int, in_real_time: bool) -> Firmware:
    # The board keeps pace with the host at 64 MHz only if it mostly sleeps.
    light = hz > 32_000_000
    scale = 4 if light else 1
    ticks = {2048: 1, 4096: 1, 16384: 2, 65536: 1, 6400: 2, 16000: 5, 64000: 2, log_uniform(random, 5000, 160000): 3}
    tick = scale * weighted(
        random, {tick: weight for tick, weight in ticks.items() if tick * scale >= shortest_period * 0.7}
    )
    shape = weighted(random, {"in-step": 4, "free-running": 0 if light else 2, "tasks": 4})
    idle = weighted(random, {"spin": 0 if light else 2, "wfi": 4, "wfi-isb": 4})
    busy = random.uniform(0.1, 0.55) / scale
    tasks = []
    task_count = random.randint(1, 4) if shape == "tasks" else 0
    for _ in range(task_count):
        every = max(random.choice((1, 2, 3, 5, 10, 25)), math.ceil(8000 / tick))
        period = every * tick
        # It blocks in the midst of the run, or before a probe has attached.
        rounds = max(1, round(random.uniform(0.05, 1.2 if in_real_time else 0.3) * hz / period))
        work = draw_work(random, period * busy / task_count, period // 2)
        tasks.append(Task(every, work, rounds if random.random() < 0.25 else 0))
    stages = [random.uniform(0.2, 1) for _ in range(0 if tasks else random.randint(2, 4))]
    lap = tick * busy if shape == "in-step" else log_uniform(random, 500, 40000)
    return Firmware(
        hz=hz,
        tick=tick,
        tick_priority=random.choice((0, 3, 15)),
        tick_work=draw_work(random, log_uniform(random, 20, tick / 40), tick // 4),
        interrupts=draw_interrupts(random, hz, tick, shortest_period, random.uniform(0.03, 0.3) / scale),
        shape=shape,
        stages=tuple(draw_work(random, lap * part / sum(stages), tick // 4) for part in stages),
        tasks=tuple(tasks),
        idle=idle,
        clears_cyccnt=random.random() < 0.15,
        names_clock=random.random() < 0.6,
        random_state=random.getrandbits(32),
    )


def draw_troubles(random: Random, live: bool, sampled: bool, timeless: bool) -> tuple[Trouble, ...]:
    """`timeless` if the trace has no clock but its timestamps: no samples, and sleep takes the ticks' period."""
    # A probe's bytes are not damaged. Without samples, nothing shows a change of a few cycles to a timestamp.
    weights = {"halt": 5, "reset": 2, "splice": 0 if live else 3}
    weights |= dict.fromkeys(("lost-byte", "flipped-bit"), 2 if sampled and not live else 0)
    count = weighted(random, {0: 16 if live else 11, 1: 7, 2: 2})
    troubles = []
    for index in range(count):
        kind = weighted(random, weights)
        at = 0.2 + 0.6 * (index + random.uniform(0, 0.6)) / count
        size = log_uniform(random, 8, 2000) if kind == "splice" else random.randrange(8)
        troubles.append(Trouble(kind, at, random.choice((3, 3, 10, 40, 150)), random.random() < 0.6, size))
    return tuple(it for it in troubles if not timeless or it.kind == "reset")


def draw_chip(random: Random, source: str) -> str:
    weights = dict.fromkeys(CHIPS, 1) | {"stm32f407": 5, "stm32h743": 3, "nrf52840": 3, "stm32u5": 2}
    if source == "openocd":
        return weighted(random, {name: weight for name, weight in weights.items() if CHIPS[name].openocd_target})
    if source == "probe":
        return weighted(random, weights | {"rp2040": 2, "stm32f103": 4, "stm32h743": 5})
    return weighted(random, {name: weight for name, weight in weights.items() if CHIPS[name].steps is not None})


def draw_probe(random: Random, source: str, chip: str) -> str | None:
    if source == "openocd":
        return "stlink-v3" if chip == "stm32h743" else random.choice(list(OPENOCD_INTERFACES))
    if source == "probe":
        # An ST-Link cannot select a multidrop port.
        return random.choice([name for name in PROBES if chip != "rp2040" or not name.startswith("stlink")])
    return None


def draw_storm(random: Random, scale: int) -> tuple[Interrupt, ...]:
    """Up to three deep. The least urgent may be preempted hundreds of times in a run."""
    periods = (
        scale * random.choice((STORM_PERIOD, log_uniform(random, STORM_PERIOD, 8000))),
        scale * log_uniform(random, 5000, 40_000),
        random.choice((log_uniform(random, 60_000, 600_000), log_uniform(random, 1_500_000, 2_500_000))),
    )
    shares = (random.uniform(0.01, 0.12), random.uniform(0.01, 0.1), random.uniform(0.05, 0.25) / scale)
    interrupts = []
    for irq, priority, period, share in zip(random.sample(range(32), 3), (1, 4, 6), periods, shares, strict=True):
        spread = period if random.random() < 0.25 else 0
        work = draw_work(random, period * share, period // 4)
        interrupts.append(Interrupt(irq, priority, period - spread // 2, spread, work))
    return (interrupts[0], *random.sample(interrupts[1:], weighted(random, {1: 1, 2: 4})))


def draw_monitored(seed: int) -> Scenario:
    random = Random(seed)
    source = weighted(random, {"probe": 6, "openocd": 1})
    armv6m = source == "probe" and random.random() < 0.3
    name = random.choice(("m0plus", "rp2040")) if armv6m else draw_chip(random, source)
    chip, probe = CHIPS[name], draw_probe(random, source, name)
    has_swo = chip.has_swo and PROBES[str(probe)] > 0
    polls_only = not has_swo or random.random() < 0.15
    troubles = draw_troubles(random, True, False, False)
    # Only the first halt leaves a new cause in DFSR, so a later one must outlast the time between two polls.
    if source == "probe" and [it.kind for it in troubles] == ["halt", "halt"]:
        least = 40 if probe == "cmsis-dap-hid" else 10
        troubles = (troubles[0], replace(troubles[1], milliseconds=max(troubles[1].milliseconds, least)))
    firmware = draw_firmware(random, chip.hz, 0, True)
    # Otherwise it wakes late, or never.
    has_storm = random.random() < 0.85
    interrupts = draw_storm(random, 2 if chip.hz > 32_000_000 else 1) if has_storm else firmware.interrupts
    timed = ["job_0" if firmware.tasks else "stage_0", *(f"IRQ{it.irq}_Handler" for it in interrupts[1:2])]
    forces_monitor = not polls_only and random.random() < 0.4
    # The history has no truth for spans that go as trace.
    has_spans = (polls_only or (forces_monitor and not troubles)) and random.random() < 0.6
    monitor = Monitor(
        armv6m=not chip.has_swo,
        timer=weighted(random, {0: 4, CYCLE_TIMER: 2, MICROSECOND_TIMER: 1}),
        divides_tick=firmware.tick % 8 == 0 and random.random() < 0.25,
        span=random.choice(timed) if has_spans else None,
    )
    # With no cycle counter, only a usual rate of ticks tells the core's clock.
    tells_clock = chip.has_swo or (firmware.tick == chip.hz // 1000 and not monitor.timer and not monitor.divides_tick)
    names_clock = firmware.names_clock or firmware.clears_cyccnt or not tells_clock
    scenario = Scenario(
        seed=seed,
        source=source,
        chip=name,
        probe=probe,
        firmware=replace(firmware, interrupts=interrupts, names_clock=names_clock, monitor=monitor),
        seconds=round(random.uniform(2.6, 3.2) + len(troubles), 3),
        cycles_per_byte=840,
        fifo=weighted(random, {16: 2, 60: 3}),
        gives_baud=not polls_only and (not forces_monitor or random.random() < 0.5),
        polls_only=polls_only,
        troubles=troubles,
        forces_monitor=forces_monitor,
    )
    return replace(scenario, seconds=scenario.seconds + 2) if scenario.is_slow else scenario


def draw_saturated(seed: int) -> Scenario:
    """The real ratio, and a control loop of 14 to 60 kHz at 168 MHz besides the firmware's other interrupts."""
    random = Random(seed)
    hz, period = CHIPS["stm32f407"].hz, log_uniform(random, 2800, 12000)
    firmware = draw_firmware(random, hz, 20_000, True)
    control = Interrupt(31, 0, period, 0, draw_work(random, period * random.uniform(0.03, 0.3), period // 3))
    others = tuple(it for it in firmware.interrupts if it.irq != control.irq)
    return Scenario(
        seed=seed,
        source="probe",
        chip="stm32f407",
        probe=SATURATED_PROBES[seed % len(SATURATED_PROBES)],
        firmware=replace(firmware, interrupts=(control, *others)),
        seconds=SATURATED_SECONDS,
        cycles_per_byte=840,
        fifo=weighted(random, {16: 2, 60: 3}),
        gives_baud=True,
        polls_only=False,
        troubles=(),
    )


def draw_masking(seed: int) -> Scenario:
    """Another seed's, with a critical section of up to a few ticks."""
    random = Random(seed)
    is_monitored = seed >= MASKING_SEEDS.stop - 10
    seeds = MONITORED_SEEDS if is_monitored else range(1, SATURATED_SEEDS.start)
    # Only a sample can name the function that masks, and only whole cycles can hold lateness to 20 of them.
    drawn = map(draw, random.sample(seeds, len(seeds)))
    scenario = next(it for it in drawn if it.prescaler == 1 and (it.sample_period or not it.own_setup))
    tick = scenario.firmware.tick
    longest = log_uniform(random, 200, tick / 4 if is_monitored else 4 * tick)
    masked = Work(longest // 2, longest // 2, 0, random.choice((10, 40)))
    return replace(scenario, seed=seed, firmware=replace(scenario.firmware, masked=masked), troubles=())


def draw_timed(seed: int) -> Scenario:
    random = Random(seed)
    chip, probe = random.choice(("stm32u5", "stm32h5", "lpc55s69")), random.choice(("stlink-v3", "cmsis-dap", "jlink"))
    if seed % 4 == 0:
        full = draw_saturated(seed)
        control, *others = full.firmware.interrupts
        slow = Interrupt(30, 3, log_uniform(random, 40_000, 160_000), 0, draw_work(random, 3000, 20_000))
        firmware = replace(full.firmware, interrupts=(control, slow, *(it for it in others if it.irq != slow.irq)))
        return replace(full, chip=chip, probe=probe, firmware=firmware, seconds=4.5, fifo=60, timed="IRQ30_Handler")
    firmware = replace(draw_firmware(random, CHIPS[chip].hz, 8000, True), names_clock=True)
    shapes = list(timed.BODIES)
    return Scenario(
        seed=seed,
        source="probe",
        chip=chip,
        probe=probe,
        firmware=replace(firmware, timed_shape=shapes[(seed - seed // 4) % len(shapes)]),
        seconds=2.8,
        cycles_per_byte=weighted(random, {20: 4, 160: 1}),
        fifo=60,
        gives_baud=True,
        polls_only=False,
        troubles=draw_troubles(random, True, True, False) if random.random() < 0.5 else (),
        timed=timed.NAME,
    )


def draw_faulty(seed: int) -> Scenario:
    """A board as for the monitor, but half have none, and half have no storm and a roomy link."""
    random, base = Random(-seed), draw_monitored(seed)
    firmware = base.firmware
    assert firmware.monitor
    firmware = replace(
        firmware,
        monitor=replace(firmware.monitor, span=None) if random.random() < 0.5 else None,
        tasks=tuple(replace(task, rounds=0) for task in firmware.tasks),
    )
    if random.random() < 0.5:
        firmware = replace(firmware, interrupts=draw_interrupts(random, firmware.hz, firmware.tick, 20_000, 0.05))
        base = replace(base, gives_baud=False, forces_monitor=False)
    thread = "job_0" if firmware.tasks else "stage_0"
    resets = random.random() < 0.45
    fault = Fault(
        kind=random.choice(FAULT_KINDS if CHIPS[base.chip].has_swo else FAULT_KINDS[:-1]),
        site=random.choice((thread, thread, *(f"IRQ{it.irq}_Handler" for it in firmware.interrupts[:1]))),
        buffers=tuple(random.choice((0, 0, 2, 12)) for _ in range(random.randrange(4))),
        resets=resets,
        is_earlier=not resets and random.random() < 0.3,
    )
    return replace(
        base,
        firmware=replace(firmware, fault=fault),
        forces_monitor=base.forces_monitor and bool(firmware.monitor),
        troubles=(Trouble("fault", 0.75, 0, False, 0),),
    )


def draw_kernel(seed: int) -> Scenario:
    random = Random(seed)
    source = weighted(random, {"probe": 5, "openocd": 1})
    chip = "stm32f407" if source == "openocd" else random.choice(("stm32f407", "stm32f407", "stm32u5", "m0plus"))
    probe = draw_probe(random, source, chip)
    has_swo = CHIPS[chip].has_swo and PROBES[str(probe)] > 0
    kernel = Kernel(
        model=KERNEL_MODELS[seed % len(KERNEL_MODELS)],
        is_troubled=random.random() < 0.7,
        starves=random.random() < 0.2,
        churn=weighted(random, {0: 3, 10: 1, 40: 2, 100: 1}),
        inherits=random.random() < 0.8,
        fills=random.random() < 0.85,
        uses_fpu=chip != "m0plus" and random.random() < 0.5,
        waking=random.choice((None, "radio", "radio")) if has_swo else None,
    )
    hz, no_work = CHIPS[chip].hz, Work(0, 0, 0, 1)
    idle = weighted(random, {"wfi-isb": 5, "wfi": 1})
    firmware = Firmware(hz, hz // 1000, 14, no_work, (), "tasks", (), (), idle, False, True, 0, kernel=kernel)
    return Scenario(
        seed=seed,
        source=source,
        chip=chip,
        probe=probe,
        firmware=firmware,
        seconds=8,
        cycles_per_byte=840,
        fifo=60,
        gives_baud=has_swo and random.random() < 0.35,
        polls_only=not has_swo,
        troubles=draw_troubles(random, True, True, False) if random.random() < 0.4 else (),
    )


def draw(seed: int) -> Scenario:
    if seed in KERNEL_SEEDS:
        return draw_kernel(seed)
    if seed in TIMED_SEEDS:
        return draw_timed(seed)
    if seed in FAULTY_SEEDS:
        return draw_faulty(seed)
    if seed in MASKING_SEEDS:
        return draw_masking(seed)
    if seed in SATURATED_SEEDS:
        return draw_saturated(seed)
    if seed in MONITORED_SEEDS:
        return draw_monitored(seed)
    random = Random(seed)
    source = weighted(random, SOURCES)
    live = source in LIVE_SOURCES
    name = draw_chip(random, source)
    chip, probe = CHIPS[name], draw_probe(random, source, name)
    hz = chip.hz if name == "nrf52840" else weighted(random, {chip.hz: 4, 24_000_000: 1})
    # Through OpenOCD this chip gets 60 to 100 polls a second, and a useful error takes 500.
    extra_seconds = 8 if source == "openocd" and name == "stm32h743" else 0

    has_swo = chip.has_swo and (probe is None or PROBES[probe] > 0)
    highest = PROBES[probe] if probe and has_swo else 4e6 if source == "serial" else math.inf
    ratios = {20: 4, 40: 2, 80: 2, 160: 2, 320: 2, 840: 7}
    ratio = weighted(random, {r: weight for r, weight in ratios.items() if hz * 10 / r <= highest or r == 840})
    # Half of the firmware interrupts seldom enough for its link, most of the time.
    shortest_period = min(100 * ratio, hz // 200) if random.random() < 0.55 else 0
    firmware = draw_firmware(random, hz, shortest_period, live)
    polls_only = live and (not has_swo or random.random() < 0.1)
    listens = probe == "cmsis-dap" and source == "probe" and chip.steps is not None and ratio >= 160
    own_setup = not live or (listens and not polls_only)
    # A sample and its timestamp take 8 bytes. Most users leave half of the link to the interrupts.
    least = min(16, math.ceil(16 * ratio / 1024)) if random.random() < 0.85 else 1
    sample_period = 1024 * log_uniform(random, least, 16) if random.random() < 0.88 else 0
    prescaler = weighted(random, {1: 15, 4: 1, 16: 1, 64: 1} if not live else {1: 1, 4: 1, 16: 1, 64: 1})
    scenario = Scenario(
        seed=seed,
        source=source,
        chip=name,
        probe=probe,
        firmware=firmware,
        seconds=round(random.uniform(1.8, 2.4) if live else random.uniform(0.5, 1.3), 3) + extra_seconds,
        cycles_per_byte=ratio,
        fifo=weighted(random, {16: 2, 60: 3}),
        own_setup=own_setup,
        sample_period=sample_period if own_setup else 0,
        prescaler=prescaler if own_setup else 1,
        tells_prescaler=not live and random.random() < 0.6,
        debug_sleep=random.random() < 0.8,
        joins_late=not live and random.random() < 0.5,
        gives_baud=live and not polls_only and not own_setup and (random.random() < 0.3 or ratio == 840),
        polls_only=polls_only,
        troubles=(),
    )
    stops = name == "nrf52840" or (name.startswith(("stm32f", "stm32h7")) and not scenario.debug_sleep)
    timeless = not live and not sample_period and stops and firmware.idle != "spin"
    scenario = replace(scenario, troubles=draw_troubles(random, live, sample_period > 0, timeless))
    if live and name == "stm32h743" and not own_setup and (not has_swo or random.random() < 0.5):
        return replace(scenario, polls_only=False, gives_baud=False, forces_buffer=has_swo)
    return scenario
