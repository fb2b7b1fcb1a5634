"""`simulate`: the distribution of an audit's sample size."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tallystick.designs import DESIGNS, Wager
from tallystick.designs.strata import COMBINATIONS
from tallystick.election.arrays import Floats
from tallystick.election.catalogue import find_name
from tallystick.election.errors import refuse
from tallystick.election.progress import tracked
from tallystick.parallel import executor, mapped
from tallystick.planning import scenarios
from tallystick.planning.scenarios import Errors, Report
from tallystick.planning.simulated_methods import MACRO, Choice, ClaimRuns
from tallystick.planning.simulated_sizes import Simulation, Sizes
from tallystick.planning.simulated_strata import StratifiedRuns
from tallystick.risk import kind_of_test
from tallystick.risk.figures import one_whole_number, share, whole_numbers
from tallystick.risk.tuning import parameters_of

Number = float | str

MOST_RUNS, MOST_DRAWS, MOST_STRATA = 1_000_000, 10_000_000, 200
# Chunks never depend on the number of workers, so neither does the result.
CHUNK, STRATIFIED_CHUNK = 250, 10
# Below this many draws in all, starting processes costs more than it saves.
_DRAWS_WORTH_PROCESSES = 5e7


@dataclass(frozen=True)
class _Method:
    design: str
    test: str
    runner: ClaimRuns | StratifiedRuns
    cards: int
    with_replacement: bool
    limit: int = 0
    rounds: tuple[int, ...] = ()


def simulate(
    *election: Any,
    design: str | Sequence[str] = (),
    test: str | Sequence[str] = (),
    parameters: Mapping[str, Any] | None = None,
    margin: Number | None = None,
    reported_share: Number | None = None,
    true_share: Number | None = None,
    blank_rate: Number = 0,
    population: int | None = None,
    one_vote_rate: Number = 0,
    two_vote_rate: Number = 0,
    one_vote_under_rate: Number = 0,
    two_vote_under_rate: Number = 0,
    pooled_share: Number = 0.1,
    tainted_share: Number = 0.25,
    strata: int = 1,
    contest: str | None = None,
    rule: str | None = None,
    seats: int | None = None,
    options: Mapping[str, Any] | None = None,
    risk_limit: Number | None = None,
    rounds: Sequence[int] | str = (),
    runs: int | None = None,
    max_draws: int | None = None,
    seed: int = 1,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Simulation:
    """Simulate every named design with every named test. docs/planning.md explains each argument.

    The election is an audit folder, files of records, or two candidates at a diluted `margin` or a
    `reported_share`. A test may carry its own parameters, as in "alpha d=100".
    """
    rates = one_vote_rate, two_vote_rate, one_vote_under_rate, two_vote_under_rate
    errors, blank = Errors(*(share(rate, "error rate") for rate in rates)), share(blank_rate, "blank rate")
    designs = [find_name(name, DESIGNS, "design") for name in _listed(design)]
    if election:
        if blank or any(given is not None for given in (margin, reported_share, true_share, population)):
            raise refuse("A real election has its own votes and size.", "Give only error rates with it.")
        reports = _real(election, contest, designs, rule, seats, options or {})
    else:
        lead, errors = _made_up(margin, reported_share, true_share, blank, errors)
        cards = None if population is None else one_whole_number(population, "population")
        reports = {"": Report([scenarios.two_way(lead, blank, cards)])}
    report = next(iter(reports.values()))
    limit = share(report.risk_limit if risk_limit is None else risk_limit, "risk limit", ends=False)
    _check_ranges(runs=(runs, MOST_RUNS), draws=(max_draws, MOST_DRAWS), strata=(strata, MOST_STRATA))
    if seed < 0:
        raise refuse(f"The seed is {seed}.", "Give a whole number, 0 or more.")
    usual = report.design or ("polling" if reported_share is not None else "comparison")
    setting = _Setting(
        reports,
        errors,
        share(pooled_share, "pooled share"),
        share(tainted_share, "tainted share"),
        strata,
        limit,
    )
    choices = _choices(_listed(test) or ["default"], parameters or {})
    given = whole_numbers(rounds, "round size") if rounds else ()
    methods = [
        _bounded(setting.method(name, label, choice), max_draws, given)
        for name in designs or [usual]
        for label, choice in choices.items()
    ]
    runs = runs or (100 if any(isinstance(m.runner, StratifiedRuns) for m in methods) else 1000)
    found = list(_sizes(methods, _run(methods, runs, seed, workers, scheduler), given))
    return Simulation(
        mean=found[0].mean,
        p90=found[0].p90,
        confirmed_rate=found[0].confirmed_rate,
        methods=found,
        contest=report.contest,
        margin=min(_diluted(wager) for wager in report.wagers),
        risk_limit=limit,
        runs=runs,
        seed=seed,
    )


@dataclass(frozen=True)
class _Setting:
    reports: Mapping[str, Report]
    errors: Errors
    pooled_share: float
    tainted_share: float
    strata: int
    risk_limit: float

    def method(self, name: str, label: str, choice: Choice) -> _Method:
        design, report = DESIGNS[name], self.reports.get(name) or next(iter(self.reports.values()))
        if design.stratifies:
            return self._stratified(name, choice, report)
        own = name == report.design
        wagers = [
            wager if own else scenarios.for_design(replace(wager, spread=()), design, self.pooled_share)
            for wager in report.wagers
        ]
        tests = report.tests if own else ()
        runner = ClaimRuns.of(design, wagers, tests, choice, self.errors, self.tainted_share, self.risk_limit)
        return _Method(name, label, runner, wagers[0].population, runner.hardest.past.population is None)

    def _stratified(self, name: str, choice: Choice, report: Report) -> _Method:
        combination = "product" if choice.name == "default" else choice.name
        if combination not in COMBINATIONS or choice.options:
            raise refuse(
                f"A {name} audit has tests of its own.",
                f"Use {' or '.join(COMBINATIONS)}, with no parameters.",
            )
        wager = min(report.wagers, key=_diluted)
        polled = self.pooled_share if report.polled_share is None else report.polled_share
        runner = StratifiedRuns.of(wager, self.errors, polled, self.strata, combination, self.risk_limit)
        return _Method(name, combination, runner, wager.population, with_replacement=False)


def _diluted(wager: Wager) -> float:
    return 2 * wager.lead / (wager.high - wager.low) / wager.population


def _real(
    election: Sequence[Any],
    contest: str | None,
    designs: Sequence[str],
    rule: str | None,
    seats: int | None,
    options: Mapping[str, Any],
) -> dict[str, Report]:
    from tallystick.audit.folder import Folder

    folders = [
        Path(path)
        for path in election
        if isinstance(path, str | PathLike) and Folder(Path(path)).log.exists()
    ]
    if not folders:
        return {"": scenarios.from_records(election, contest, rule, seats, options)}
    if len(election) > 1 or rule or seats or options:
        raise refuse("An audit folder has its own files and rules.", "Give the folder alone.")
    return scenarios.from_audit(Folder(folders[0]), contest, designs)


def _made_up(
    margin: Number | None, reported: Number | None, true: Number | None, blank: float, errors: Errors
) -> tuple[float, Errors]:
    """The diluted margin, and the errors. A true share stands for votes moved from one candidate to the other."""
    if margin is not None and reported is None:
        lead = share(margin, "margin")
    elif reported is not None and margin is None:
        lead = (2 * share(reported, "reported share") - 1) * (1 - blank)
    else:
        raise refuse("The election is not clear.", "Give its files, or --margin, or --reported-share.")
    if true is None:
        return lead, errors
    if any(errors):
        raise refuse("Both a true share and error rates are given.", "Give one or the other.")
    moved = (lead - (2 * share(true, "true share") - 1) * (1 - blank)) / 2
    return lead, Errors(two_vote=max(moved, 0), two_vote_under=max(-moved, 0))


def _choices(tests: Sequence[str], shared: Mapping[str, Any]) -> dict[str, Choice]:
    """Each test's own parameters, over the shared ones that it has."""
    choices, unused = {}, set(shared)
    for text in tests:
        name, *pairs = text.split() or ["default"]
        if not all("=" in pair for pair in pairs):
            raise refuse(f"The test {text!r} is not understood.", 'Write it like "alpha d=100 eta0=0.55".')
        kind = None if name in (*COMBINATIONS, MACRO) else kind_of_test(name)
        known = {
            key: shared[key] for key in shared if kind and key in (*kind.__struct_fields__, *kind.aliases)
        }
        unused -= set(known)
        choices[text or name] = Choice(name, known | dict(pair.split("=", 1) for pair in pairs))
    if unused:
        raise refuse(f"No test here has the parameter {min(unused)!r}.", "Check its name, and give --test.")
    return choices


