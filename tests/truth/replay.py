"""Runs itmtop on a capture: from a file, or at the pace at which it was made through a pipe, a socket or a terminal."""

import os
import signal
import socket
import subprocess
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bench import (
    MOST_BEHIND_SECONDS,
    PATIENCE_SECONDS,
    STOP_SECONDS,
    FellBehind,
    NoReport,
    Outcome,
    read_report,
    reporting,
)
from capture import EDGE_BYTES, Capture, capture
from firmware import Image
from history import History
from scenario import Scenario
from stretch import Range, Stretch

Process = subprocess.Popen[bytes]
Link = Iterator[tuple[Process, Callable[[bytes], object]]]

STEP_SECONDS = 0.002


def options(scenario: Scenario) -> list[str]:
    told = scenario.tells_prescaler and scenario.prescaler > 1
    return [
        f"--clock={scenario.firmware.hz}",
        *(["--tasks=dwt:1"] if scenario.firmware.tasks else []),
        *([f"--timestamp-prescaler={scenario.prescaler}"] if told else []),
    ]


def await_condition(process: Process, is_met: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_met():
        if process.poll() is not None or time.monotonic() > deadline:
            raise NoReport("itmtop did not open its input")
        time.sleep(STEP_SECONDS)


def has_started_to_read(process: Process) -> bool:
    """Its source has a thread of its own."""
    return len(os.listdir(f"/proc/{process.pid}/task")) > 1


@contextmanager
def through_pipe(scenario: Scenario, directory: Path) -> Link:
    with reporting(directory, ["-i", "-", *options(scenario)], stdin=subprocess.PIPE) as process:
        assert process.stdin
        descriptor = process.stdin.fileno()
        await_condition(process, lambda: has_started_to_read(process))
        yield process, lambda data: os.write(descriptor, data)


@contextmanager
def through_socket(scenario: Scenario, directory: Path) -> Link:
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE_SECONDS)
        with reporting(directory, ["-i", f"tcp:127.0.0.1:{server.getsockname()[1]}", *options(scenario)]) as process:
            with server.accept()[0] as connection:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                yield process, connection.sendall


@contextmanager
def through_terminal(scenario: Scenario, directory: Path) -> Link:
    master, slave = os.openpty()
    try:
        with reporting(directory, ["-i", os.ttyname(slave), f"--baud={scenario.baud}", *options(scenario)]) as process:
            await_condition(process, lambda: not termios.tcgetattr(slave)[3] & termios.ICANON)
            await_condition(process, lambda: has_started_to_read(process))
            # Once itmtop has gone, nothing empties the terminal.
            os.set_blocking(master, False)
            yield process, lambda data: write_while_running(process, master, data)
    finally:
        os.close(master)
        os.close(slave)


def write_while_running(process: Process, descriptor: int, data: bytes) -> None:
    while data and process.poll() is None:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:
            time.sleep(STEP_SECONDS / 4)


LINKS = {"pipe": through_pipe, "tcp": through_socket, "serial": through_terminal}


def play(trace: Capture, process: Process, write: Callable[[bytes], object]) -> float:
    """Until the end of a pipe, or else until itmtop has obeyed SIGINT. Returns the board's time by then."""
    origin = time.monotonic() - trace.begin
    sent, now, behind, stopped = trace.index(trace.begin), trace.begin, 0.0, False
    with suppress(ConnectionError):
        while sent < len(trace.data) and process.poll() is None:
            time.sleep(STEP_SECONDS)
            before, now = now, time.monotonic() - origin
            behind = behind if stopped else max(behind, now - before - STEP_SECONDS)
            due = trace.index(now)
            write(trace.data[sent:due])
            sent = due
            if now >= trace.end and not stopped and not process.stdin:
                process.send_signal(signal.SIGINT)
                stopped = True
    if process.stdin:
        process.stdin.close()
    elif not stopped:
        process.send_signal(signal.SIGINT)
    if behind > MOST_BEHIND_SECONDS:
        raise FellBehind(f"the replay was {behind * 1000:.0f} ms late")
    return now


def stretch_of(trace: Capture, history: History, hz: int, stop: Range) -> Stretch:
    """`stop` is when itmtop stopped taking bytes."""
    first, last = trace.index(trace.begin), trace.index(stop.low) - 1
    # The first timestamp counts from the one before it, which a full link may have held up for any time.
    earliest = (
        trace.times[first - EDGE_BYTES] - trace.latency if first >= EDGE_BYTES and trace.roomy else trace.trace_on
    )
    start = (max(earliest, trace.trace_on), trace.times[first + EDGE_BYTES])
    end = (trace.times[last - EDGE_BYTES] - trace.latency, stop.high)
    return Stretch(*(Range(history.time_of(low * hz), history.time_of(high * hz)) for low, high in (start, end)))


def run(scenario: Scenario, image: Image, directory: Path) -> Outcome:
    trace = capture(scenario, image, directory)
    (directory / "trace.bin").write_bytes(trace.data[trace.index(trace.begin) : trace.index(trace.end)])
    stop = Range(trace.end, trace.end)
    if scenario.source == "file":
        with reporting(directory, ["trace.bin", *options(scenario)]) as process:
            report = read_report(directory, process)
    else:
        with LINKS[scenario.source](scenario, directory) as (process, write):
            ended = play(trace, process, write)
            report = read_report(directory, process)
        if scenario.source != "pipe":
            stop = Range(trace.end - STOP_SECONDS, max(ended, trace.end))
    history = History(directory / "history", image.idle_task)
    return Outcome(report, history, stretch_of(trace, history, scenario.firmware.hz, stop), trace.roomy, trace.dropped)
