"""Turning a survey into the terms that are committed: frames, assertions and their tests."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from tallystick.audit.committing.claims import Claimant, Support
from tallystick.audit.committing.pooling import Pooler
from tallystick.audit.committing.publishing import Publisher
from tallystick.audit.evidence import County, most_draws, population
from tallystick.audit.intake.inputs import Inputs
from tallystick.audit.intake.survey import Survey
from tallystick.audit.methods import AWAIRE, Method
from tallystick.audit.settings import risk_limit
from tallystick.counting import Count
from tallystick.designs import Design
from tallystick.election.catalogue import find_name
from tallystick.election.contests import Contest
from tallystick.election.display import named_winners
from tallystick.election.errors import Problems, refuse
from tallystick.election.progress import tracked
from tallystick.election.text import plural
from tallystick.record import terms as t
from tallystick.record.blobs import Blobs
from tallystick.rules.irv import InstantRunoff


def draft(survey: Survey, inputs: Inputs, blobs: Blobs, key: str) -> tuple[t.Terms, t.Custody]:
    """Write the evidence files, and return the terms that name them."""
    return terms_of(survey, publish(survey, inputs, blobs, key), blobs, key)


def publish(survey: Survey, inputs: Inputs, blobs: Blobs, key: str) -> Publisher:
    publisher = Publisher(survey, check_method(survey), blobs, key)
    for county in tracked(survey.counties, "Writing evidence"):
        publisher.add(county, inputs.cards(county))
    return publisher


def terms_of(survey: Survey, publisher: Publisher, blobs: Blobs, key: str) -> tuple[t.Terms, t.Custody]:
    settings, method = survey.settings, survey.settings.method()
    drafter, names = _Drafter(survey, method, publisher, blobs), list(survey.counts)
    contests = [drafter.contest(i, name) for i, name in enumerate(names)]
    pooled = [
        t.Pooled(tuple(sorted(withheld.items())), publisher.summed(i).listed())
        for i, withheld in enumerate(publisher.withheld)
    ]
    announced = [
        (names.index(name), survey.counts[name].contest.choices.index(choice), votes)
        for (name, choice), votes in survey.announced.items()
    ]
    terms = t.Terms(
        title=settings.title,
        design=method.name,
        replace=method.replace,
        anonymity=settings.anonymity,
        planning=settings.planning,
        counties=tuple(publisher.counties),
        frames=tuple(drafter.frames),
        contests=tuple(contests),
        pooled=blobs.put_json(pooled),
        announced=tuple(announced),
        names=tuple(survey.names),
        notes=(*survey.notes, *_secrecy_notes(publisher.counties, method.design), *_short_notes(publisher)),
    )
    return terms, t.Custody(key, settings.toml(), tuple(publisher.secrets), tuple(publisher.places))


def check_method(survey: Survey) -> Method:
    """The settings' design and test, unless they do not suit the files or the contests."""
    method, problems = survey.settings.method(), Problems()
    with problems.gathering("settings"):
        Pooler(survey, method)
        _groups(survey, method)
    for name, own in survey.settings.contests.items():
        with problems.gathering("settings"):
            if own.cards_at_most is not None and method.design.uses_totals:
                cause = f"{name!r} has a bound, which the design {method.name} cannot use."
                raise refuse(cause, "Remove cards_at_most, or use the design comparison.")
            _named_winner(survey, method, name)
    problems.raise_any()
    return method


def phantoms(bound: int | None, holders: int, cards: int) -> int:
    """The cards that may hold a contest although no record says so."""
    return 0 if bound is None else min(bound, cards) - holders


