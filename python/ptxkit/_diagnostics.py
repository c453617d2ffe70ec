"""Diagnostics, and the exceptions that carry them."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from ._records import Record, from_record


@dataclass(frozen=True)
class _Range:
    file: str
    line: int
    column: int
    end_line: int
    end_column: int


@dataclass(frozen=True)
class Related(_Range):
    """Another place that explains a diagnostic, such as a declaration."""

    message: str


@dataclass(frozen=True)
class Fix(_Range):
    """A safe repair: the text to put in the place of a range."""

    replacement: str


@dataclass(frozen=True)
class Diagnostic:
    """An error, warning or note. `str` gives it as `ptx` prints it.

    Lines and columns count from 1, and are `None` if it has no place in a text. The `code` is
    stable, and `ptx explain` describes it. The `message` may change between releases.
    """

    severity: Literal["error", "warning", "note"]
    code: str
    message: str
    file: str
    line: int | None
    column: int | None
    end_line: int | None = field(repr=False)
    end_column: int | None = field(repr=False)
    label: str | None = field(repr=False)
    related: tuple[Related, ...] = field(repr=False)
    help: tuple[str, ...] = field(repr=False)
    fix: Fix | None = field(repr=False)
    rendered: str = field(repr=False)

    def __str__(self) -> str:
        return self.rendered


def diagnostics_from(records: Iterable[Record]) -> tuple[Diagnostic, ...]:
    return tuple(
        from_record(
            Diagnostic,
            record,
            related=[from_record(Related, related) for related in record["related"]],
            fix=record["fix"] and from_record(Fix, record["fix"]),
        )
        for record in records
    )


class Error(Exception):
    """A call failed. `str` gives its `diagnostics` as `ptx` prints them."""

    __module__ = "ptxkit"

    def __init__(self, message: str, diagnostics: Iterable[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = tuple(diagnostics)

    @classmethod
    def _from_json(cls, text: str) -> "Error":
        """Called by the native module."""
        diagnostics = diagnostics_from(json.loads(text))
        return cls("\n\n".join(map(str, diagnostics)), diagnostics)


class InputError(Error):
    """The inputs have errors. For this `ptx` exits with status 1."""

    __module__ = "ptxkit"


class SetupError(Error):
    """An option is wrong, a tool is missing or a file cannot be read. `ptx` exits with status 2."""

    __module__ = "ptxkit"
