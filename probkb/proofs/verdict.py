"""What proving a claim returns."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import probkb
from probkb.display.latex import Math, aligned, words
from probkb.display.report import Report, Result, left_out
from probkb.formats.document import Document
from probkb.formats.files import write_text
from probkb.proofs import working


@dataclass(frozen=True, repr=False, kw_only=True)
class Finding(Result):
    """A result about the distributions in its `scope` that meet its assumptions and `provisos`."""

    scope: str
    provisos: tuple[str, ...]
    _assumptions: tuple[str, ...]
    _lines: tuple[Math, ...] = ()  # the proof

    @property
    def proof(self) -> str:
        """The proof as text, where there is one to read."""
        return "\n".join(line.text for line in self._lines)

    def _terms(self) -> list[str]:
        """Indented lines that say which distributions the result is about."""
        lines = [self.scope, *(f"assuming {assumption}" for assumption in self._assumptions)]
        lines += ["only where " + " and ".join(self.provisos)] * bool(self.provisos)
        return [f"  {line}" for line in lines]

    def to_json(self) -> dict[str, Any]:
        return {
            "assuming": list(self._assumptions),
            "where": list(self.provisos),
            "scope": self.scope,
        }


@dataclass(frozen=True)
class Verdict(Finding):
    """Truthy only when proved. `provisos` say where the claim's conditions and divisors are not 0.

    A `counterexample` is a knowledge base, and `values` holds each P term's value in it.

    `claim` is the claim as it was read, and `scope` says which distributions it is about. `.proof`
    is the proof as text, and `.latex` (or `--latex`) is the verdict with it. Each is checked in
    exact arithmetic first. There is none to show for a proof by z3, by d-separation, by the chain
    rule or from a model's tables, or for a nonlinear identity over more than 16 regions.
    """

    status: Literal["proved", "refuted", "unknown"]
    claim: str
    reason: str
    counterexample: probkb.KnowledgeBase | None = None
    values: tuple[tuple[str, str], ...] = ()
    _example: Report | None = None
    _document: Document | None = None  # what the layer above makes the counterexample from

    @property
    def latex(self) -> str:
        """The verdict and its proof, as an amsmath `align*` environment."""
        heading = [f"{self.status}: {self.claim}", *self._terms(), self._reason()]
        return aligned([*map(words, heading), *self._lines])

    def _reason(self) -> str:
        return f"{self.reason[0].upper()}{self.reason[1:]}."

    def __bool__(self) -> bool:
        return self.status == "proved"

    def __repr__(self) -> str:
        return f"<Verdict {self.status}: {self.claim}>"

    def reports(self, most: int | None = None) -> list[Report]:
        notes = [*self._terms(), self._reason(), *working.indented(self._lines, most)]
        reports = [Report(f"{self.status}: {self.claim}", notes=notes)]
        if self._example is not None:
            rows, values = self._example.rows[:most], self.values[:most]
            notes = [*left_out(len(rows), len(self._example.rows), "worlds"), *self._example.notes]
            notes += [f"{term} = {value}" for term, value in values]
            notes += left_out(len(values), len(self.values), "values")
            reports.append(replace(self._example, rows=rows, notes=notes))
        return reports

    def to_json(self) -> dict[str, Any]:
        found = self._document and {"kb": write_text(self._document), "values": dict(self.values)}
        return {
            "status": self.status,
            "claim": self.claim,
            **super().to_json(),
            "reason": self.reason,
            "proof": self.proof,
            "counterexample": found,
        }