class _Drafter:
    def __init__(self, survey: Survey, method: Method, publisher: Publisher, blobs: Blobs) -> None:
        self._survey, self._method, self._publisher = survey, method, publisher
        self._counties = [County(terms, i, blobs) for i, terms in enumerate(publisher.counties)]
        self._groups = _groups(survey, method)
        self.frames: dict[t.Frame, int] = {}

    def contest(self, number: int, name: str) -> t.ContestTerms:
        survey, design, counties = self._survey, self._method.design, self._publisher.counties
        own, count, listing = survey.settings.contests[name], survey.counts[name], tuple(survey.listing[name])
        scope = listing if survey.settings.local_contests else tuple(range(len(counties)))
        frame = t.Frame(scope, weights=number if design.by_batch else None)
        frame = frame if own.cards_at_most is None else t.Frame(listing, number)
        recorded = self._publisher.recorded(number)
        support = Support(design, count, number, recorded, [self._counties[c] for c in scope])
        holders = int(recorded.counts.sum())
        terms = t.ContestTerms(
            contest=count.contest,
            rule=msgspec.to_builtins(count.rule),
            targeted=bool(own.target),
            risk_limit=risk_limit(own.risk_limit or survey.settings.risk_limit),
            counties=listing,
            frame=self._number(frame),
            holders=holders,
            phantoms=phantoms(own.cards_at_most, holders, sum(counties[c].cards for c in scope)),
            uncounted=own.uncounted + self._publisher.short[number],
            cards_at_most=own.cards_at_most,
            votes=count.outcome.votes,
            winners=count.outcome.winners,
            obstacle=count.outcome.obstacle,
            claims=(),
            hidden=support.hidden,
        )
        if (winner := _named_winner(survey, self._method, name)) is not None:
            return _judged_whole(terms, winner)
        if terms.obstacle:
            return terms
        strata = {stratum: most_draws(stratum, self._counties) for stratum in self._strata(scope)}
        terms = replace(terms, strata=tuple(map(self._number, strata)))
        return Claimant(self._method, counties, frame, strata, support).claim(terms)

    def _number(self, frame: t.Frame) -> int:
        return self.frames.setdefault(frame, len(self.frames))

    def _strata(self, scope: Sequence[int]) -> list[t.Frame]:
        """Each group of counties is divided into the cards with records and those without."""
        frames = [
            t.Frame(tuple(c for c in group if c in scope), part=part)
            for group in self._groups
            for part in ("unpooled", "pooled")
        ]
        return [frame for frame in frames if population(frame, self._publisher.counties, ())]


def _groups(survey: Survey, method: Method) -> list[list[int]]:
    """The counties that are sampled together, if the design has strata."""
    names = [county.name for county in survey.counties]
    if method.name != "stratified":
        return [list(range(len(names)))] * method.design.stratifies
    groups = [
        sorted(names.index(find_name(name, names, "county")) for name in group)
        for group in method.options.strata.values()
    ]
    listed = [county for group in groups for county in group]
    if twice := [names[county] for county in listed if listed.count(county) > 1]:
        raise refuse(f"{twice[0]} is listed twice in the strata.", "List each county once.")
    return groups + [[county] for county in range(len(names)) if county not in listed]


def _named_winner(survey: Survey, method: Method, name: str) -> int | None:
    """The winner whom AWAIRE is to confirm, if it tests this contest."""
    own, count = survey.settings.contests[name], survey.counts[name]
    choices = count.contest.choices
    named = [choices.index(find_name(winner, choices, f"choice in {name!r}")) for winner in own.winners]
    unrecorded = not survey.totals.holders[name]
    polled = isinstance(count.rule, InstantRunoff) and not method.design.compares
    if not (polled and (unrecorded or method.test == AWAIRE)):
        if named and sorted(named) != sorted(count.outcome.winners):
            cause = (
                f"The count of {name!r} elects {named_winners(count.winners) or 'no one'}, not those named."
            )
            raise refuse(cause, "Check its rule, seats and winners.")
        return None
    if method.replace or method.test not in ("", AWAIRE):
        cause = f"Only AWAIRE can audit {name!r}, which has no rankings, and it draws without replacement."
        raise refuse(cause, "Remove the test and design_options.")
    winners = named or list(count.outcome.winners if not unrecorded else _majority(count))
    if len(winners) != 1 and (unrecorded or named):
        cause = f"First preferences do not tell who was reported to win {name!r}."
        raise refuse(cause, 'Name the winner under the contest, like winners = ["Ann"].')
    return winners[0] if winners else None


def _majority(count: Count) -> list[int]:
    votes = count.outcome.votes
    return [choice for choice, own in enumerate(votes) if 2 * own > sum(votes)]


def _judged_whole(terms: t.ContestTerms, winner: int) -> t.ContestTerms:
    obstacle = awaire_obstacle(terms.contest, winner, terms.phantoms + terms.uncounted)
    return replace(terms, winners=(winner,), obstacle=obstacle, judged_whole=not obstacle)


def awaire_obstacle(contest: Contest, winner: int, unknown: int) -> str:
    if winner in contest.write_ins:
        return "Write-in votes win, and the results do not say whom they are for."
    return f"AWAIRE cannot allow for {plural(unknown, 'card')} outside the sample's reach." * bool(unknown)


def _short_notes(publisher: Publisher) -> list[str]:
    if not (short := max(publisher.short.values(), default=0)):
        return []
    return [
        f"The summed rows hold more votes than the manifest has cards without records. Up to "
        f"{plural(short, 'card')} that it must have left out are taken as the worst case."
    ]


def _secrecy_notes(counties: Sequence[t.CountyTerms], design: Design) -> list[str]:
    if not (sealed := sum(county.sealed for county in counties)):
        return []
    effect = "appear only in pooled totals" if design.compares else "are taken as the worst case when drawn"
    return [f"To keep the votes of small batches and rare styles secret, {plural(sealed, 'card')} {effect}."]
