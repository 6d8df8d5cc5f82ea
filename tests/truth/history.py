"""Reads the board's history. Time is in ticks of the core's oscillator, and stands still while the core is halted."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from stretch import Curve

# A context is an exception's number, or for thread mode the task's id, which is an address or 0.
EXCEPTION_LIMIT = 512


class Span(NamedTuple):
    first: int
    last: int
    length: int


class Switch(NamedTuple):
    time: int
    task: int


class Page(NamedTuple):
    first: int
    last: int
    cycles: dict[tuple[int, int], int]  # by context and address


class History:
    def __init__(self, path: Path, idle_task: int | None) -> None:
        self.entries: dict[int, list[int]] = defaultdict(list)
        self.selves: dict[int, list[Span]] = defaultdict(list)
        self.walls: dict[int, list[Span]] = defaultdict(list)
        self.switches: list[Switch] = []
        self.contexts: dict[int, Curve] = defaultdict(Curve)  # sleep included
        self.loads = {name: Curve() for name in ("interrupts", "thread", "sleep", "cpu")}
        self.outside_handlers = Curve()
        self.pages: list[Page] = []
        self.breaks: list[int] = []  # halts and resets
        self.listens: list[int] = []  # when a receiver was turned on
        self.first_poll: int | None = None
        self.clock_stops: list[int] = []

        self._idle_task = idle_task
        self._halted = Curve()
        self._open_runs: list[list[int]] = []  # number, entry, and the wall time of runs nested in it
        self._state, self._task = "run", 0
        self._ticks = self._now = 0
        with path.open() as file:
            for line in file:
                ticks, event, *values = line.split()
                self._advance(int(ticks))
                self._take(event, [int(value) for value in values])

    def time_of(self, ticks: float) -> float:
        """From the board's own count of ticks, which runs on in a halt."""
        return ticks - self._halted.at(ticks)

    def _advance(self, ticks: int) -> None:
        passed, first = ticks - self._ticks, self._now
        self._ticks = ticks
        if not passed:
            return
        if self._state == "halt":
            self._halted.add(ticks - passed, ticks, passed)
            return
        self._now += passed
        context = self._open_runs[-1][0] if self._open_runs else self._task
        part = "sleep" if self._state == "sleep" else "interrupts" if self._open_runs else "thread"
        self.contexts[context].add(first, self._now, passed)
        self.loads[part].add(first, self._now, passed)
        if part != "interrupts":
            self.outside_handlers.add(first, self._now, passed)
        if part != "sleep" and context != self._idle_task:
            self.loads["cpu"].add(first, self._now, passed)

    def _take(self, event: str, values: list[int]) -> None:
        now = self._now
        if event == "enter":
            self.entries[values[0]].append(now)
            self._open_runs.append([values[0], now, 0])
        elif event == "exit":
            number, entry, nested = self._open_runs.pop()
            self.walls[number].append(Span(entry, now, now - entry))
            self.selves[number].append(Span(entry, now, now - entry - nested))
            if self._open_runs:
                self._open_runs[-1][2] += now - entry
        elif event in ("run", "sleep", "halt"):
            self._state = event
            self.breaks += [now] if event == "halt" else []
            self.clock_stops += [now] if values[0] else []
        elif event == "task":
            self.switches += [Switch(now, values[0])] if values[0] != self._task else []
            self._task = values[0]
        elif event == "code":
            cycles = dict(zip(zip(values[::3], values[1::3]), values[2::3]))
            self.pages.append(Page(self.pages[-1].last if self.pages else now, now, cycles))
        elif event == "reset":
            self._open_runs.clear()
            self.breaks.append(now)
        elif event == "listen":
            self.listens += [now] if values[0] else []
        elif event == "poll":
            self.first_poll = now
        else:
            raise ValueError(f"the board's history has an unknown event, {event}")
