"""One seed, from the firmware to the findings."""

import shutil
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from pprint import pformat
from subprocess import SubprocessError

import live
import replay
import timed
from bench import FellBehind, NoReport, Outcome
from faults import judge_faults
from firmware import Image
from judge import Demands, Finding, Judge
from scenario import LIVE_SOURCES, MICROSECOND_TIMER, Monitor, Scenario
from truth import Truth

ATTEMPTS = 6
# Under this many samples, shares are rightly vague.
ENOUGH_SAMPLES = 1000
# An interrupt with this period, in cycles, overflows a slow link at once.
STORM_PERIOD_LIMIT = 8000
# If two ticks are so many periods apart, a monitor that has SysTick for its clock may have lost one.
LATE_TICK = 1.5


@dataclass
class Result:
    scenario: Scenario
    findings: list[Finding] = field(default_factory=list)
    repeats: int = 0  # since the host fell behind
    unjudged: bool = False  # since it always did
    assumed_prescaler: bool = False
    unknown_clock: bool = False
    clean: bool = False  # so that nothing may be withheld
    monitored: bool = False  # by a monitor that nothing disturbed

    @property
    def faults(self) -> list[Finding]:
        return [it for it in self.findings if it.fault]

    @property
    def misses(self) -> list[Finding]:
        return [it for it in self.findings if it.miss]


def monitor_demands(scenario: Scenario, monitor: Monitor, outcome: Outcome) -> Demands:
    firmware, history = scenario.firmware, outcome.history
    stops = any(outcome.stretch.may_hold(time, time) for time in history.clock_stops)
    # An STM32's RAM is then out of reach. And unasked, it wakes only once trace has failed, which may be late.
    is_storm = any(it.period + it.period_spread // 2 <= STORM_PERIOD_LIMIT for it in firmware.interrupts)
    wakes_early = scenario.forces_monitor or scenario.polls_only or (is_storm and not scenario.is_slow)
    if (stops and scenario.chip.startswith("stm32")) or not wakes_early:
        return Demands()
    has_cyccnt = not (monitor.armv6m or firmware.clears_cyccnt)
    by_tick = not has_cyccnt and not monitor.timer
    if by_tick and max(b - a for a, b in pairwise(history.entries[15])) > LATE_TICK * firmware.tick:
        return Demands()
    is_coarse = monitor.divides_tick if by_tick else not has_cyccnt and monitor.timer == MICROSECOND_TIMER
    return Demands(
        monitor=True, monitor_periods=not (stops and has_cyccnt), monitor_cycles=not is_coarse, monitor_walls=has_cyccnt
    )


def demands_of(scenario: Scenario, outcome: Outcome) -> Demands:
    firmware, stretch = scenario.firmware, outcome.stretch
    is_live = scenario.source in LIVE_SOURCES
    if scenario.troubles or firmware.kernel:
        return Demands()
    if firmware.monitor and (outcome.history.first_wrapped or scenario.forces_monitor or scenario.polls_only):
        return monitor_demands(scenario, firmware.monitor, outcome)
    if scenario.polls_only:
        return Demands(shares=True)
    if scenario.timed and not firmware.timed_shape:
        return Demands(timed_walls=True)
    stops = any(stretch.may_hold(time, time) for time in outcome.history.clock_stops)
    if stops or not outcome.roomy or (scenario.prescaler > 1 and not is_live and not scenario.tells_prescaler):
        return Demands(dropped=outcome.dropped)
    # Samples of code that starts from a timer may be locked to it, and then only polls can tell its shares.
    sampled = scenario.sample_period and stretch.length.low / scenario.sample_period > ENOUGH_SAMPLES
    free = firmware.shape == "free-running" and not firmware.clears_cyccnt and firmware.tick % 64 != 0
    return Demands(
        counts=True,
        timed_minimum=firmware.timed_shape not in timed.AMBIGUOUS,
        exactness=not is_live and scenario.prescaler == 1 and not scenario.joins_late,
        seconds=not (is_live and firmware.clears_cyccnt),
        shares=not scenario.own_setup or bool(sampled and free),
    )


def states_assumed_prescaler(scenario: Scenario, outcome: Outcome) -> bool:
    """Host time tells a prescaler, but not from a clock that stops, or from a --clock that is four times too high."""
    is_ambiguous = scenario.source == "file" or scenario.prescaler == 4 or bool(outcome.history.clock_stops)
    is_ambiguous |= not scenario.sample_period or scenario.firmware.clears_cyccnt or not outcome.roomy
    untold = is_ambiguous and scenario.source not in LIVE_SOURCES and scenario.prescaler > 1
    untold &= not scenario.tells_prescaler
    too_short = (outcome.report["cycles"] or 0) < outcome.stretch.length.low / 2
    return untold and too_short and any("prescaler" in it["message"] for it in outcome.report["diagnostics"])


def states_unknown_clock(scenario: Scenario, outcome: Outcome) -> bool:
    """OpenOCD's round trips can be longer than a tick, and then nothing tells the clock of firmware that hides it."""
    is_hidden = scenario.firmware.clears_cyccnt and not scenario.firmware.names_clock and scenario.source == "openocd"
    codes = {it["code"] for it in outcome.report["diagnostics"]}
    return is_hidden and outcome.report["clock_hz"] is None and {"clock-unsure", "polling"} <= codes


def observe(scenario: Scenario, image: Image, directory: Path, result: Result) -> Outcome:
    runner = live.run if scenario.source in LIVE_SOURCES else replay.run
    while True:
        try:
            return runner(scenario, image, directory)
        except FellBehind:
            if result.repeats + 1 == ATTEMPTS:
                raise
            result.repeats += 1


def try_scenario(scenario: Scenario, directory: Path, keep: bool) -> Result:
    """Leaves the files in `directory` if told to, or if any figure was wrong."""
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    (directory / "scenario").write_text(pformat(scenario, width=120) + "\n")
    image, result = Image(scenario.firmware, directory), Result(scenario)
    try:
        outcome = observe(scenario, image, directory, result)
        if states_unknown_clock(scenario, outcome):
            result.unknown_clock = True
            scenario = replace(scenario, firmware=replace(scenario.firmware, names_clock=True))
            image = Image(scenario.firmware, directory)
            outcome = observe(scenario, image, directory, result)
        if states_assumed_prescaler(scenario, outcome):
            result.assumed_prescaler, scenario = True, replace(scenario, tells_prescaler=True)
            outcome = observe(scenario, image, directory, result)
    except NoReport as problem:
        result.findings = [Finding("run", "", "withheld", fault=str(problem))]
    except (OSError, RuntimeError, SubprocessError) as problem:
        result.findings = [Finding("run", "", "withheld", fault=f"the rig failed: {problem}")]
    except FellBehind:
        result.unjudged = True
    else:
        truth = Truth(outcome.history, image, outcome.stretch, scenario.firmware.hz)
        demands = demands_of(scenario, outcome)
        result.clean, result.monitored = demands.counts, demands.monitor
        result.findings = Judge(outcome.report, truth, scenario.prescaler, demands).run(outcome.kernel)
        result.findings += judge_faults(scenario, outcome)
    if not (keep or result.faults or result.misses):
        shutil.rmtree(directory)
    return result
