"""Holds states, stacks, heaps, findings and wakes against what a model of a kernel noted in the history."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from bench import KernelFacts
from history import Span
from scenario import Kernel
from stretch import Range

if TYPE_CHECKING:
    from judge import Judge

Json = dict[str, Any]

# As in tests/fixtures/kernels/scheduler.c and troubles.c.
STATES = (None, "ready", "blocked", "sleeping", "suspended")
OBJECTS = (None, "flash", "fs", "bus", "spi", "packets", "never", "pulses")
HEAP_NOTE = 0xFF
LEAK_BYTES_A_CYCLE = 24 / 401009
# A model's priority is the first number plus the second times the urgency.
PRIORITIES = {"zephyr": (10, -1), "threadx": (20, -1), "chibios": (1, 1)}
# A model notes a state within so many cycles of writing it.
NOTE_CYCLES = 40
# A reading is at most so many seconds old, where reading is not slow.
OLDEST_SECONDS = 4


class State(NamedTuple):
    state: str | None
    urgency: int
    blocked_on: str | None
    owner: str | None


class Notes:
    def __init__(self, kernel: Kernel, notes: list[tuple[int, int]]) -> None:
        self.names = ["idle", "control", "radio", "ota", "storage", "deep", "paused", "logger"]
        self.names += ["hog", "unlucky"] * kernel.starves + ["churn 1", "churn 2", "churn 3"] * bool(kernel.churn)
        self.states: dict[str, list[tuple[int, State]]] = defaultdict(list)
        self.free = [(time, word & 0xFFFFFF) for time, word in notes if word >> 24 == HEAP_NOTE]
        for time, word in notes:
            if word >> 24 != HEAP_NOTE:
                owner = self.names[(word & 0xFF) - 1] if word & 0xFF else None
                state = State(STATES[word >> 20 & 0xF], word >> 16 & 0xF, OBJECTS[word >> 8 & 0xFF], owner)
                self.states[self.names[word >> 24]].append((time, state))

    def held(self, name: str, within: Range) -> set[State]:
        changes = [*self.states[name], (float("inf"), None)]
        return {it for (since, it), (until, _) in pairwise(changes) if it and since <= within.high and until > within.low}

    def wakes(self, name: str) -> list[int]:
        pairs = pairwise(self.states[name])
        return [time for (_, old), (time, new) in pairs if old.state != "ready" and new.state == "ready"]


def claim(judge: "Judge", kind: str, subject: str, value: Any, truths: Any, due: bool = False) -> None:
    """`truths` has each value that would be right."""
    if value is None:
        judge.verdict(kind, subject, "withheld", f"withheld; it is in {truths}" if due else None)
    else:
        judge.verdict(kind, subject, "exact", None if value in truths else f"{value}, but it is in {truths}")


def judge_states(judge: "Judge", kernel: Kernel, notes: Notes, report: Json, within: Range, due: bool) -> None:
    """What is shown of a task must have been true all at one time."""
    first, step = PRIORITIES.get(kernel.model, (0, 1))
    for row in report["tasks"]:
        name, state = row["name"], "ready" if row["state"] == "running" else row["state"]
        if name in notes.names:
            shown = state and State(state, (row["priority"] - first) * step, row["blocked_on"], row["owner"])
            if shown and shown.owner and shown.owner.startswith("0x"):
                continue  # the holder had not been read yet, and is shown by its address
            is_still = name in ("deep", "paused")
            claim(judge, "task.state", name, shown, notes.held(name, within), due and is_still)
            base = notes.states[name][0][1].urgency
            claim(judge, "task.base_priority", name, row["base_priority"], {first + step * base})
    claim(judge, "task.running", "", sum(row["state"] == "running" for row in report["tasks"]), range(2))
    frees = {free for time, free in notes.free if time <= within.high}
    for heap in report["heaps"]:
        claim(judge, "heap.size", "", heap["size"], {32768}, due)
        for key in ("free", "least_free"):
            is_true = heap[key] is None or heap[key] in frees
            claim(judge, f"heap.{key}", "", heap[key], {heap[key]} if is_true else {min(frees), max(frees)})


def judge_stacks(judge: "Judge", kernel: Kernel, notes: Notes, facts: KernelFacts, due: bool) -> None:
    rows = {row["name"]: row for row in judge.report["tasks"]}
    for name, used in zip(notes.names, facts.stacks_used):
        row = rows.get(name, {})
        claim(judge, "task.stack_size", name, row.get("stack_size"), {1024}, due)
        # A mark may have moved since it was read, and a reset fills the stacks again.
        is_settled = name == "deep" and not judge.truth.breaks
        least, most = (used if is_settled and due else 0), (1024 if judge.truth.breaks else used)
        marks = range(least, most + 1) if kernel.fills else ()
        claim(judge, "task.stack_used", name, row.get("stack_used"), marks, due and kernel.fills)


def waits_for(judge: "Judge", notes: Notes, task: int, row: Json) -> Iterator[int]:
    """The times away in which the task waited for that lock and holder."""
    changes = notes.states[row["task"]]
    begun = [time for time, it in changes if (it.blocked_on, it.owner) == (row["blocked_on"], row["owner"])]
    switches, end = judge.truth.history.switches, judge.truth.stretch.end.high
    backs = [*judge.truth.switches_to(task), round(end)]
    for before, left in pairwise(switches):
        if before.task == task and left.time < end:
            back = backs[bisect_left(backs, left.time)]
            if any(before.time <= time <= back for time in begun):
                yield back - left.time


def judge_findings(judge: "Judge", kernel: Kernel, notes: Notes, facts: KernelFacts, due: bool) -> None:
    report, codes = judge.report, {it["code"] for it in judge.report["diagnostics"]}
    true_cycles = [["ota", "storage"]] * kernel.is_troubled
    claim(judge, "deadlocks", "", report["deadlocks"], [true_cycles] if due else [true_cycles, []], due)
    for row in report["inversions"] or []:
        lengths = list(waits_for(judge, notes, facts.blocks[notes.names.index(row["task"])], row))
        bases = [notes.states[row[key]][0][1].urgency for key in ("task", "owner")]
        claim(judge, "inversion", row["task"], bool(lengths) and (bases[0] > bases[1] or kernel.inherits), {True})
        value = row["longest_cycles"] or 0
        is_bound = row["certainty"]["longest_cycles"] == "at-least"
        true = max(lengths, default=0) if is_bound else min(lengths, key=lambda it: abs(it - value), default=0)
        judge.figure("inversion.longest", row["task"], row, "longest_cycles", Range(true, true).widened(1), False)
    is_inverted = any(row["task"] == "control" for row in report["inversions"] or [])
    if due and kernel.is_troubled and not kernel.churn:
        claim(judge, "inversion", "control", is_inverted, {True})
    starved = [row["name"] for row in report["tasks"] if row["starved"]]
    claim(judge, "starved", "", starved, [["unlucky"] * kernel.starves] + [[]] * (not due))
    is_full = kernel.is_troubled and kernel.fills
    claim(judge, "stack-low", "", "stack-low" in codes, {is_full, is_full and due})
    for heap in report["heaps"]:
        claim(judge, "heap.leaking", "", heap["leaking"], {kernel.is_troubled, kernel.is_troubled and due})
        leak = LEAK_BYTES_A_CYCLE * judge.truth.hz
        truth = Range(leak, leak) if kernel.is_troubled else None
        judge.figure("heap.leak", "", heap, "leak_bytes_per_second", truth, False)


def judge_wakes(judge: "Judge", notes: Notes, task: int, name: str, wakes: Json) -> None:
    """The comparator was set some time after the start, so there may be fewer wakes than in the stretch."""
    truth, times = judge.truth, notes.wakes(name)
    runs = truth.switches_to(task)
    delays = [Span(time, runs[at], runs[at] - time) for time in times if (at := bisect_left(runs, time)) < len(runs)]
    lengths, count = truth.lengths(delays), truth.count(times)
    every = Range(lengths.least().low, lengths.most().high).widened(NOTE_CYCLES) if lengths else None
    judge.figure("wakes.count", name, wakes, "count", Range(0, count.high), False)
    judge.figure("wakes.rate", name, wakes, "rate_hz", truth.frequency(times).scaled(truth.hz), False)
    judge.figure("wakes.seconds", name, wakes, "traced_seconds", Range(0, truth.stretch.length.high / truth.hz), False)
    judge.figure("wakes.polls", name, wakes, "polls", None, False)
    for key in ("min", "mean", "p50", "p99", "max"):
        judge.figure(f"wakes.delay.{key}", name, wakes["delay_cycles"] or {}, key, every, False)
    for row in wakes["worst"]:
        nearest = min((it.length for it in delays), key=lambda it: abs(it - (row["delay_cycles"] or 0)), default=0)
        judge.figure("wakes.worst", name, row, "delay_cycles", Range(nearest, nearest).widened(NOTE_CYCLES), False)
    for row in wakes["woken_by"]:
        claim(judge, "wakes.by", name, row["name"], {"RADIO_IRQHandler" if name == "radio" else "SysTick_Handler"})
        judge.figure("wakes.by.count", name, row, "count", Range(0, count.high), False)


def judge_last_run(judge: "Judge", task: int, row: Json) -> None:
    """By the host's time, the start is up to a second earlier, and halts count."""
    truth, (start, end) = judge.truth, judge.truth.stretch
    pairs = pairwise([*truth.history.switches, (float("inf"), None)])
    turns = [(it.time, after[0]) for it, after in pairs if it.task == task and it.time <= end.high]
    low = max((min(until, end.low) for since, until in turns if since <= end.low), default=0)
    high = min(turns[-1][1], end.high) if turns else 0
    seconds = Range((low - start.high) / truth.hz, max(high - start.low, 0) / truth.hz + bool(truth.breaks))
    if row.get("last_ran_seconds") is None:
        judge.excuse(row, "last_ran_seconds")
    else:
        judge.figure("task.last_ran", row["name"], row, "last_ran_seconds", seconds, False)


def judge_kernel(judge: "Judge", facts: KernelFacts) -> None:
    kernel, truth = facts.kernel, judge.truth
    notes, end = Notes(kernel, truth.history.notes), truth.stretch.end
    due = not (truth.breaks or facts.is_slow or any(truth.stretch.may_hold(it, it) for it in truth.history.clock_stops))
    age = OLDEST_SECONDS * truth.hz if due else end.high
    judge_states(judge, kernel, notes, judge.report, Range(end.low - age, end.high), due)
    for report in facts.earlier_reports:
        judge_states(judge, kernel, notes, report, Range(0, end.high), False)
    judge_stacks(judge, kernel, notes, facts, due)
    judge_findings(judge, kernel, notes, facts, due)
    for row in judge.report["tasks"]:
        if row["wakes"]:
            judge_wakes(judge, notes, row["id"], row["name"], row["wakes"])
