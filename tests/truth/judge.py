"""Holds every figure of `report --json --lines` against the truth and its mark."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

import kernel
import timed
import worst_cases
from bench import KernelFacts
from history import BEGIN, EXCEPTION_LIMIT, RATIO
from lateness import Lateness
from scenario import HITS, TRIES
from stretch import Between, Lengths, Range
from truth import Truth

Json = dict[str, Any]

# What the screen cannot show: half of the last digit of a percentage, and of a count of cycles.
SHARE_RESOLUTION = 0.0005
CYCLE_RESOLUTION = 0.5
# JSON has nine digits.
RELATIVE_RESOLUTION = 1e-8
# An error above these tells the user next to nothing: for a share, and otherwise as a part of the value.
USELESS_SHARE_ERROR = 0.1
USELESS_RELATIVE_ERROR = 0.5
# So does a lower bound under this part of the truth.
USELESS_REACH = 0.8
# "A share from samples is within its stated error, which must be small."
LARGEST_EXACT_SHARE_ERROR = 0.05
# A function with less may well have no sample.
NOTICEABLE_SHARE = 0.02
NOTHING = Range(0, 0)
# The monitor leaves the exceptions before SysTick alone.
FIRST_WRAPPED = 15
# How near the monitor's extremes must be, in cycles.
MONITOR_CYCLES = 10
# The same for lateness from trace.
LATE_CYCLES = 20


@dataclass(frozen=True)
class Finding:
    kind: str  # such as interrupt.self.max
    subject: str
    mark: str  # exact, at-least, estimate or withheld
    width: float | None = None  # the error: of a share, itself; otherwise as a part of the value
    reach: float | None = None  # of a lower bound, as a part of the truth
    fault: str | None = None  # fails the sweep
    miss: str | None = None  # an estimate outside its error
    distance: float | None = None  # of a value from the truth


@dataclass(frozen=True)
class Demands:
    """What a run must know, since nothing was lost and the link had room."""

    counts: bool = False  # and durations and loads, in cycles
    exactness: bool = False
    seconds: bool = False  # and rates
    shares: bool = False
    # On a link with less room: the packets that the chip dropped, if nothing else went wrong.
    dropped: int | None = None
    # Of a monitor that nothing disturbed: exact counts, and all figures of the handlers that it wraps and of spans.
    monitor: bool = False
    monitor_periods: bool = False  # unless its clock stops in sleep
    monitor_cycles: bool = False  # extremes to MONITOR_CYCLES, if its clock counts every cycle
    monitor_walls: bool = False  # those of wall times too, if it is CYCCNT
    timed_walls: bool = False  # of a timed handler, on a link that has room only for that
    timed_minimum: bool = False

    def of_wrapped(self) -> "Demands":
        return replace(self, counts=True, exactness=True, seconds=True) if self.monitor else self


def spell(truth: Range) -> str:
    return f"{truth.low:.7g}" if truth.low == truth.high else f"{truth.low:.7g} to {truth.high:.7g}"


class Judge:
    def __init__(self, report: Json, truth: Truth, prescaler: int, demands: Demands) -> None:
        self.report, self.truth, self.demands = report, truth, demands
        # A timestamp cannot tell the cycles of one count apart.
        self.count_cycles = prescaler - 1
        self.findings: list[Finding] = []
        self.judged: set[tuple[int, str]] = set()
        # With its length known, a stretch holds as many events as their rate says.
        exact = report["certainty"].get("seconds") == "exact" and not truth.breaks
        self.length = report["seconds"] * truth.hz if exact else None

    def run(self, facts: KernelFacts | None = None) -> list[Finding]:
        self.totals()
        self.interrupts()
        self.tasks(facts.blocks if facts else [])
        if facts:
            kernel.judge_kernel(self, facts)
        self.spans()
        timed.judge_functions(self)
        self.code(self.report, None, "")
        self.absent_functions()
        self.contexts()
        for path, owner, key in marked_figures(self.report, "report"):
            if (id(owner), key) not in self.judged:
                self.fail("unknown", f"{path}.{key}", "the judge does not know this figure")
        return self.findings

    def fail(self, kind: str, subject: str, fault: str) -> None:
        self.findings.append(Finding(kind, subject, "withheld", fault=fault))

    def verdict(self, kind: str, subject: str, mark: str, fault: str | None) -> None:
        """For what is no number."""
        self.findings.append(Finding(kind, subject, mark, fault=fault))

    def excuse(self, owner: Json, *keys: str) -> None:
        """For figures about what itmtop does not know, which have no truth."""
        self.judged |= {(id(owner), key) for key in keys}

    def figure(
        self, kind: str, subject: str, owner: Json, key: str, truth: Range | None, due: bool, exact: bool = False
    ) -> None:
        """`truth` is None if there is no such thing. If `due`, it must be given, and if also `exact`, be so."""
        self.excuse(owner, key)
        value, error = owner.get(key), owner.get("error", {}).get(key)
        mark = owner.get("certainty", {}).get(key, "exact")
        if value is None:
            if truth is not None:
                fault = "withheld, though nothing was lost" if due else None
                self.findings.append(Finding(kind, subject, "withheld", fault=fault))
            return

        is_share = kind.startswith("load.") or kind.endswith((".load", ".share"))
        width = None if error is None else error if is_share else error / max(abs(value), error, 1e-12)
        said = f"{mark} {value:.7g}" + ("" if error is None else f" ± {error:.4g}")
        said += f", but the truth is {spell(truth)}" if truth else ", but there was no such thing"
        slack = abs(value) * RELATIVE_RESOLUTION + (SHARE_RESOLUTION if is_share else 0)
        within = truth is not None and truth.distance(value) <= (error or 0) + slack
        fault = miss = reach = None
        if mark == "exact":
            fault = None if within else said
            if within and is_share and (error or 0) > LARGEST_EXACT_SHARE_ERROR:
                fault = f"exact, with an error of {error:.3g}"
        elif mark == "at-least":
            fault = None if value <= (truth or NOTHING).high + slack else said
            reach = min(1, (value + slack) / truth.low) if truth and truth.low > 0 else None
        elif mark == "estimate":
            miss = None if within and error is not None else said
        else:
            mark, fault = "exact", f"it has the mark {mark}"
        if due and not fault:
            if exact and self.demands.exactness and mark != "exact":
                fault = f"only {mark}, though nothing was lost"
            elif reach is not None and reach < USELESS_REACH:
                fault = f"{said}, though nothing was lost"
            elif mark == "estimate" and self.is_useless(width or 0, error or 0, is_share):
                fault = f"{value:.7g} has an error of {error:.4g}, though nothing was lost"
        distance = truth.distance(value) if truth else None
        self.findings.append(Finding(kind, subject, mark, width, reach, fault, miss, distance))

    def is_useless(self, width: float, error: float, is_share: bool) -> bool:
        # Each run that preempts another adds the step of a slow clock to its error.
        if self.demands.monitor and not self.demands.monitor_cycles:
            return False
        if is_share:
            return width > USELESS_SHARE_ERROR
        # With a prescaler, no trace can time a short run that others preempt to less than a few counts.
        return width > USELESS_RELATIVE_ERROR and error > 5 * (self.count_cycles + 1)

    def events(self, kind: str, subject: str, row: Json, keys: tuple[str, str | None], times: list[int]) -> None:
        """A count, and its rate."""
        truth, due = self.truth, self.demands.counts
        count, frequency = truth.count(times), truth.frequency(times)
        # The monitor's length is that of its sums, whose ends are a little apart from the trace's.
        is_apart = kind in ("task", "all", "successor") and truth.history.first_wrapped is not None
        if self.length and not is_apart and row.get("certainty", {}).get(keys[0]) == "exact":
            by_rate = frequency.scaled(self.length).widened(1)
            count = Range(max(count.low, min(by_rate.low, count.high)), min(count.high, max(by_rate.high, count.low)))
        # The first write of the task pointer that is seen shows no switch, and start-up writes it for none.
        unseen = 0 if kind in ("interrupt", "span", "timed") else 1 + 2 * len(truth.breaks)
        count = Range(max(count.low - unseen, 0), count.high)
        self.figure(f"{kind}.{keys[0]}", subject, row, keys[0], count, due, exact=True)
        # A dropped packet hides its own event, and perhaps that the next write of the task pointer is a switch.
        if self.demands.dropped is not None and row.get("certainty", {}).get(keys[0]) == "at-least":
            arrived = count.low - 2 * self.demands.dropped
            if row[keys[0]] < arrived // 2:
                self.fail(
                    f"{kind}.{keys[0]}", subject, f"at-least {row[keys[0]]}, though the link had room for {arrived:.0f}"
                )
        if keys[1]:
            rates = Range(frequency.low - unseen / truth.stretch.length.low, frequency.high).scaled(truth.hz)
            self.figure(f"{kind}.{keys[1]}", subject, row, keys[1], rates, self.demands.seconds)

    def spread(self, kind: str, subject: str, owner: Json | None, lengths: Lengths | Between, stamps: float) -> None:
        """`stamps` is the most pairs of timestamps that enter one length."""
        truths: dict[str, Callable[[], Range]] = {
            "min": lengths.least,
            "mean": lengths.mean,
            "p50": lambda: lengths.percentile(50),
            "p99": lambda: lengths.percentile(99),
            "max": lengths.most,
        }
        margin = CYCLE_RESOLUTION + self.count_cycles * stamps
        due = self.demands.counts and len(lengths.sure) > 2
        for key, find in truths.items():
            if kind == "task.slice" and key in ("p50", "p99") and (owner or {}).get(key) is None:
                self.excuse(owner or {}, key)
            else:
                truth = find().widened(margin) if lengths else None
                # The monitor has no histogram of periods, and one of half octaves for the rest.
                is_coarse = self.demands.monitor and key in ("p50", "p99")
                self.figure(f"{kind}.{key}", subject, owner or {}, key, truth, due and not is_coarse)
                value = (owner or {}).get(key)
                if due and is_coarse and value is None:
                    self.fail(f"{kind}.{key}", subject, "withheld, though the monitor timed every run")
                is_held = self.demands.monitor_walls if kind == "interrupt.wall" else self.demands.monitor_cycles
                if due and is_held and key in ("min", "max") and truth and value is not None:
                    if truth.distance(value) > MONITOR_CYCLES:
                        self.fail(f"{kind}.{key}", subject, f"{value}, but the truth is {spell(truth)}")

    def load(self, kind: str, subject: str, owner: Json, key: str, share: Range, due: bool) -> None:
        """Each run's ends may be off by a count of the timestamps, and in step with the tick always the same way."""
        runs = sum(map(len, self.truth.history.entries.values())) / self.truth.history.pages[-1].last
        self.figure(kind, subject, owner, key, share.widened(runs * self.count_cycles), due)

    def totals(self) -> None:
        report, truth, demands = self.report, self.truth, self.demands
        self.figure("clock_hz", "", report, "clock_hz", Range(truth.hz, truth.hz), demands.seconds)
        self.figure("seconds", "", report, "seconds", truth.stretch.length.scaled(1 / truth.hz), demands.seconds)
        for key, curve in truth.history.loads.items():
            if key in report["load"]:
                # Beside the monitor, the kernel's handler is only polled.
                is_summed = demands.monitor and not truth.history.switches
                due = (demands.counts or is_summed) and (key == "interrupts" or demands.shares)
                # Where sleep is not known, thread mode's load includes it.
                if key == "thread" and report["load"]["sleep"] is None:
                    curve = truth.history.outside_handlers
                self.load(f"load.{key}", "", report["load"], key, truth.share(curve), due)
        self.excuse(report["load"], "unknown")
        self.excuse(report.get("stacks") or {}, "masked_share", "unfinished_share")
        if report.get("monitor") or demands.monitor:
            own = truth.share(truth.history.monitor)
            self.load("monitor.load", "", report.get("monitor") or {}, "load", own, demands.monitor)
        if truth.history.switches or report["context_switches"] is not None:
            self.events("all", "", report, ("context_switches", None), truth.switches_to(None))
        self.excuse(report, "context_switches")

    def most_pieces(self, longest: float) -> float:
        """Into how many pieces interrupts can cut a length."""
        history = self.truth.history
        return 1 + sum(len(times) * longest // history.pages[-1].last * 2 + 1 for times in history.entries.values())

    def interrupts(self) -> None:
        truth, history, demands = self.truth, self.truth.history, self.demands
        rows = {row["number"]: row for row in self.report["interrupts"]}
        for number, row in rows.items():
            if number in history.samplers:
                # All its time is the monitor's, which only trace shows as an interrupt.
                for _, owner, key in marked_figures(row, ""):
                    self.excuse(owner, key)
            elif truth.ran(number):
                self.demands = demands.of_wrapped() if number >= FIRST_WRAPPED else demands
                self.interrupt(number, row)
                self.demands = demands
            else:
                self.invented("interrupt", row["name"], row)
        for number in history.entries.keys() - rows.keys() - history.samplers:
            # A handler that is only polled may never be seen.
            is_polled = self.report.get("monitor") and number < FIRST_WRAPPED
            if truth.count(history.entries[number]).low and not is_polled:
                self.absent("interrupt.count", f"exception {number}", "count", list(rows.values()))

    def interrupt(self, number: int, row: Json) -> None:
        truth, history, name = self.truth, self.truth.history, row["name"]
        self.events("interrupt", name, row, ("count", "rate_hz"), history.entries[number])
        self.load("interrupt.load", name, row, "load", truth.handler_share(number), self.demands.counts)
        walls, periods = truth.between(history.walls[number]), truth.periods(number)
        pieces = self.most_pieces(walls.most().high) if walls else 1
        self.spread("interrupt.self", name, row["self_cycles"], truth.between(history.selves[number]), pieces)
        self.spread("interrupt.wall", name, row["wall_cycles"], walls, 1)
        if self.demands.monitor and not self.demands.monitor_periods:
            self.demands = Demands()
        self.lateness(name, row, Lateness(truth, number))
        self.spread("interrupt.period", name, row["period_cycles"], periods, 1)
        jitter = periods.spread().widened(2 * self.count_cycles) if periods else None
        due = self.demands.counts and len(periods.sure) > 2
        self.figure("interrupt.jitter", name, row, "jitter_cycles", jitter, due)
        worst_cases.judge_interrupt(self, number, row)

    def lateness(self, name: str, row: Json, late: Lateness) -> None:
        lengths = late.lengths if late.is_periodic and row["number"] >= FIRST_WRAPPED else None
        due = self.demands.counts and bool(lengths) and late.is_often_prompt()
        margin = CYCLE_RESOLUTION + self.count_cycles
        truths: dict[str, Callable[[Between], Range]] = {
            "max": Between.most,
            "mean": Between.mean,
            "p50": lambda it: it.percentile(50),
            "p99": lambda it: it.percentile(99),
        }
        owner = row["late_cycles"] or {}
        for key, find in truths.items():
            truth = find(lengths).widened(margin) if lengths else None
            self.figure(f"interrupt.late.{key}", name, owner, key, truth, False)
            # The monitor has only a lower bound of the worst.
            if due and truth and not self.demands.monitor:
                error = owner.get("error", {}).get(key) or 0
                if owner.get(key) is None or truth.distance(owner[key]) > LATE_CYCLES + error * (key != "max"):
                    self.fail(f"interrupt.late.{key}", name, f"{owner.get(key)}, but the truth is {spell(truth)}")
        self.figure("interrupt.missed", name, row, "missed_periods", late.missed if lengths else None, False)
        for entry in row["latest"] or []:
            self.figure("latest.seconds", name, entry, "seconds", Range(0, math.inf), False)
            held = late.held_back_by(self.culprit(entry))
            nearest = min(held, key=lambda it: it.distance(entry["late_cycles"]), default=None)
            is_bound = entry["certainty"]["late_cycles"] == "at-least"
            truth = max(held, key=lambda it: it.high) if is_bound and held else nearest
            self.figure("latest.late", name, entry, "late_cycles", truth and truth.widened(margin), False)
        for culprit in row["late_by"] or []:
            held = late.held_back_by(self.culprit(culprit))
            most = [it.high + margin for it in held]
            self.figure("culprit.count", name, culprit, "count", Range(0, len(most)), False)
            self.figure("culprit.total", name, culprit, "total_cycles", Range(0, sum(most)), False)
            self.figure("culprit.max", name, culprit, "max_cycles", Range(0, max(most, default=0)), False)

    def culprit(self, row: Json) -> list[int] | None:
        """The contexts that it may stand for, or None if it names none."""
        named = [it["number"] for it in self.report["interrupts"] if it["name"] == row["interrupt"]]
        return named + [it["id"] for it in self.report["tasks"] if it["name"] == row["task"]] or None

    def spans(self) -> None:
        truth, history = self.truth, self.truth.history
        lengths, ratios = truth.between(history.operations), truth.count(history.records[RATIO])
        due = self.demands.monitor and len(lengths.sure) > 2
        if due and not self.report["spans"]:
            self.fail("span.count", "", "it has no row")
        for row in self.report["spans"]:
            name, (busy, share) = row["name"], truth.busy()
            self.events("span", name, row, ("count", None), history.records[BEGIN])
            self.figure("span.busy", name, row, "busy_cycles", busy, due)
            self.figure("span.share", name, row, "share", share, due)
            mean = lengths.mean().widened(CYCLE_RESOLUTION) if lengths else None
            self.figure("span.mean", name, row, "mean_cycles", mean, due and self.demands.monitor_periods)
            self.figure("span.longest", name, row, "longest_cycles", lengths.most() if lengths else None, due)
            for counter in row["counters"]:
                self.figure("span.amount", name, counter, "amount", ratios.scaled(HITS), due)
                self.figure("span.whole", name, counter, "whole", ratios.scaled(TRIES), due)
                self.figure("span.ratio", name, counter, "ratio", Range(HITS / TRIES, HITS / TRIES), due)
            if idle := self.report["spans_idle"]:
                rest, length = Range(1 - share.high, 1 - share.low), truth.stretch.length
                cycles = Range(rest.low * length.low, rest.high * length.high)
                self.figure("idle.cycles", "", idle, "cycles", cycles, False)
                self.figure("idle.share", "", idle, "share", rest, False)

    def tasks(self, blocks: list[int]) -> None:
        truth, due = self.truth, self.demands.counts
        rows = {row["id"]: row for row in self.report["tasks"]}
        known = {it.task for it in truth.history.switches}
        for task, row in rows.items():
            name = row["name"]
            if task not in known and task not in blocks:
                self.invented("task", name, row)
                continue
            self.load("task.load", name, row, "load", truth.share(truth.history.contexts[task]), due)
            self.events("task", name, row, ("switches", "switch_rate_hz"), truth.switches_to(task))
            slices = truth.slices(task)
            pieces = self.most_pieces(2 * slices.most().high) if slices else 1
            self.spread("task.slice", name, row["slice_cycles"], slices, pieces)
            away = truth.longest_away(task).widened(self.count_cycles)
            self.figure("task.longest_away", name, row, "longest_away_cycles", away, due and len(slices.sure) > 2)
            absences = truth.absences(task)
            mean = absences.mean().widened(CYCLE_RESOLUTION + self.count_cycles) if absences else None
            self.figure("task.mean_away", name, row, "mean_away_cycles", mean, due and len(absences.sure) > 2)
            worst_cases.judge_task(self, task, row)
            kernel.judge_last_run(self, task, row)
        for task in known - rows.keys() - {0}:
            if truth.count(truth.switches_to(task)).low > 1:
                self.absent("task.switches", f"task {task:#x}", "switches", list(rows.values()))

    def invented(self, kind: str, name: str, row: Json) -> None:
        self.fail(kind, name, "it is invented")
        for _, owner, key in marked_figures(row, ""):
            self.excuse(owner, key)

    def absent(self, kind: str, subject: str, key: str, others: list[Json]) -> None:
        """Beside rows with exact counts, to have no row says that it never ran."""
        claimed = self.demands.counts or any(row["certainty"].get(key) == "exact" for row in others)
        self.findings.append(Finding(kind, subject, "withheld", fault="it ran, but has no row" if claimed else None))

    def code(self, owner: Json, context: int | None, within: str) -> None:
        prefix = "" if context is None else "context."
        due = self.demands.shares and context is None
        for row in owner["functions"]:
            share = self.truth.code_share(context, row["name"])
            # The history has no callers; tests/board/stacks_test.sh holds those against a ledger of their own.
            for caller in row.get("callers") or []:
                least = share.low if caller["origin"] == "inferred" else 0
                self.figure("caller.share", caller["name"], caller, "share", Range(least, share.high), False)
            self.figure(f"{prefix}function.share", within + row["name"], row, "share", share, due)
        for row in owner["lines"]:
            line = (PurePath(row["file"] or "").name, row["line"], row["function"])
            share = self.truth.code_share(context, line)
            self.figure(f"{prefix}line.share", f"{within}{line[0]}:{line[1]}", row, "share", share, False)

    def absent_functions(self) -> None:
        """To have no row says that the share is 0, as surely as the least sure row says its own."""
        rows = self.report["functions"]
        errors = [row.get("error", {}).get("share", 0) for row in rows if row["share"] is not None]
        claim = {"share": 0, "certainty": {"share": "estimate"}, "error": {"share": max(errors)}} if errors else {}
        for name in set(self.truth.functions()) - {row["name"] for row in rows}:
            share = self.truth.code_share(None, name)
            if share.low > NOTICEABLE_SHARE:
                self.figure("function.share", f"{name}, which has no row", claim, "share", share, self.demands.shares)

    def contexts(self) -> None:
        history = self.truth.history
        for row in self.report["contexts"]:
            context = row["interrupt"] if row["interrupt"] is not None else row["task"]
            if context is None and row["name"] == "(thread mode)" and not history.switches:
                context = 0
            if context is None:
                for _, owner, key in marked_figures(row, ""):
                    self.excuse(owner, key)
            elif context not in history.contexts and (context or not history.switches):
                self.invented("interrupt" if context < EXCEPTION_LIMIT else "task", row["name"], row)
            else:
                self.figure(
                    "context.share", row["name"], row, "share", self.truth.share(history.contexts[context]), False
                )
                self.code(row, context, f"{row['name']}: ")


def marked_figures(node: Any, path: str) -> Iterator[tuple[str, Json, str]]:
    if isinstance(node, dict):
        yield from ((path, node, key) for key in node.get("certainty", {}))
        for key, child in node.items():
            yield from marked_figures(child, f"{path}.{key}")
    elif isinstance(node, list):
        for child in node:
            yield from marked_figures(child, f"{path}[]")
