"""Everything found in one set of returns, and how it is put in words."""

import math
from collections import Counter

from tallystick.election.display import Block, Result, Table
from tallystick.election.text import plural
from tallystick.forensics.descriptive import Description, shown, shown_p
from tallystick.forensics.digits import Digits
from tallystick.forensics.fitting import Fit
from tallystick.forensics.integers import IntegerTest
from tallystick.forensics.neighbours import SmallStations, Stuffing
from tallystick.forensics.places import Places
from tallystick.forensics.reading import KEPT
from tallystick.forensics.returns import SMALLEST_ELECTORATE, BadRow
from tallystick.forensics.shpilkin import ExcessVotes
from tallystick.forensics.spikes import Spikes
from tallystick.forensics.verdict import FEWEST_TESTED, FEWEST_UNITS, LEAST_Z, Signal, Verdict

TITLES = {
    "whole_percentages": "Whole-number percentages",
    "corner": "Near-total turnout and support",
    "stuffing": "Above their neighbours in turnout and share",
    "excess_votes": "Shpilkin's excess votes",
}
HONEST_CAUSES = {
    "whole_percentages": "Votes worked back from rounded percentages also make whole percentages.",
    "corner": (
        "Near-total turnout and support also come from communities that really vote as one, "
        "and from one-sided postal or special stations that register whoever votes."
    ),
}
"""What gives the same counts as fraud, so that no test of the counts can rule it out."""

CLEAN_RANGES = {
    "f_i": (0.0, 0.59),
    "f_e": (0.0, 0.004),
    "stuffing": (0.0, 0.003),
    "excess_votes": (-0.064, 0.114),
    "spikes": (0.0, 0.0),
    "small_turnout": (-0.23, 0.40),
    "small_share": (-0.45, 0.34),
}
"""What 17 candidates got in seven clean elections. `python -m benchmarks.forensics_accuracy ranges` measures it."""
CLEAN_DIGIT_REJECTIONS = {"last": 4, "second": 5}
"""How many of those 17 have p < 0.05."""


