"""What is committed before the seed. All of it is public, except `Custody` and what that names."""

from typing import Annotated, Any, Literal

import msgspec

from tallystick.election.contests import Contest
from tallystick.election.marks import Marking, Pile
from tallystick.record.blobs import Digest

Whole = Annotated[int, msgspec.Meta(ge=0)]

# A card's byte in its county's first column.
OPEN, UNRECORDED, SEALED, POOLED = 0, 1, 2, 3
# A card's code in a contest's column. Code `FIRST_MARKING + i` is marking `i`.
ABSENT, WITHHELD, FIRST_MARKING = 0, 1, 2


class Claim(msgspec.Struct, frozen=True, omit_defaults=True):
    """An assertion, the non-zero (score, cards) that were reported for it, and the test that it must pass.

    `polled` is the reported score of the strata without records. `spread` only serves to plan rounds.
    """

    assertion: dict[str, Any]
    reported: tuple[tuple[int, Whole], ...]
    test: dict[str, Any]
    polled: int = 0
    spread: tuple[tuple[float, float], ...] = ()


class ContestTerms(msgspec.Struct, frozen=True, kw_only=True):
    """`counties` list the contest and `holders` records have it. It is sampled from `Terms.frames[frame]`.

    `secured` is None if the claims prove the whole outcome, and otherwise the winners whom they establish.
    `hidden` cards are in pools that keep the contest secret. `tickets` add up the batches' error bounds.
    `strata` are frames that divide its own, sampled in the proportions of `shares`. `rounds` are the
    cumulative sizes for a test that must know them beforehand. AWAIRE tests a contest `judged_whole`.
    """

    contest: Contest
    rule: dict[str, Any]
    targeted: bool
    risk_limit: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    counties: tuple[Whole, ...]
    frame: Whole
    holders: Whole
    phantoms: Whole
    uncounted: Whole
    cards_at_most: Whole | None
    votes: tuple[int, ...]
    winners: tuple[Whole, ...]
    obstacle: str
    claims: tuple[Claim, ...]
    secured: tuple[Whole, ...] | None = None
    hidden: Whole = 0
    tickets: Whole = 0
    strata: tuple[Whole, ...] = ()
    shares: tuple[Annotated[int, msgspec.Meta(ge=1)], ...] = ()
    rounds: tuple[Whole, ...] = ()
    judged_whole: bool = False

    @property
    def frames(self) -> tuple[int, ...]:
        """The frames whose draws are its sample."""
        return self.strata or (self.frame,)

    @property
    def is_tested(self) -> bool:
        return bool(self.claims) or self.judged_whole


class Frame(msgspec.Struct, frozen=True):
    """The cards of these counties; if `contest` is set, only those whose record has that contest.

    If `weights` is set, their pools are drawn in proportion to that contest's error bounds.
    """

    counties: tuple[Whole, ...]
    contest: Whole | None = None
    part: Literal["all", "pooled", "unpooled"] = "all"
    weights: Whole | None = None


class CountyTerms(msgspec.Struct, frozen=True, kw_only=True):
    """The county's cards are numbered from `first`. The digests name its evidence files."""

    name: str
    first: Whole
    cards: Whole
    unrecorded: Whole
    sealed: Whole
    pooled: Whole
    batches: Digest
    index: Digest
    columns: Digest
    seals: Digest
    totals: Digest


class Planning(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What round sizes assume. Costs are in units of one card in a full hand count."""

    chance: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.9
    one_vote_rate: Annotated[float, msgspec.Meta(ge=0, le=0.5)] = 0.001
    two_vote_rate: Annotated[float, msgspec.Meta(ge=0, le=0.5)] = 0.0001
    sampled_card_cost: Annotated[float, msgspec.Meta(ge=0)] = 4.0
    hand_count_setup_cost: Annotated[float, msgspec.Meta(ge=0)] = 4000.0


class Renaming(msgspec.Struct, frozen=True):
    """A county's name for a contest, or for a `choice` in it, and the `name` that a person confirmed for it."""

    county: str
    contest: str
    choice: str
    name: str


class Terms(msgspec.Struct, frozen=True, kw_only=True):
    title: str
    design: str
    replace: bool
    anonymity: Whole
    planning: Planning
    counties: tuple[CountyTerms, ...]
    frames: tuple[Frame, ...]
    contests: tuple[ContestTerms, ...]
    pooled: Digest
    announced: tuple[tuple[Whole, Whole, Whole], ...]
    names: tuple[Renaming, ...]
    notes: tuple[str, ...]

    @property
    def cards(self) -> int:
        return sum(county.cards for county in self.counties)

    @property
    def files(self) -> list[str]:
        """The public files that the terms name."""
        return [
            self.pooled,
            *(name for c in self.counties for name in (c.batches, c.index, c.columns, c.seals, c.totals)),
        ]


class ColumnIndex(msgspec.Struct, frozen=True):
    """Where a contest's codes start in the county's columns file, their width in bytes, and their markings."""

    offset: Whole
    width: Annotated[int, msgspec.Meta(ge=1, le=4)]
    markings: msgspec.Raw


class PoolTerms(msgspec.Struct, frozen=True):
    """Whole `batches`, or if there are none the county's other pooled cards, and their piles by contest.

    The votes in `hidden` contests are secret.
    """

    batches: tuple[Whole, ...]
    cards: Annotated[int, msgspec.Meta(ge=1)]
    piles: msgspec.Raw
    hidden: tuple[Whole, ...] = ()


class Pooled(msgspec.Struct, frozen=True):
    """A contest's votes that no public record or pool shows: `withheld` records, and other `summed` totals."""

    withheld: tuple[Pile, ...]
    summed: tuple[Pile, ...]


Batches = list[tuple[str, str, Whole]]
"""A county's (tabulator, batch, cards), in the order in which its cards are numbered."""

Index = dict[int, ColumnIndex]
Seals = dict[int, dict[int, str]]
"""By contest, then by card."""


class CountySecrets(msgspec.Struct, frozen=True):
    """Each batch's storage place, and the markings of sealed records by contest, then by card.

    `styles` are the sets of contests that enough cards share for a pooled card's reading to be shown.
    `guarded` numbers the pools of which only the first half of the cards to be drawn may be shown.
    """

    locations: list[str]
    markings: dict[int, dict[int, Marking]]
    styles: list[list[int]]
    guarded: list[int] = []


class Custody(msgspec.Struct, frozen=True):
    """The private side of the commitment: the key of the seals, and for each county two files.

    `secrets` hold `CountySecrets`. `places` hold each card's record number and imprint, as a .npy array.
    """

    key: Digest
    settings: str
    secrets: tuple[Digest, ...]
    places: tuple[Digest, ...]
