"""Reads the board's history. Time is in ticks of the core's oscillator, and stands still while the core is halted."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from stretch import Curve

# A context is an exception's number, or for thread mode the task's id, which is an address or 0.
EXCEPTION_LIMIT = 512
# The parts of a run that the monitor wraps.
HANDLER, MONITOR, STACKING = range(3)
SYSTICK = 15
# The heads of itmtop.h's records, without the id.
BEGIN, END, RATIO = 0xB1, 0xB2, 0xB4


class Span(NamedTuple):
    first: int
    last: int
    length: int
    doubt: int = 0  # how much longer it is, if what preempted the monitor's code counts as inside it


@dataclass
class Run:
    """One that is open. `entered`, `called` and `returned` are in time without the monitor's."""

    number: int
    entry: int
    entered: int
    called: int | None = None
    returned: int | None = None
    part: int = HANDLER
    self_time: int = 0
    own_time: int = 0  # the monitor's
    loose: int = 0  # stacking that may be this run's, or that of the one beneath
    inherited: int = 0  # what was loose in the runs that preempted its handler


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
        self.lateness: dict[tuple[int, int], int] = {}  # by number and entry: preemption before the handler began
        self.pends: dict[int, list[int]] = defaultdict(list)
        self.missed: dict[int, list[int]] = defaultdict(list)  # pends that found it pending
        self.delays: dict[int, list[Span]] = defaultdict(list)  # from a pend to its entry
        self.switches: list[Switch] = []
        self.contexts: dict[int, Curve] = defaultdict(Curve)  # sleep and the monitor included
        self.monitor = Curve()  # its own time
        self.samplers: set[int] = set()  # the exceptions that it borrowed, whose runs call no handler
        self.handlers: dict[int, Curve] = defaultdict(Curve)  # what is surely the handler's
        self.doubts: dict[int, Curve] = defaultdict(Curve)  # what may be
        self.first_wrapped: int | None = None
        self.operations: list[Span] = []  # of the one unit: from the return of a hook to the call of the next
        self.records: dict[int, list[int]] = defaultdict(list)  # by head
        # By the address of a function that the board follows.
        self.calls: dict[int, list[int]] = defaultdict(list)
        self.call_selves: dict[int, list[Span]] = defaultdict(list)
        self.call_walls: dict[int, list[Span]] = defaultdict(list)
        self.loads = {name: Curve() for name in ("interrupts", "thread", "sleep", "cpu")}
        self.outside_handlers = Curve()
        self.pages: list[Page] = []
        self.breaks: list[int] = []  # halts and resets
        self.listens: list[int] = []  # when a receiver was turned on
        self.first_poll: int | None = None
        self.clock_stops: list[int] = []
        self.notes: list[tuple[int, int]] = []  # the time and the word

        self._idle_task = idle_task
        self._halted = Curve()
        self._open_runs: list[Run] = []
        self._pending: dict[int, int] = {}  # since when
        self._hook = (0, 0, 0)  # the last call: its head, its time, and the runs so far
        self._begun: tuple[int, int] | None = None  # the operation under way: its time and doubt
        self._state, self._task = "run", 0
        self._ticks = self._now = self._unmonitored = self._runs = 0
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
        self._advance_run(first, passed)
        context = self._open_runs[-1].number if self._open_runs else self._task
        part = "sleep" if self._state == "sleep" else "interrupts" if self._open_runs else "thread"
        self.contexts[context].add(first, self._now, passed)
        self.loads[part].add(first, self._now, passed)
        if part != "interrupts":
            self.outside_handlers.add(first, self._now, passed)
        if part != "sleep" and context != self._idle_task:
            self.loads["cpu"].add(first, self._now, passed)

    def _advance_run(self, first: int, passed: int) -> None:
        run = self._open_runs[-1] if self._open_runs else None
        if run and run.part == MONITOR:
            run.own_time += passed
            self.monitor.add(first, self._now, passed)
            return
        self._unmonitored += passed
        if run and run.part == STACKING:
            run.loose += passed
        elif run:
            run.self_time += passed
            self.handlers[run.number].add(first, self._now, passed)

    def _change_part(self, part: int) -> None:
        run = self._open_runs[-1]
        if self.first_wrapped is None:
            self.first_wrapped = self._now
        if part == HANDLER:
            run.called = self._unmonitored
            if late := self._now - run.entry - run.own_time:
                self.lateness[run.number, run.entry] = late
        elif run.part == HANDLER and run.called is not None:
            run.returned = self._unmonitored
        run.part = part

    def _exit(self) -> None:
        run, now = self._open_runs.pop(), self._now
        if run.part == MONITOR and run.called is None and run.number > SYSTICK:
            self.samplers.add(run.number)
        longest = self._unmonitored - run.entered
        wall = (run.returned or self._unmonitored) - (run.called or run.entered)
        self.walls[run.number].append(Span(run.entry, now, wall, longest - wall))
        self.selves[run.number].append(Span(run.entry, now, run.self_time, run.loose + run.inherited))
        if run.loose or run.inherited:
            self.doubts[run.number].add(now, now, run.loose + run.inherited)
        if self._open_runs and self._open_runs[-1].part == HANDLER:
            self._open_runs[-1].inherited += run.loose
        elif self._open_runs:
            self._open_runs[-1].loose += run.loose

    def _leave_hook(self) -> None:
        head, called, runs = self._hook
        doubt = self._now - called if self._runs != runs else 0
        self.records[head].append(self._now)
        if head == BEGIN:
            self._begun = (self._now, doubt)
        elif head == END and self._begun:
            began, earlier = self._begun
            self.operations.append(Span(began, self._now, called - began, earlier + doubt))
            self._begun = None

    def _return(self, function: int, began: int, ended: int) -> None:
        first, last = round(self.time_of(began)), round(self.time_of(ended))
        own = self.contexts[self._open_runs[-1].number if self._open_runs else self._task]
        self.call_walls[function].append(Span(first, last, last - first))
        self.call_selves[function].append(Span(first, last, round(own.at(last) - own.at(first))))

    def _take(self, event: str, values: list[int]) -> None:
        now = self._now
        if event == "enter":
            self.entries[values[0]].append(now)
            self._open_runs.append(Run(values[0], now, self._unmonitored))
            self._runs += 1
            if (pended := self._pending.pop(values[0], None)) is not None:
                self.delays[values[0]].append(Span(pended, now, now - pended))
        elif event == "pend":
            self.pends[values[0]].append(now)
            self.missed[values[0]] += [now] if values[0] in self._pending else []
            self._pending.setdefault(values[0], now)
        elif event == "exit":
            self._exit()
        elif event == "part":
            self._change_part(values[0])
        elif event == "call":
            self.calls[values[0]].append(now)
        elif event == "return":
            self._return(*values)
        elif event == "hook":
            self._hook = (values[0] >> 8, now, self._runs)
        elif event == "hooked":
            self._leave_hook()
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
            self._pending.clear()
            self._begun = None
            self.breaks.append(now)
        elif event == "listen":
            self.listens += [now] if values[0] else []
        elif event == "note":
            self.notes.append((now, values[0]))
        elif event == "poll":
            self.first_poll = now
        else:
            raise ValueError(f"the board's history has an unknown event, {event}")
