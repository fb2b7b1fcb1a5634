"""Each rule against a count of the people who were really written in, whichever lines they are on."""

import random
from collections import Counter

import pytest
from support import elections as e
from support.ranked import altered, claims_of, count, proves, ranking

from tallystick import Audit, InputError, assertions, verify_audit
from tallystick.counting import Count
from tallystick.election.contests import Contest
from tallystick.election.marks import Piles
from tallystick.rules import rule_for

PEOPLE = "pqr"
ROUNDS = 200


def written(generator, deck, lines):
    """Decks with a person for each line. One card's lines are different people, or they would be a repeat."""
    for stubborn in (1, 1, 0.7, 0):
        paper, usual = Counter(), generator.sample(PEOPLE, len(PEOPLE))
        for order in deck.elements():
            people = usual if generator.random() < stubborn else generator.sample(PEOPLE, len(PEOPLE))
            used = sorted(set(order) & set(lines), key=order.index)
            paper["".join(people[used.index(c)] if c in used else c for c in order)] += 1
        yield paper
    yield Counter(order.translate(str.maketrans(lines, PEOPLE[: len(lines)])) for order in deck.elements())


@pytest.mark.parametrize("lines", ["Y", "YZ"])
@pytest.mark.parametrize(
    ("rule", "seats", "options"),
    [
        ("irv", 1, {}),
        ("condorcet", 1, {}),
        ("positional", 1, {"points": "5,2,3"}),
        ("dowdall", 2, {}),
        ("stv-scotland", 2, {}),
        ("stv-scotland", 3, {}),
        ("stv-senate", 2, {}),
    ],
    ids=str,
)
def test_ranked_assertions_hold_only_if_the_winners_beat_whoever_was_written_in(rule, seats, options, lines):
    generator, seen = random.Random(3), Counter()
    for _ in range(ROUNDS):
        named = "ABCD"[: generator.randint(seats + 1, 4)]
        names, numbers = named + lines, tuple(range(len(named), len(named + lines)))
        deck = Counter()
        for _ in range(generator.randint(6, 12)):
            deck[ranking(generator, generator.choice([named, names]))] += generator.randint(1, 12)
        reported = count(deck, names, rule, seats, numbers, **options)
        claims = () if reported.outcome.obstacle else claims_of(reported)
        if not claims or not proves(reported, claims):
            seen["hand count"] += 1
            continue
        assert min(reported.rule.margins(reported.ballots, claims)) > 0
        for paper in (deck, altered(generator, names, deck)):
            ballots = count(paper, names, rule, seats, numbers, **options).ballots
            if min(claim.margin(ballots) for claim in claims) > 0:
                seen["held"] += 1
                for truth in written(generator, paper, lines):
                    real = count(truth, named + PEOPLE, rule, seats, **options)
                    assert sorted(real.winners) == sorted(reported.winners), (deck, truth)
                    assert not real.outcome.obstacle
    assert seen["held"] > ROUNDS / 3 and seen["hand count"] > 2


def counted(votes, lines, rule, seats, most, **options):
    """`votes` has a row for each card."""
    names = tuple(map(str, range(len(votes[0]))))
    contest = Contest("Council", names, most, top_score=most * (rule in ("score", "star")), write_ins=lines)
    piles = Piles.of((tuple((c, n) for c, n in enumerate(row) if n), 1) for row in votes)
    return Count.of(contest, rule_for(contest, rule, seats, options), piles)


@pytest.mark.parametrize("lines", [(3,), (3, 4)], ids=str)
@pytest.mark.parametrize(
    ("rule", "seats", "most", "options"),
    [
        ("score", 1, 3, {}),
        ("star", 1, 3, {}),
        ("dhondt", 4, 2, {}),
        ("sainte-lague", 4, 1, {"threshold": "15%"}),
        ("hamilton", 4, 2, {}),
        ("hamilton", 3, 1, {"threshold": "8%"}),
        ("hamilton", 5, 1, {"threshold": "5%"}),
    ],
    ids=str,
)
def test_scores_and_lists_hold_only_if_they_do_for_whoever_was_written_in(rule, seats, most, options, lines):
    generator, seen = random.Random(4), Counter()
    for _ in range(ROUNDS):
        weights = [generator.randint(1, 12) for _ in range(3)] + [generator.randint(1, 4) for _ in lines]
        marks = [generator.choices(range(len(weights)), weights, k=most) for _ in range(40)]
        votes = [[card.count(c) for c in range(len(weights))] for card in marks]
        reported = counted(votes, lines, rule, seats, most, **options)
        claims = () if reported.outcome.obstacle else claims_of(reported)
        if not claims or min(claim.margin(reported.ballots) for claim in claims) <= 0:
            continue
        seen["held"] += 1
        for people in (1, 2, 5):
            truth = [row[:3] + [0] * people for row in votes]
            for row, own in zip(votes, truth, strict=True):
                for line in lines:
                    own[3 + generator.randrange(people)] += row[line]
            real = counted(truth, (), rule, seats, most, **options).outcome
            assert (real.winners, real.obstacle) == (reported.outcome.winners, ""), (votes, truth)
    assert seen["held"] > ROUNDS / 20


