"""Reading the figures that a person types for a test or a simulation."""

from typing import Any

from tallystick.election.errors import refuse
from tallystick.election.text import fraction

# NumPy draws without replacement from fewer than 10^9 cards.
MOST_CARDS = 999_999_999


def number(value: Any, what: str) -> float:
    """Read `0.05`, `5%` or `6/11` as the nearest float."""
    try:
        return float(fraction(value, what))
    except OverflowError:
        raise refuse(f"The {what} {value} is too large.", "Check it.") from None


def whole_numbers(given: Any, what: str) -> tuple[int, ...]:
    """Read one or more positive whole numbers, such as `100,250`."""
    parts = given if isinstance(given, list | tuple) else str(given).strip("[]()").split(",")
    numbers = [fraction(part, what) for part in parts]
    if any(not 1 <= n <= MOST_CARDS or n.denominator != 1 for n in numbers):
        raise refuse(f"The {what} is {given}.", f"Use whole numbers from 1 to {MOST_CARDS:,}.")
    return tuple(map(int, numbers))


def one_whole_number(given: Any, what: str) -> int:
    """Read one positive whole number. `10,500` is refused, not read as a list that starts with 10."""
    return whole_numbers([given], what)[0]


def share(value: Any, what: str, *, ends: bool = True) -> float:
    """Read a number from 0 to 1, or strictly between them if the `ends` are not allowed."""
    read = number(value, what)
    if not (0 <= read <= 1 if ends else 0 < read < 1):
        raise refuse(f"The {what} {value} is not between 0 and 1.", "Write five percent as 0.05 or 5%.")
    return read
