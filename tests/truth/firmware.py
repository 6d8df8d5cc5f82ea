"""Writes a scenario's firmware in C, builds it, and looks up its addresses."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import timed
from scenario import HITS, TRIES, Fault, Firmware, Kernel, Monitor, Work

HERE = Path(__file__).resolve().parent
COMPILER = os.environ.get("ARM_CC") or "arm-none-eabi-gcc"
FLAGS = "-mcpu=cortex-m4 -mthumb -O2 -g -ffreestanding -nostdlib -fno-reorder-functions".split()
FLAGS += [f"-I{HERE}", f"-I{HERE.parents[1] / 'firmware'}"]
IDLES = {"spin": "SPEND(48)", "wfi": '__asm__ volatile("wfi")', "wfi-isb": '__asm__ volatile("dsb\\n wfi\\n isb")'}
FAULTS = {
    "read": "fault_order = REGISTER(fault_order << 28 | 0x20000004);",
    # Its base is a register that no exception frame has.
    "far-write": '__asm__ volatile("mov r5, %0\\n str r5, [r5]" ::"r"(0x30000000) : "r5");',
    "null-call": "((void (*)(void))(fault_order - 1))();",
    "wild-call": "((void (*)(void))(fault_order + 0x30000000))();",
    "trap": '__asm__ volatile("udf #0");',
    "division": "REGISTER(0xe000ed14) |= 1U << 4; fault_order = ticks / (fault_order - 1);",
}


class Place(NamedTuple):
    function: str  # the ELF symbol
    line: tuple[str, int, str]  # the file's name, the line and the function, of the innermost inlined frame


def spend(work: Work) -> Iterator[str]:
    yield f"SPEND({work.least});"
    if work.spread:
        yield f"SPEND(random_below({work.spread}));"
    if work.rare:
        yield f"if (random_below({work.one_in}) == 0)"
        yield f"    SPEND({work.rare});"


def function(name: str, *body: str) -> str:
    return "\n".join([f"FUNCTION {name}(void)", "{", *(f"    {line}" for line in body), "}", ""])


def timed_function(firmware: Firmware, name: str, *body: str) -> str:
    first_handler = [f"IRQ{it.irq}_Handler" for it in firmware.interrupts[:1]]
    if firmware.timed_shape and name in ("stage_0", "job_0", "job_1", *first_handler):
        body = (timed.CALL, *body)
    if firmware.monitor and firmware.monitor.span == name:
        ratio = f'itmtop_span_ratio("unit", "hits", {HITS}, "tries", {TRIES});'
        body = ('itmtop_span_begin("unit");', *body, 'itmtop_span_end("unit");', ratio)
    if firmware.fault and firmware.fault.site == name:
        body = ("if (fault_order)", f"    fault_{len(firmware.fault.buffers)}();", *body)
    return function(name, *body)


def fault_code(fault: Fault) -> Iterator[str]:
    """It faults once 1 is written to fault_order. No call is a function's last act, so each keeps its frame."""
    yield "volatile uint32_t fault_order;\n"
    yield function("fault_0", FAULTS[fault.kind], "ticks++;")
    for index, words in enumerate(fault.buffers):
        buffer = [f"uint32_t buffer[{words}];", '__asm__ volatile("" ::"r"(buffer));'] if words else []
        yield function(f"fault_{index + 1}", *buffer, f"fault_{index}();", "ticks++;")
    reset = ["REGISTER(0xe000ed0c) = 0x05fa0004;"] if fault.resets else []
    yield function("HardFault_Handler", *reset, "for (;;)", "    ;")


def fault_calls(firmware: Firmware, fault: Fault) -> list[str]:
    """The innermost first, as far as the first function of the task or the handler."""
    outer = [] if fault.site.endswith("_Handler") else ["task_0" if firmware.tasks else "application"]
    return [*(f"fault_{index}" for index in range(len(fault.buffers) + 1)), fault.site, *outer]


def handlers(firmware: Firmware) -> Iterator[str]:
    preempt = ["preempt();"] if firmware.tasks else []
    yield function("SysTick_Handler", "ticks++;", *spend(firmware.tick_work), *preempt)
    for timer, it in enumerate(firmware.interrupts):
        rearm = [f"BOARD_TIMER_PERIOD({timer}) = {it.period} + random_below({it.period_spread});"]
        yield timed_function(firmware, f"IRQ{it.irq}_Handler", *(rearm if it.period_spread else []), *spend(it.work))


def thread_code(firmware: Firmware) -> Iterator[str]:
    # As a delay that restarts the counter does.
    clear = ["DWT_CYCCNT = 0;"] if firmware.clears_cyccnt else []
    first = clear
    if firmware.masked:
        mask, unmask = '__asm__ volatile("cpsid i");', '__asm__ volatile("cpsie i");'
        yield function("masking", mask, *spend(firmware.masked), unmask)
        first = [*clear, f"if (random_below({firmware.masked.one_in}) == 0)", "    masking();"]
    for index, work in enumerate(firmware.stages):
        yield timed_function(firmware, f"stage_{index}", *(first if index == 0 else []), *spend(work))
    for index, task in enumerate(firmware.tasks):
        yield timed_function(firmware, f"job_{index}", *(first if index == 0 else []), *spend(task.work))
        due = f"round * {task.every}"
        yield function(
            f"task_{index}",
            "for (uint32_t round = 1;; round++) {",
            f"    job_{index}();",
            f"    wait_until({f'round < {task.rounds} ? {due} : UINT32_MAX' if task.rounds else due});",
            "}",
        )
    if firmware.shape == "in-step":
        yield function("await_tick", "for (const uint32_t seen = ticks; ticks == seen;)", "    IDLE();")


