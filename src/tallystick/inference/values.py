"""One sequential test on a list of values."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, TypeVar

import numpy as np

from tallystick.election.arrays import Floats
from tallystick.election.display import Block, Result, Table, percent
from tallystick.election.errors import Problems, refuse
from tallystick.election.text import plural
from tallystick.formats.sources import FilePath, is_workbook, unpacked
from tallystick.risk import Draws, Test, kind_of_test, tuned_test
from tallystick.risk.figures import number, one_whole_number, whole_numbers
from tallystick.risk.rounds import RoundTest
from tallystick.risk.tuning import described, given_parameters, parameters_of

T = TypeVar("T")

_MUST_BE_GIVEN = ("reported_share", "margin")
_HEADING = "x|values?"
# What a spreadsheet leaves round the cell of a one-column table.
_PADDING = ' \t\n",;'


class Risk(Result, frozen=True):
    """`history` is min(1, 1 / evidence) after each value, and `risk` the least of those.

    `p_by_round` is filled by round-based tests, and may exceed 1. `accepts_null` says that a two-sided test
    crossed its lower threshold. After Minerva's first round, a risk holds only for limits up to its `alpha`.
    """

    risk: float
    history: list[float]
    test: str
    parameters: dict[str, Any]
    population: int | None
    p_by_round: list[float]
    accepts_null: bool

    def blocks(self) -> list[Block]:
        source = f"without replacement from {self.population:,}" if self.population else "with replacement"
        blocks: list[Block] = [
            f"Risk: {percent(self.risk)}, from {plural(len(self.history), 'value')} drawn {source}.",
            f"Test: {described(self.test, self.parameters)}",
        ]
        if self.p_by_round:
            blocks.append(Table(("Round", "p"), [(i, f"{p:.4g}") for i, p in enumerate(self.p_by_round, 1)]))
        if self.test == "minerva" and len(self.p_by_round) > 1 and self.risk > self.parameters["alpha"]:
            blocks.append("This is above alpha, so it meets no risk limit: Minerva's rounds assume that one.")
        if self.accepts_null:
            blocks.append("The test crossed its lower threshold, so it calls for a full hand count.")
        return blocks


def measure_risk(
    values: FilePath | Iterable[float | str] | Any,
    test: str = "default",
    *,
    population: int | None = None,
    upper: float | str | None = None,
    rounds: Sequence[int] | str = (),
    parameters: Mapping[str, Any] | None = None,
) -> Risk:
    """Test "the mean is at most 1/2" on values in draw order: a file with one a line, a column, or numbers.

    Without `population` the draws are with replacement. `upper` is 1, but Kaplan's tests need none.
    `rounds` are cumulative sizes, by default one round. The test must be chosen before the values are seen.
    """
    options = dict(parameters or {})
    kind = kind_of_test(test)
    stated = _either(upper, options, "u", number, "upper bound")
    size = _either(population, options, "N", one_whole_number, "population")
    ends = _either(rounds or None, options, "cumulative_n", whole_numbers, "round size")
    bound = 1.0 if stated is None else stated
    if bound <= 0.5:
        raise refuse(f"No mean can exceed 1/2 under an upper bound of {bound:g}.", "Check the bound.")
    x = _read(values, math.inf if kind.unbounded and stated is None else bound)
    ends = ends or (len(x),)
    if ends[-1] > len(x):
        raise refuse(f"The rounds end at {ends[-1]:,}, but there are {len(x):,} values.", "Check both.")
    draws = Draws(x, max(bound, x.max(initial=0)), size, ends)
    return _measured(_chosen(kind, options, bound), draws)


def _either(
    given: Any, options: dict[str, Any], symbol: str, read: Callable[[Any, str], T], what: str
) -> T | None:
    """A setting given by its own argument or, as the literature writes it, by a symbol taken from the options."""
    found = {read(value, what) for value in (given, options.pop(symbol, None)) if value is not None}
    if len(found) > 1:
        raise refuse(f"The {what} and the parameter {symbol} differ.", "Give only one.")
    return next(iter(found), None)


def _chosen(kind: type[Test], options: Mapping[str, Any], upper: float) -> Test:
    """The test. With no report to go by, unset parameters suit a mean halfway from 1/2 to the bound."""
    given, name = given_parameters(kind, options), str(kind.__struct_config__.tag)
    for needed in _MUST_BE_GIVEN:
        if needed in kind.__struct_fields__ and needed not in given:
            raise refuse(f"The test {name} needs the parameter {needed}.", f"Add --param {needed}=NUMBER.")
    high = (0.5 + upper) / (2 * upper)
    return tuned_test(name, options, np.array([upper, 0]), np.array([high, 1 - high]), upper)


def _measured(test: Test, draws: Draws) -> Risk:
    wealth = test.log_wealth(draws)
    history = np.exp(-np.fmax(wealth, 0))
    by_round = np.exp(np.minimum(-test.by_round(draws), 700)).tolist() if isinstance(test, RoundTest) else []
    fields, risk = parameters_of(test), float(history.min(initial=1))
    accepts = bool(fields.get("beta") and np.isneginf(wealth).any() and risk > fields["alpha"])
    return Risk(risk, history.tolist(), test.name, fields, draws.population, by_round, accepts)


def _read(source: Any, upper: float) -> Floats:
    file, lines = _lines(source)
    if lines and re.fullmatch(_HEADING, lines[0][1].strip(_PADDING), re.IGNORECASE):
        del lines[0]
    if not lines:
        raise refuse("There are no values.", "Give one a line.", file)
    problems, known = Problems(), {}
    for row, text in lines:
        if text not in known:
            with problems.gathering(file, row):
                known[text] = _value(text, upper)
    problems.raise_any()
    return np.array([known[text] for _, text in lines])


def _lines(source: Any) -> tuple[str, list[tuple[int, str]]]:
    """The name of the source, and its numbered lines. Only a file's may be empty, and those are left out."""
    if hasattr(source, "columns"):
        if len(source.columns) != 1:
            raise refuse("The data frame does not have exactly one column.", "Select the values.")
        source = source[source.columns[0]]
    if not isinstance(source, str | PathLike):
        return "values", list(enumerate(map(str, source), 1))
    with unpacked(source) as members:
        if len(members) != 1 or is_workbook(members[0]):
            raise refuse("This is not one text file.", "Save the values as text, one a line.", str(source))
        with members[0].text() as file:
            return members[0].name, [(row, line) for row, line in enumerate(file, 1) if line.strip(_PADDING)]


def _value(line: str, upper: float) -> float:
    text = line.strip().rstrip(_PADDING).lstrip('"')
    if re.search("[,;]", text):
        raise refuse(f"{text[:40]!r} is not one value.", "Give one a line, with a point for decimals.")
    value = number(text[:200], "value")
    if value < 0:
        raise refuse(f"The value {text} is negative.", "Values must be 0 or more.")
    if value > upper * (1 + 1e-15):
        raise refuse(f"The value {text} is above the upper bound {upper:g}.", "Correct it, or give --upper.")
    return min(value, upper)
