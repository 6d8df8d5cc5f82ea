"""What the sweep prints, and its verdict."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import median

from judge import Finding
from run import Result
from scenario import Scenario

MARKS = ("exact", "at-least", "estimate", "withheld")
LEAST_SHARE_WITHIN = 0.99
POINT = 0.01
# Loads from polls scatter by up to half a point, so a few must lie further off.
LEAST_SHARE_WITHIN_A_POINT = 0.98
MOST_POINTS_OFF = 2


def describe(scenario: Scenario) -> str:
    firmware = scenario.firmware
    words = [scenario.source, scenario.probe, scenario.chip]
    words += ["polled" if scenario.polls_only else f"fifo {scenario.fifo}"]
    words += [f"{scenario.cycles_per_byte} cycles/byte"] if scenario.own_setup or scenario.gives_baud else []
    words += [f"{firmware.shape}/{firmware.idle}", f"tick {firmware.tick}"]
    words += [f"samples {scenario.sample_period or 'off'}"] if scenario.own_setup else []
    if scenario.prescaler > 1:
        words += [f"prescaler {scenario.prescaler}" + ("" if scenario.tells_prescaler else " untold")]
    words += ["via buffer"] if scenario.forces_buffer else []
    if monitor := firmware.monitor:
        words += ["monitor on" if scenario.forces_monitor else "monitor"]
        words += [f"span {monitor.span}"] if monitor.span else []
        words += [f"timer {monitor.timer:#x}" if monitor.timer else "", "tick / 8" if monitor.divides_tick else ""]
    if fault := firmware.fault:
        sequel = "resets" if fault.resets else "earlier" if fault.is_earlier else "stays"
        words += [f"{fault.kind} in {fault.site}", sequel]
    if kernel := firmware.kernel:
        words += [kernel.model, "troubled" if kernel.is_troubled else "healthy", "starves" if kernel.starves else ""]
        words += [f"churn {kernel.churn}" if kernel.churn else ""]
    words += ["clears CYCCNT"] if firmware.clears_cyccnt else []
    words += [f"halt {it.milliseconds:g} ms" if it.kind == "halt" else it.kind for it in scenario.troubles]
    return ", ".join(word for word in words if word)


def problems(result: Result, limit: int | None) -> Iterator[str]:
    """With a limit, one of each kind."""
    for label, findings in (("FALSE", result.faults), ("outside", result.misses)):
        shown = findings if limit is None else list({it.kind: it for it in reversed(findings)}.values())[::-1][:limit]
        for it in shown:
            yield f"  {label} {it.kind}{f' [{it.subject}]' if it.subject else ''}: {it.fault or it.miss}"
        if len(findings) > len(shown):
            yield f"  {label}: {len(findings) - len(shown)} more"


def table(findings: list[Finding]) -> Iterator[str]:
    by_kind: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_kind[finding.kind].append(finding)
    headings = ("exact", "bounds", "estimates", "withheld", "false", "outside", "median ±", "90% ±", "reach")
    yield f"{'figure':24}" + "".join(f"{heading:>10}" for heading in headings)
    for kind, rows in [*sorted(by_kind.items()), ("all", findings)]:
        marks = Counter(it.mark for it in rows)
        counts = [
            *(marks[mark] for mark in MARKS),
            sum(bool(it.fault) for it in rows),
            sum(bool(it.miss) for it in rows),
        ]
        widths = sorted(it.width for it in rows if it.width is not None)
        typical = [f"{width:.2%}" for width in (median(widths), widths[len(widths) * 9 // 10])] if widths else ["", ""]
        reaches = [it.reach for it in rows if it.reach is not None]
        typical += [f"{median(reaches):.0%}"] if reaches else []
        yield f"{kind:24}" + "".join(f"{cell:>10}" for cell in (*counts, *typical)).rstrip()
    yield "Errors of loads and shares are in points; the others are a part of the value."
    yield "Reach is the median part of the truth that a lower bound comes to."


def saturated_loads_hold(results: list[Result]) -> bool:
    """On a saturated link, loads are within 1 point of the ledger after 10 s. One that is withheld is not."""
    loads = [
        (math.inf if it.distance is None else it.distance / POINT, result.scenario.seed, it)
        for result in results
        if result.scenario.is_saturated
        for it in result.findings
        if it.kind.startswith("load.") or it.kind in ("interrupt.load", "task.load")
    ]
    if not loads:
        return True
    off = [load for load in loads if load[0] > 1]
    within = 1 - len(off) / len(loads)
    for points, seed, it in off:
        subject = f" [{it.subject}]" if it.subject else ""
        print(f"seed {seed}: {it.kind}{subject}, {it.mark}, is {points:.2f} points off")
    print(
        f"On saturated links, {within:.1%} of {len(loads)} loads were within 1 point after 10 s; "
        f"{LEAST_SHARE_WITHIN_A_POINT:.0%} must be, and all within {MOST_POINTS_OFF}."
    )
    return within >= LEAST_SHARE_WITHIN_A_POINT and all(points <= MOST_POINTS_OFF for points, _, _ in off)


def conclude(results: list[Result]) -> bool:
    findings = [finding for result in results for finding in result.findings]
    estimates = sum(it.mark == "estimate" for it in findings)
    within = 1 - sum(bool(it.miss) for it in findings) / max(estimates, 1)
    failed = [str(it.scenario.seed) for it in results if it.faults]
    unjudged = [str(it.scenario.seed) for it in results if it.unjudged]
    sources = Counter(it.scenario.source for it in results)
    passed = bool(results) and not failed and not unjudged and within >= LEAST_SHARE_WITHIN
    print("", *table(findings), "", sep="\n")
    print(f"{len(results)} runs: " + ", ".join(f"{count} {source}" for source, count in sources.most_common()) + ".")
    print(f"{sum(it.clean for it in results)} were clean and had room, so they had to give every figure.")
    print(f"{sum(it.monitored for it in results)} had an undisturbed monitor, so they had to time every run.")
    print(f"{sum(it.repeats > 0 for it in results)} were repeated, as the host fell behind.")
    if unjudged:
        print(f"{len(unjudged)} could not be judged, as it always did: --seeds {','.join(unjudged)}")
    print(
        f"{sum(it.assumed_prescaler for it in results)} stated an assumed prescaler, and were then given the true one."
    )
    print(f"{sum(it.unknown_clock for it in results)} called a hidden clock unknown, and were then made to name it.")
    print(f"{len(failed)} failed" + (f": --seeds {','.join(failed)}" if failed else "."))
    print(f"{within:.2%} of {estimates} estimates were within their error; {LEAST_SHARE_WITHIN:.0%} must be.")
    passed = saturated_loads_hold(results) and passed
    print("PASS" if passed else "FAIL")
    return passed