class Findings(Result, frozen=True):
    """The verdict rests on `signals` alone. A figure that cannot be computed is NaN, and null in JSON."""

    verdict: Verdict
    candidate: str
    source: str
    columns: dict[str, str]
    notes: list[str]
    units: int
    usable_units: int
    signals: list[Signal]
    klimek: Fit
    integer: IntegerTest
    shpilkin: ExcessVotes
    stuffing: Stuffing
    small_stations: SmallStations
    spikes: Spikes
    digits: Digits
    descriptive: Description
    places: list[Places]
    bad_rows: list[BadRow]

    def blocks(self) -> list[Block]:
        used = "; ".join(f"{role}: {name}" for role, name in self.columns.items())
        blocks: list[Block] = [
            self.headline(),
            self.caution(),
            f"{plural(self.units, 'unit')}. Columns: {used}.",
            *self.notes,
        ]
        blocks += [self.signal_table(), self.measure_table()]
        for places in self.places:
            if places.pattern in self.fired():
                blocks.append(place_table(places, "areas" if places.areas else "units", 5))
        return blocks + self.bad_row_notes()

    def fired(self) -> list[str]:
        return [signal.test for signal in self.signals if signal.fired and self.verdict == "anomalous"]

    def headline(self) -> str:
        if self.verdict == "too_few_units":
            return (
                f"Too few units for a verdict: {self.usable_units:,} have votes and more than "
                f"{SMALLEST_ELECTORATE} voters, and the tests need {FEWEST_UNITS}."
            )
        if self.verdict == "no_anomaly":
            return f"No anomaly was found in the returns for {self.candidate}."
        patterns = "; ".join(TITLES[test].lower() for test in self.fired())
        return f"Anomaly found in the returns for {self.candidate}: {patterns}."

    def caution(self) -> str:
        if self.verdict == "anomalous":
            return (
                "An anomaly is a reason to investigate. It does not show the cause, or that the wrong side won. "
                + " ".join(HONEST_CAUSES[test] for test in self.fired())
            )
        if self.verdict == "no_anomaly":
            return "No anomaly does not mean no fraud: much fraud leaves no trace in the totals." + (
                " Whole percentages are common here, but in a way that estimated registers, rounded figures or "
                "very even rates would explain. Ask how the figures were made."
                if self.integer.z >= LEAST_Z and not self.signals[0].z >= LEAST_Z
                else ""
            )
        return "This says nothing for or against the election. Use polling stations if they are published."

    def signal_table(self) -> Table:
        def result(signal: Signal) -> str:
            if self.verdict == "too_few_units" or signal.units < FEWEST_TESTED:
                return "too few units"
            if math.isnan(signal.z):
                return "does not apply"
            return "anomaly" if signal.fired else "no anomaly"

        rows: list[list[str | int]] = [
            [TITLES[s.test], s.units, s.observed, round(s.expected), shown(s.z, ".1f"), result(s)]
            for s in self.signals
        ]
        return Table(
            ["Test", "Units tested", "Found", "Allowed for", "z", "Result"], rows, "Tests behind the verdict"
        )

    def measures(self) -> dict[str, float]:
        """The figures that `CLEAN_RANGES` gives a range for."""
        return {
            "f_i": self.klimek.f_i,
            "f_e": self.klimek.f_e,
            "stuffing": self.stuffing.index,
            "excess_votes": self.shpilkin.share_of_ballots,
            "spikes": self.spikes.share_of_units,
            "small_turnout": self.small_stations.turnout_shift,
            "small_share": self.small_stations.share_shift,
        }

    def measure_table(self) -> Table:
        labels = {
            "f_i": ("Incremental fraud parameter, f_i", ".2f"),
            "f_e": ("Extreme fraud parameter, f_e", ".3f"),
            "stuffing": ("Stuffing index, of units", ".1%"),
            "excess_votes": ("Shpilkin's excess votes, of ballots", ".1%"),
            "spikes": ("Spikes at coarse shares, of units", ".2%"),
            "small_turnout": ("Small stations' shift in turnout", "+.2f"),
            "small_share": ("Small stations' shift in share", "+.2f"),
        }
        rows = []
        for key, value in self.measures().items():
            label, style = labels[key]
            clean = " to ".join(format(x, style) for x in CLEAN_RANGES[key])
            rows.append([label, shown(value, style), clean])
        for digit, test in ("last", self.digits.winner_last), ("second", self.digits.winner_second):
            rows.append(
                [
                    f"{digit.title()} digits, p",
                    shown_p(test.p),
                    f"under 0.05 for {CLEAN_DIGIT_REJECTIONS[digit]} of 17",
                ]
            )
        if self.verdict == "too_few_units":
            # Small honest elections fall far outside ranges measured on large ones.
            return Table(
                ["Measure", "Here"], [row[:2] for row in rows], "Description only: mostly noise here"
            )
        return Table(
            ["Measure", "Here", "Clean elections"], rows, "Description only: honest elections move these too"
        )

    def bad_row_notes(self) -> list[Block]:
        notes: list[Block] = []
        for fault, count in Counter(row.fault for row in self.bad_rows).items():
            first = ", ".join([str(row.row) for row in self.bad_rows if row.fault == fault][:5])
            action = KEPT.get(fault, "Left out")
            notes.append(
                f"{action}: {plural(count, 'row')} with {fault} (row {first}{', ...' * (count > 5)})."
            )
        return notes


def place_table(places: Places, kind: str, most: int | None = None) -> Table:
    """`kind` is `areas` or `units`."""
    header = [kind[:-1].title(), "Units", "Electorate", "Turnout", "Share", f"Excess {places.measure}"]
    rows: list[list[str | int]] = [
        [p.name, p.units, p.electorate, f"{p.turnout:.2%}", f"{p.share:.2%}", round(p.excess)]
        for p in getattr(places, kind)[:most]
    ]
    kept = [0, 1, 2, 3, 4, 5] if kind == "areas" else [0, 2, 3, 4, *[5] * (places.measure == "votes")]
    title = f"Places to look: {TITLES[places.pattern][0].lower()}{TITLES[places.pattern][1:]}"
    return Table([header[i] for i in kept], [[row[i] for i in kept] for row in rows], title)
