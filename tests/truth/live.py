"""Runs itmtop on the board in real time, through a virtual probe or real OpenOCD."""

import json
import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from bench import (
    BUILD,
    ITMTOP,
    PATIENCE_SECONDS,
    STOP_SECONDS,
    TOP,
    KernelFacts,
    Outcome,
    read_report,
    reporting,
    running,
    setup_commands,
)
from chips import CHIPS
from firmware import Image
from history import History
from scenario import OPENOCD_INTERFACES, Kernel, Scenario, Trouble
from stretch import Range, Stretch

# What came this long after itmtop began to capture or to poll must be in the report.
START_SECONDS = 0.15
# The figures may start only once the monitor has measured its clock, so long after its first run.
WAKING_SECONDS = 0.6
SLOW_WAKING_SECONDS = 1.8
# Or once the comparators are proved, which a full link makes slower.
PROVING_SECONDS = 1.2
SLOW_PROVING_SECONDS = 2.6
# Troubles wait for this long, so that most come after the set-up.
SETUP_SECONDS = 0.6
# Of each task in a model of a kernel.
STACK_BYTES = 1024


class Rig:
    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment

    def tell(self, line: str) -> bytes:
        command = [self.environment["BOARD_ASK"], line]
        return subprocess.run(command, env=self.environment, stdout=subprocess.PIPE, check=True).stdout

    def ask(self, line: str) -> Any:
        return json.loads(self.tell(line))

    def seconds(self) -> float:
        return float(self.ask("status")["nanoseconds"]) / 1e9

    def sleep(self, seconds: float) -> None:
        """By the rig's clock."""
        subprocess.run(["sleep", f"{max(0, seconds):.6f}"], env=self.environment, check=True)


def order_fault(image: Image) -> str:
    return f"poke {image.symbols['fault_order'][0]:#x} 1"


@contextmanager
def plugged_in(scenario: Scenario, image: Image, directory: Path) -> Iterator[Rig]:
    lines = [f"fifo {scenario.fifo}", "history history", "run 5", "timing on"]
    lines[:0] = [f"task-pointer {image.task_pointer:#x}"] if scenario.firmware.kernel else []
    lines += [f"follow-function {image.symbols[scenario.timed][0]}"] if scenario.timed else []
    if (fault := scenario.firmware.fault) and fault.is_earlier:
        lines += ["run 100", order_fault(image), "run 300"]
    lines += setup_commands(scenario, image) if scenario.own_setup else []
    command = ["env", f"TOP_BUILDDIR={BUILD}", str(TOP / "tests/board/with-probe"), str(scenario.probe)]
    command += [f"--chip={scenario.chip}", f"--firmware={image.path}", *(f"--do={line}" for line in lines)]
    # It prints its environment, and keeps the rig up until its input ends.
    command += ["--", "sh", "-c", r"env -0; printf '\0'; exec cat >/dev/null"]
    with subprocess.Popen(command, cwd=directory, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as host:
        assert host.stdout
        text = b""
        while not text.endswith(b"\0\0"):
            if not (more := os.read(host.stdout.fileno(), 65536)):
                raise RuntimeError("the rig did not start")
            text += more
        yield Rig(dict(setting.split("=", 1) for setting in text.decode().split("\0") if setting))


@contextmanager
def openocd(scenario: Scenario, rig: Rig, directory: Path) -> Iterator[int]:
    """Gives the Tcl port."""
    log = directory / "openocd.log"
    interface = OPENOCD_INTERFACES[str(scenario.probe)]
    command = ["openocd", "-c", "gdb_port disabled; telnet_port disabled; tcl_port 0"]
    command += ["-f", f"interface/{interface}.cfg", "-f", f"target/{CHIPS[scenario.chip].openocd_target}.cfg"]
    command += ["-c", "init; echo ready"]
    with log.open("w") as out, running(command, env=rig.environment, stdout=out, stderr=out) as process:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := re.search(r"(?s)(?=.*\nready\n).*port (\d+) for tcl", log.read_text())):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"OpenOCD did not start: see {log}")
            time.sleep(0.01)
        yield int(found[1])


def cause(trouble: Trouble, rig: Rig, tcl_port: int | None) -> None:
    if trouble.kind == "reset":
        rig.tell("reset")
    elif tcl_port is None:
        rig.tell(f"pause {trouble.milliseconds} {'on' if trouble.in_handler else 'off'}")
        rig.sleep(trouble.milliseconds / 1000)
    else:
        with socket.create_connection(("127.0.0.1", tcl_port), PATIENCE_SECONDS) as connection:
            connection.sendall(f"halt; sleep {trouble.milliseconds:.0f}; resume\x1a".encode())
            while connection.recv(4096)[-1:] not in (b"\x1a", b""):
                pass


def options(scenario: Scenario, tcl_port: int | None) -> list[str]:
    has_swo = CHIPS[scenario.chip].has_swo and scenario.probe != "cmsis-dap-no-swo"
    return [
        *(["-i", f"openocd:127.0.0.1:{tcl_port}"] if tcl_port else ["-i", "usb"]),
        *([f"--baud={scenario.baud}"] if scenario.gives_baud else []),
        *(["--poll"] if scenario.polls_only and has_swo else []),
        *(["--via=buffer"] if scenario.forces_buffer else []),
        *(["--monitor=on"] if scenario.forces_monitor else []),
        *([f"--time-function={scenario.timed}"] if scenario.timed else []),
        *([f"--wakes={kernel.waking}"] if (kernel := scenario.firmware.kernel) and kernel.waking else []),
        *(["--no-setup"] if scenario.own_setup else []),
        *("-o", "run.itmtop", "--force"),
    ]


