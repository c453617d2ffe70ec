"""The command's JSON objects as dataclasses."""

from dataclasses import fields
from typing import Any, TypeVar

Record = dict[str, Any]
T = TypeVar("T")


def from_record(cls: type[T], record: Record, **converted: object) -> T:
    """Fills each field from `converted`, or else from `record`, or else with `None`."""
    values = record | converted
    names = (field.name for field in fields(cls))  # type: ignore[arg-type]
    return cls(**{name: _frozen(values.get(name)) for name in names})


def _frozen(value: object) -> object:
    return tuple(value) if isinstance(value, list) else value
