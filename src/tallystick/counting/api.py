"""`tally` and `assertions`, from files to results."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

from tallystick.counting.results import Assertions, ContestAssertions, ContestTally, Margin, Round, Tally
from tallystick.counting.totals import Count, Totals
from tallystick.election.cards import Cards
from tallystick.election.catalogue import find_name
from tallystick.election.errors import Problems, refuse
from tallystick.formats.options import Reader
from tallystick.formats.raire_solution import read_solution, write_solution
from tallystick.formats.records import read_all, read_members
from tallystick.formats.sources import FilePath, Member
from tallystick.formats.tables import frame_csv
from tallystick.rules import Assertion, rule_for
from tallystick.rules.base import Stage
from tallystick.rules.irv import InstantRunoff, Raire
from tallystick.rules.party_lists import PartyList

Records = FilePath | Cards | Any
"""A path, records already read, or a polars or pandas data frame laid out as a file would be."""


def tally(
    *records: Records,
    rule: str | None = None,
    seats: int | None = None,
    contests: Iterable[str] = (),
    options: Mapping[str, Any] | None = None,
    reader: Reader = None,
) -> Tally:
    """Count the records. The rule, its options and the seats apply to every contest, or to those named.

    `reader` holds what a file does not say about itself.
    """
    totals = _totals(records, reader)
    counts = _counts(totals, rule, seats, contests, options)
    tallies = [_tallied(count, totals) for count in counts]
    return Tally(totals.cards + totals.pooled_cards(), tallies, totals.notes)


def assertions(
    *records: Records,
    rule: str | None = None,
    seats: int | None = None,
    contests: Iterable[str] = (),
    options: Mapping[str, Any] | None = None,
    reader: Reader = None,
    to_raire: FilePath | None = None,
    from_raire: FilePath | None = None,
) -> Assertions:
    """What must be true of the paper for the reported winners to be right. Most arguments are as for `tally`.

    For one instant runoff, `to_raire` writes the assertions as RAIRE JSON, and `from_raire` checks those in
    such a file instead of finding its own.
    """
    totals, results = _totals(records, reader), []
    counts = list(_counts(totals, rule, seats, contests, options))
    if (to_raire or from_raire) and (len(counts) != 1 or not isinstance(counts[0].rule, InstantRunoff)):
        raise refuse("A RAIRE file holds one instant runoff.", "Name one such contest with --contest.")
    for count in counts:
        obstacle = count.outcome.obstacle or totals.dispute(count)
        claims: Sequence[Assertion] = ()
        if from_raire and not obstacle:
            claims, obstacle = _checked(count, from_raire)
        elif not obstacle:
            claims = count.rule.assertions(count.contest, count.ballots, count.outcome)
        cards = totals.drawable(count.contest.name)
        results.append(result := _asserted(count, claims, obstacle, max(cards, 1)))
        if to_raire:
            if result.obstacle:
                raise refuse(f"There are no assertions to write. {result.obstacle}", "", str(to_raire))
            if not all(isinstance(claim, Raire) for claim in claims):
                cause = "RAIRE has no assertions that allow for whoever is on these write-in lines."
                raise refuse(
                    cause, "If the law sets them aside, give --option write_ins=first.", str(to_raire)
                )
            margins = [each.margin for each in result.assertions]
            write_solution(to_raire, count.contest, count.outcome.winners[0], claims, margins, cards)
    return Assertions(results, totals.notes)


def _tallied(count: Count, totals: Totals) -> ContestTally:
    name, choices, outcome = count.contest.name, count.contest.choices, count.outcome
    pooled = {choices[marking[0][0]]: votes for marking, votes in totals.summed(name).listed()}
    cards = totals.holders[name] + totals.pooled_cards(name)
    rounds = [
        _round(number, stage, choices, max(cards, sum(outcome.votes)))
        for number, stage in enumerate(outcome.transcript, 1)
    ]
    return ContestTally(
        name=name,
        rule=count.rule.name,
        seats=count.rule.seats,
        cards=cards,
        heading=count.rule.heading,
        votes=count.votes,
        winners=count.winners,
        seats_won=dict(Counter(count.winners)),
        results={choices[c]: result for c, result in sorted(count.rule.results(outcome).items())},
        pooled_votes=pooled,
        obstacle=outcome.obstacle or totals.dispute(count),
        remarks=count.rule.remarks(count.contest, totals.piles(name), outcome),
        rounds=rounds,
        counts=len(rounds),
        quota=outcome.quota,
    )


def _round(number: int, stage: Stage, choices: Sequence[str], cards: int) -> Round:
    held = {
        choice: int(total) if total.isdecimal() else Fraction(total)
        for choice, total in zip(choices, stage.totals, strict=True)
        if total
    }
    inactive = None if stage.heading else _number(cards - sum(held.values()))
    votes = {choice: _number(total) for choice, total in held.items()}
    return Round(stage.heading or f"Round {number}", stage.text, votes, inactive)


def _number(exact: int | Fraction) -> int | float:
    return int(exact) if exact.denominator == 1 else float(exact)


def _asserted(count: Count, claims: Sequence[Assertion], obstacle: str, cards: int) -> ContestAssertions:
    contest, rule = count.contest, count.rule
    votes = rule.margins(count.ballots, claims)
    margins = [Margin(c.text(contest.choices), m, m / cards) for c, m in zip(claims, votes, strict=True)]
    case, secured = (contest, count.ballots, count.outcome, claims), None
    if not obstacle and not rule.proves(*case):
        secured = [contest.choices[winner] for winner in rule.secures(*case)]
        obstacle = "" if secured else rule.why_unproven(contest, count.ballots)
    least = min(votes, default=float("inf"))
    difficulty = None if obstacle or secured is not None or least <= 0 else cards / least
    return ContestAssertions(contest.name, count.winners, difficulty, margins, obstacle, secured)


def _checked(count: Count, solution: FilePath) -> tuple[Sequence[Assertion], str]:
    """Another program's assertions, and what is wrong with them."""
    winner, claims = read_solution(solution, count.contest)
    if (winner,) != count.outcome.winners:
        return (
            claims,
            f"The solution is for a win by {count.contest.choices[winner]}, but {count.winners[0]} wins.",
        )
    if any(margin <= 0 for margin in count.rule.margins(count.ballots, claims)):
        return claims, "Some of the solution's assertions are false of these records."
    if not count.rule.proves(count.contest, count.ballots, count.outcome, claims):
        return claims, "The solution's assertions do not rule out every other winner."
    return claims, ""


