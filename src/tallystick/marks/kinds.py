"""The types of mark."""

KINDS = {
    "empty": "No ink",
    "filled": "Filled in",
    "overfilled": "Filled well beyond the target",
    "partial": "Partly filled",
    "light": "Lightly filled",
    "scribble": "Scribbled over",
    "check": "Check mark",
    "cross": "Cross",
    "slash": "One line through the target",
    "dot": "Dot or short stroke",
    "stray": "Ink that only passes by or circles",
    "struck": "Struck through",
    "crossed_out": "Filled and then crossed out",
    "smudge": "Smudge, erasure or pen hole",
    "blot": "Blot or ragged hole",
    "punched": "Punched hole",
    "torn": "Torn paper",
    "crease": "Fold, slit or scanner streak",
}

MARGINAL = ("check", "cross", "partial", "light", "overfilled")
"""The five types of NISTIR 8069."""

PURPOSEFUL = ("filled", "overfilled", "partial", "light", "scribble", "check", "cross", "slash")
"""The ways in which voters mark a target."""

DAMAGED = ("blot", "punched", "torn", "crease")
"""The types that go to a person, whatever the rules."""

ACCIDENTAL = ("smudge", *DAMAGED)
"""The types that are no pen's ink."""

SYNONYMS = {
    "printed": "filled",
    "loop": "scribble",
    "circled": "stray",
    "zigzag": "crossed_out",
    "hole": "smudge",
    "fold": "empty",
    "streak": "empty",
}
"""Other names that labelled data may use."""