def application(firmware: Firmware) -> Iterator[str]:
    if firmware.clears_cyccnt:
        yield "start_cycle_counter();"
    if firmware.monitor:
        yield "link_monitor();"
    divider = 8 if firmware.monitor and firmware.monitor.divides_tick else 1
    yield f"start_tick({firmware.tick_priority}, {firmware.tick}, {divider});"
    for timer, it in enumerate(firmware.interrupts):
        yield f"SPEND({it.irq * 37});"
        yield f"start_timer({timer}, {it.irq}, {it.priority}, {it.period});"
    for index in range(len(firmware.tasks)):
        yield f'create_task({index}, "task {index}", task_{index});'
    if firmware.tasks:
        yield "start_kernel();"
        return
    yield "for (;;) {"
    if firmware.shape == "in-step":
        yield "    await_tick();"
    yield from (f"    stage_{index}();" for index in range(len(firmware.stages)))
    yield "}"


def vectors(firmware: Firmware) -> str:
    named = {0: "(void (*)(void))stack_top", 1: "Reset_Handler", 15: "SysTick_Handler"}
    named |= {14: "PendSV_Handler"} if firmware.tasks else {}
    named |= {3: "HardFault_Handler"} if firmware.fault else {}
    named |= {16 + it.irq: f"IRQ{it.irq}_Handler" for it in firmware.interrupts}
    rows = "".join(f"    {named.get(number, 'Default_Handler')},\n" for number in range(48))
    return f'__attribute__((section(".isr_vector"), used)) void (*const vectors[])(void) = {{\n{rows}}};\n'


def source(firmware: Firmware) -> str:
    return "\n".join(
        [
            f"#define CORE_HZ {firmware.hz}",
            f"#define RANDOM_STATE {firmware.random_state}U",
            f"#define TASK_COUNT {len(firmware.tasks)}",
            f"#define IDLE() {IDLES[firmware.idle]}",
            '#include "runtime.h"\n',
            '#include "itmtop.h"\n\nvoid link_monitor(void);\n' if firmware.monitor else "",
            "uint32_t SystemCoreClock = CORE_HZ;\n" if firmware.names_clock else "",
            timed.source(firmware.timed_shape) if firmware.timed_shape else "",
            *(fault_code(firmware.fault) if firmware.fault else []),
            *handlers(firmware),
            *thread_code(firmware),
            function("application", *application(firmware)),
            vectors(firmware),
        ]
    )


def tool(name: str, *arguments: str | Path, text: str = "") -> str:
    command = [COMPILER.removesuffix("gcc") + name, *arguments]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def build_monitor(monitor: Monitor, directory: Path) -> Path:
    """Apart, since the rest of the firmware is for a Cortex-M4, whose code the board runs on every chip."""
    code, built = directory / "monitor.c", directory / "monitor.o"
    code.write_text('#include "itmtop.h"\n\nvoid link_monitor(void)\n{\n    itmtop_monitor();\n}\n')
    core = ["-mcpu=cortex-m0plus"] if monitor.armv6m else []
    tool("gcc", *FLAGS, *core, f"-DITMTOP_MONITOR_TIMER={monitor.timer:#x}", "-c", "-o", built, code)
    return built


def build_model(kernel: Kernel, idle: str, path: Path) -> None:
    top = HERE.parents[1]
    fixtures = top / "tests/fixtures/kernels"
    options = {
        "HEALTHY": not kernel.is_troubled,
        "STARVE": kernel.starves,
        f"CHURN={kernel.churn}": kernel.churn,
        "NO_INHERITANCE": not kernel.inherits,
        "NO_FILL": not kernel.fills,
        "USES_FPU": kernel.uses_fpu,
        "IDLE_WITHOUT_ISB": idle == "wfi",
        f'MODEL="{fixtures}/models/{kernel.model}.h"': True,
    }
    flags = [*FLAGS, f"-I{top}", *(f"-D{name}" for name, is_on in options.items() if is_on)]
    sources = (fixtures / "scheduler.c", fixtures / "troubles.c")
    tool("gcc", *flags, "-T", top / "firmware/demo/demo.ld", "-o", path, *sources)


class Image:
    def __init__(self, firmware: Firmware, directory: Path) -> None:
        self.path = directory / "firmware.elf"
        if firmware.kernel:
            build_model(firmware.kernel, firmware.idle, self.path)
        else:
            code = directory / "firmware.c"
            code.write_text(source(firmware))
            monitor = [build_monitor(firmware.monitor, directory)] if firmware.monitor else []
            tool("gcc", *FLAGS, "-T", HERE / "firmware.ld", "-o", self.path, code, *monitor)
        rows = [line.split() for line in tool("nm", "-S", self.path).splitlines()]
        self.symbols = {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4}
        self.task_pointer = next((int(row[0], 16) for row in rows if row[-1] in ("pxCurrentTCB", "current_task")), 0)
        start, size = self.symbols.get("tasks", (0, 0))
        self.idle_task = start + size - size // (len(firmware.tasks) + 1) if firmware.tasks else None

    def places(self, addresses: Iterable[int]) -> dict[int, Place]:
        ordered = sorted(addresses)
        lines = tool("addr2line", "-fse", self.path, text="".join(f"{it:x}\n" for it in ordered)).splitlines()
        places = {}
        for address, inlined, position in zip(ordered, lines[::2], lines[1::2], strict=True):
            file, line = position.split()[0].split(":")
            name = next((name for name, (start, size) in self.symbols.items() if 0 <= address - start < size), "")
            places[address] = Place(name, (file, int(line) if line.isdigit() else 0, inlined))
        return places