def _bounded(method: _Method, max_draws: int | None, rounds: tuple[int, ...]) -> _Method:
    """Unless told otherwise, give up at 30 times what the best bet would need, from 100,000 to a million,
    or sooner if a full count would take fewer cards.
    """
    if list(rounds) != sorted(set(rounds)):
        raise refuse("The round sizes are not cumulative.", "Give the total drawn by the end of each round.")
    limit = max_draws or min(int(np.clip(30 * method.runner.typical, 1e5, 1e6)), method.cards)
    if not method.with_replacement:
        limit = min(limit, method.cards)
    if isinstance(method.runner, ClaimRuns) and method.runner.hardest.test.round_based:
        rounds = rounds or method.runner.own_rounds(limit)
        limit = min(limit, rounds[-1])
    return replace(method, limit=limit, rounds=rounds)


def _run(
    methods: list[_Method], runs: int, seed: int, workers: int | None, scheduler: str | None
) -> list[Floats]:
    tasks, work = [], 0.0
    for i, method in enumerate(methods):
        stratified = isinstance(method.runner, StratifiedRuns)
        size = STRATIFIED_CHUNK if stratified else CHUNK
        tasks += [(i, chunk, min(size, runs - start)) for chunk, start in enumerate(range(0, runs, size))]
        work += runs * min(method.runner.typical or method.limit, method.limit) * (1000 if stratified else 1)
    times: list[list[Floats]] = [[] for _ in methods]
    with executor(1 if workers is None and work < _DRAWS_WORTH_PROCESSES else workers, scheduler) as pool:
        results = mapped(pool, partial(_chunk, methods, seed), tasks)
        for (i, _, _), result in zip(tracked(tasks, "Simulating audits"), results, strict=True):
            times[i].append(result)
    return [np.concatenate(own) for own in times]


