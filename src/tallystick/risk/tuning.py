"""A complete test from its name, the parameters that a person gave, and what the report leads one to expect."""

from collections.abc import Mapping
from typing import Any

import msgspec

from tallystick.election.arrays import Floats
from tallystick.election.catalogue import find_name
from tallystick.election.errors import refuse
from tallystick.election.registry import build, kinds
from tallystick.risk.base import Expected, Test
from tallystick.risk.defaults import comparison_default, polling_default
from tallystick.risk.figures import number

_LISTS = ("stakes", "weights")


def kind_of_test(name: str) -> type[Test]:
    """The class of the named test. No name, or `default`, means the mixture."""
    known = kinds(Test)
    return known[find_name("mixture" if name in ("", "default") else name, known, "test")]


def given_parameters(kind: type[Test], options: Mapping[str, Any]) -> dict[str, Any]:
    """The options under the test's own names, with text such as `6/11`, `5%` or `0.9,0.5` read as numbers."""
    given = {kind.aliases.get(key, key): _parsed(key, value) for key, value in options.items()}
    if len(given) < len(options):
        raise refuse(f"Two of the parameters {', '.join(options)} mean the same.", "Give only one.")
    return given


def tuned_test(
    name: str,
    options: Mapping[str, Any],
    values: Floats,
    chances: Floats,
    upper: float = 1.0,
    *,
    risk_limit: float = 0.05,
    compares: bool = False,
) -> Test:
    """The named test, with every unset parameter chosen for draws that take `values` with these `chances`.

    `compares` says that the values are overstatements, whose few errors a report cannot foretell.
    """
    kind = kind_of_test(name)
    given, tag = given_parameters(kind, options), kind.__struct_config__.tag
    if tag == "mixture" and not given:
        return (comparison_default if compares else polling_default)(values, chances)
    tuning = kind.tuning(Expected(values, chances, upper, risk_limit), given)
    return build(Test, {**tuning, **given, "name": tag}, "test")


def parameters_of(test: Test) -> dict[str, Any]:
    return {key: value for key, value in msgspec.structs.asdict(test).items() if value is not None}


def _parsed(key: str, value: Any) -> Any:
    if key in _LISTS:
        parts = value.strip("[]()").split(",") if isinstance(value, str) else value
        return [_parsed("", part) for part in (parts if isinstance(parts, list | tuple) else [parts])]
    if value is None or isinstance(value, bool) or str(value).lower() in ("true", "false"):
        return value
    return number(value, f"parameter {key}".strip())


def described(name: str, parameters: Mapping[str, Any]) -> str:
    """A test as a person would type it."""
    listed = {k: ",".join(map(str, v)) if isinstance(v, tuple | list) else v for k, v in parameters.items()}
    return " ".join([name, *(f"{key}={value}" for key, value in listed.items())])