def stretch_of(history: History, report: dict[str, Any], scenario: Scenario, spawned: float, stop: Range) -> Stretch:
    """itmtop chooses when to begin. It may take until its receiver has the last of the rates that it tries."""
    hz = scenario.firmware.hz
    lag = (report["source"].get("buffer_lag_ms") or 0) / 1000
    end = Range(stop.low - (STOP_SECONDS + lag) * hz, stop.high)
    began = [time for time in (*history.listens, history.first_poll) if time is not None and spawned < time < end.low]
    if history.first_wrapped is not None:
        # If it claims to have missed nothing, it woke after the last halt or reset.
        breaks = history.breaks if (report.get("monitor") or {}).get("whole") else []
        woken = max([history.first_wrapped, *(time + round(SETUP_SECONDS * hz) for time in breaks if time < end.low)])
        began.append(woken + round((SLOW_WAKING_SECONDS if scenario.is_slow else WAKING_SECONDS) * hz))
    if scenario.timed and began:
        is_slow = scenario.cycles_per_byte > 20 or scenario.troubles
        began.append(min(began) + round((SLOW_PROVING_SECONDS if is_slow else PROVING_SECONDS) * hz))
    # At a given rate on a known chip there is no search, and each later start is that of a turn.
    latest = min((min if scenario.is_saturated else max)(began, default=end.low) + START_SECONDS * hz, end.low - 1)
    start = Range(spawned, latest)
    # An exact length narrows that. One that does not fit is judged against these limits, and fails.
    if report["certainty"].get("seconds") == "exact" and not any(time > spawned for time in history.breaks):
        length = report["seconds"] * hz
        narrowed = Range(max(start.low, end.low - length), min(start.high, end.high - length))
        start = narrowed if narrowed.low <= narrowed.high else start
    return Stretch(start, end)


def read_kernel_facts(scenario: Scenario, kernel: Kernel, image: Image, rig: Rig, directory: Path) -> KernelFacts:
    def words(name: str) -> list[int]:
        start, size = image.symbols[name]
        return [word for address in range(start, start + size, 4) if (word := rig.ask(f"peek {address}"))]

    # The lowest word may be a guard.
    used = [STACK_BYTES - 4 - 4 * rig.ask(f"repeats {low + 4}") for low in words("stack_addresses")]
    reports = []
    for tenths in range(10, round(scenario.seconds * 10) - 10, 4):
        command = [str(ITMTOP), "report", "--json", f"--time=,{tenths / 10}s", "run.itmtop"]
        if not (done := subprocess.run(command, cwd=directory, capture_output=True, check=False)).returncode:
            reports.append(json.loads(done.stdout))
    return KernelFacts(kernel, words("block_addresses"), used, reports, scenario.is_slow)


def run(scenario: Scenario, image: Image, directory: Path) -> Outcome:
    with ExitStack() as stack:
        rig = stack.enter_context(plugged_in(scenario, image, directory))
        tcl_port = stack.enter_context(openocd(scenario, rig, directory)) if scenario.source == "openocd" else None
        before = rig.ask("status")
        process = stack.enter_context(reporting(directory, options(scenario, tcl_port), env=rig.environment))
        origin = rig.seconds()
        for trouble in scenario.troubles:
            due = origin + SETUP_SECONDS + trouble.at * (scenario.seconds - SETUP_SECONDS)
            rig.sleep(due - rig.seconds())
            if trouble.kind == "fault":
                rig.tell(order_fault(image))
            else:
                cause(trouble, rig, tcl_port)
        rig.sleep(origin + scenario.seconds - rig.seconds())
        at_signal, probe = rig.ask("status"), rig.ask("probe-status")
        process.send_signal(signal.SIGINT)
        report = read_report(directory, process)
        after = rig.ask("status")
        log = rig.ask("log")["entries"] if scenario.firmware.fault else []
        kernel = scenario.firmware.kernel
        facts = read_kernel_facts(scenario, kernel, image, rig, directory) if kernel else None

    hz = scenario.firmware.hz
    history = History(directory / "history", facts.blocks[0] if facts else image.idle_task)
    spawned, signalled, ended = (history.time_of(it["nanoseconds"] * hz / 1e9) for it in (before, at_signal, after))
    overrun = probe["lost"] or report["losses"]["probe_overruns"]
    lags = report["source"].get("buffer_lag_ms")
    roomy = not (overrun or lags or at_signal["overflows"] or at_signal["late_timestamps"])
    stretch = stretch_of(history, report, scenario, spawned, Range(signalled, ended))
    # In turns, packets are left out that the chip was never asked for.
    took_turns = report["losses"]["set_ups"] and not roomy
    dropped = None if overrun or took_turns else at_signal["dropped_packets"]
    faults = tuple(it for it in log if it["event"] == "fault")
    return Outcome(report, history, stretch, roomy, dropped, faults, facts)