def _totals(records: tuple[Records, ...], reader: Reader) -> Totals:
    paths = [Path(source).resolve() for source in records if isinstance(source, str | PathLike)]
    if not records or len(set(paths)) < len(paths):
        raise refuse(
            "A file is named twice." if records else "No records were given.", "Name each export once."
        )
    totals, problems = Totals(), Problems()
    with problems.gathering():
        for cards in read_all([own for source in records for own in _sources(source, reader)], reader):
            with problems.gathering():
                totals.add(cards)
    problems.raise_any()
    return totals


def _sources(source: Records, reader: Reader) -> Sequence[FilePath | Cards]:
    if isinstance(source, str | PathLike | Cards):
        return [source]
    if not hasattr(source, "columns"):
        raise refuse(f"A {type(source).__name__} is not records.", "Give each path or data frame on its own.")
    return read_members([Member("data frame", partial(BytesIO, frame_csv(source)))], "data frame", reader)


def _counts(
    totals: Totals,
    rule: str | None,
    seats: int | None,
    names: Iterable[str],
    options: Mapping[str, Any] | None,
) -> Iterator[Count]:
    known = totals.catalogue.contests
    names = [names] if isinstance(names, str) else names
    for name in [find_name(name, known, "contest") for name in names] or known:
        chosen = rule_for(known[name], rule, seats, options)
        if isinstance(chosen, PartyList) and not (seats or known[name].seats):
            totals.notes.append(f"The file gives no seats for {name}. Say how many there are with --seats.")
        yield Count.of(known[name], chosen, totals.piles(name))
