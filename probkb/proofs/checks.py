"""What checking a law or an `expect` line returns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from probkb.display.report import Report, Result, left_out
from probkb.errors import Place


@dataclass(frozen=True)
class Check(Result):
    """Truthy unless it failed. `detail` says how it was checked, or why it failed."""

    name: str
    status: Literal["passed", "proved", "tried", "skipped", "failed"]
    detail: str = ""
    _place: Place | None = None

    def __bool__(self) -> bool:
        return self.status != "failed"

    def __repr__(self) -> str:
        return f"<Check {self}>"

    def reports(self, most: int | None = None) -> list[Report]:
        return [Report(f"{self.name}: {self.status}" + (self.detail and f" ({self.detail})"))]

    def to_json(self) -> dict[str, Any]:
        where = {"file": self._place.source, "line": self._place.line} if self._place else {}
        return {"name": self.name, "status": self.status, "detail": self.detail} | where


@dataclass(frozen=True)
class Checks(Result):
    """Truthy only if no check failed.

    It lists each `Check`, and has the `failures`. `check_axioms` asks the engine for each P term of
    each law in a run of its own, given the facts, so a wrong answer shows. A law's `status` is:

    - proved: checked exactly, for every world or every variable. This needs a model of at most 512
      worlds, whose numbers are all fractions.
    - tried: checked on seeded sentences; set `sentences=` and `seed=`. Floats must agree to nine
      digits, or within their error bound.
    - skipped: no sentence drawn could be asked, and the detail says why.

    Exact checks keep params as symbols. Each open decision takes a seeded option.
    """

    _title: str
    _checks: tuple[Check, ...]

    @property
    def failures(self) -> list[Check]:
        return [check for check in self._checks if not check]

    def __bool__(self) -> bool:
        return not self.failures

    def __iter__(self) -> Iterator[Check]:
        return iter(self._checks)

    def __len__(self) -> int:
        return len(self._checks)

    def __getitem__(self, position: int) -> Check:
        return self._checks[position]

    def __repr__(self) -> str:
        return f"<{self._summary()}>"

    def _summary(self) -> str:
        failed, skipped = len(self.failures), sum(c.status == "skipped" for c in self._checks)
        counts = {"failed": failed, "passed": len(self) - failed - skipped, "skipped": skipped}
        summary = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
        return f"{self._title}: {summary or 'none'}"

    def reports(self, most: int | None = None) -> list[Report]:
        shown = list(self._checks)
        if most is not None and len(shown) > most:
            shown = sorted(shown, key=bool)[:most]  # failures first
        rows = [
            (check.status if check else "FAILED", _label(check), check.detail) for check in shown
        ]
        columns = ["Result", "Check", "Detail"] if rows else []
        return [Report(self._summary(), columns, rows, left_out(len(rows), len(self), "checks"))]

    def to_json(self) -> dict[str, Any]:
        return {"passed": bool(self), "checks": [check.to_json() for check in self._checks]}


def _label(check: Check) -> str:
    return f"line {check._place.line}: {check.name}" if check._place else check.name