def _chunk(methods: list[_Method], seed: int, task: tuple[int, int, int]) -> Floats:
    number, chunk, runs = task
    return methods[number].runner.times(methods[number].limit, methods[number].rounds, runs, (seed, chunk))


def _sizes(methods: list[_Method], times: list[Floats], given: tuple[int, ...]) -> Iterator[Sizes]:
    """Unless rounds are given, the first is one that gives the first method a 90% chance, and the rest double."""
    first = int(min(np.quantile(times[0], 0.9, method="inverted_cdf"), methods[0].limit))
    own = next((method.rounds for method in methods if method.rounds), (first, 2 * first, 4 * first))
    for method, found in zip(methods, times, strict=True):
        runner = method.runner
        yield Sizes.of(
            found,
            method.limit,
            given or own[:4],
            design=method.design,
            test=method.test,
            parameters=parameters_of(runner.hardest.test) if isinstance(runner, ClaimRuns) else {},
            unit="batches" if DESIGNS[method.design].by_batch else "cards",
            with_replacement=method.with_replacement,
        )


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _check_ranges(**numbers: tuple[int | None, int]) -> None:
    for what, (number, most) in numbers.items():
        if number is not None and not 1 <= number <= most:
            raise refuse(f"The number of {what} is {number:,}.", f"Give a number from 1 to {most:,}.")