# Y and Z are write-in lines. On the paper of `CLOSE` one person on both has 900 votes, and beats A.
CLEAR = {"A": 800, "BA": 700, "CA": 440, "YB": 30, "Z": 30}
CLOSE = {"A": 800, "B": 300, "Y": 450, "Z": 450}
NAMES = {"A": "A", "B": "B", "C": "C", "Y": "Write-in 1", "Z": "Write-in 2"}


def write_ranks(path, deck):
    header = ["Card", "Batch", "Position", *(f"Mayor [rank 2] {name}" for name in NAMES.values())]
    orders = list(Counter(deck).elements())
    ranks = ([order.find(c) + 1 or "" for c in NAMES] for order in orders)
    return e.write_rows(
        path, [header, *([i, f"1-{i // 50 + 1}", i % 50 + 1, *r] for i, r in enumerate(ranks))]
    )


@pytest.mark.parametrize("how", ["irv", "borda", "condorcet", "stv-scotland", "awaire"])
@pytest.mark.parametrize(
    ("records", "paper"), [(CLEAR, CLEAR), (CLEAR, CLOSE), (CLOSE, CLOSE)], ids=["clear", "misread", "close"]
)
def test_an_audit_confirms_only_if_the_lines_cannot_matter(tmp_path, how, records, paper):
    general = {"design": "polling", "test": how} if how == "awaire" else {}
    audit = Audit.new(
        tmp_path / "audit",
        records=write_ranks(tmp_path / "records.csv", records),
        manifest=e.write_manifest(tmp_path / "manifest.csv", 2000),
        config=e.settings({"Mayor": {"rule": "irv" if general else how}}, **general),
    )
    audit.commit()
    audit.seed(e.SEED)
    found = e.contest(e.finish(audit, write_ranks(tmp_path / "paper.csv", paper)))
    assert found.state == ("confirmed" if paper is CLEAR else "hand_count")
    assert ("whom the write-in votes are for" in found.reason) == (paper is CLOSE)
    assert verify_audit(audit.export(tmp_path / "bundle.zip").bundle).verdict == "verified"


def test_a_large_write_in_vote_that_cannot_matter_is_no_obstacle(data):
    """The line ties for the lead on first preferences, in a field of nine that is nearly level."""
    (found,) = assertions(data / "elections/vendors/dominion-json/wyoming-2020-ranked-test.zip").contests
    assert found.winners == ["Bernie Sanders"] and found.difficulty


@pytest.mark.parametrize("rule", ["irv", "borda", "condorcet"])
def test_assertions_that_take_each_line_as_one_rival_prove_nothing(rule):
    apart, lined = (count(CLEAR, "ABCYZ", rule, lines=lines) for lines in ((), (3, 4)))
    assert proves(lined, claims_of(lined)) and not proves(lined, claims_of(apart))


@pytest.mark.parametrize(("last", "blamed"), [("BDCA", False), ("BDCAY", True)])
def test_a_count_with_no_proof_is_blamed_on_write_ins_only_if_there_are_some(last, blamed):
    reported = count({"ACBD": 4, "ABDC": 2, last: 6}, "ABCDY", "stv-scotland", 3, (4,))
    assert not proves(reported, claims_of(reported)) and bool(reported.doubt()) == blamed


def test_raire_files_cannot_hold_the_claims_about_several_lines(tmp_path):
    records = write_ranks(tmp_path / "records.csv", CLEAR)
    with pytest.raises(InputError, match="write_ins=first"):
        assertions(records, to_raire=tmp_path / "solution.json")
    assertions(records, to_raire=tmp_path / "solution.json", options={"write_ins": "first"})


@pytest.mark.parametrize("rule", ["dhondt", "hamilton"])
@pytest.mark.parametrize(("each", "state"), [(40, "confirmed"), (240, "hand_count")])
def test_two_rows_of_small_parties_could_be_one_party(tmp_path, rule, each, state):
    votes = {"A": 1400, "B": 450, "Others": each, "Independents": each}
    totals = e.write_rows(tmp_path / "Mayor.csv", [["Party", "Votes"], *votes.items()])
    rows = [[int(party == other) for other in votes] for party in Counter(votes).elements()]
    header = ["Card", "Batch", "Position", *(f"Mayor [vote for 1] {party}" for party in votes)]
    placed = ([i, f"1-{i // 50 + 1}", i % 50 + 1, *row] for i, row in enumerate(rows))
    audit = Audit.new(
        tmp_path / "audit",
        records=totals,
        manifest=e.write_manifest(tmp_path / "manifest.csv", sum(votes.values())),
        config=e.settings({"Mayor": {"rule": rule, "seats": 5 if rule == "dhondt" else 3}}),
    )
    audit.commit()
    audit.seed(e.SEED)
    found = e.contest(e.finish(audit, e.write_rows(tmp_path / "paper.csv", [header, *placed])))
    assert found.state == state and ("'Others' and 'Independents'" in found.reason) == (each == 240)
    assert verify_audit(audit.export(tmp_path / "bundle.zip").bundle).verdict == "verified"
