"""Removing reports for good."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from probkb.editing.draft import Draft
from probkb.editing.indices import Substitution, targets_of
from probkb.errors import ModelError, Place, ProbKBError, UnknownName, require_type
from probkb.formats.document import Document
from probkb.formats.files import write_text
from probkb.formats.kb_writer import stated
from probkb.formats.script import families_in, split
from probkb.logic.members import indices_in
from probkb.logic.statements import RememberLine, Written, heads, parse_statement, trees_in
from probkb.logic.tree import Name, Text
from probkb.logic.words import in_quotes, listed, unquote
from probkb.model.memory.declaring import declaration, declared_in
from probkb.model.memory.mentions import Mentions
from probkb.model.memory.report import (
    IsGone,
    SourceReport,
    index_values,
    read_report,
    values_in,
    words_in,
)
from probkb.model.memory.store import NO_REPORTS, Reports, matcher
from probkb.model.network import Network
from probkb.model.variables.families import Families, Members
from probkb.model.variables.names import Names, folded
from probkb.queries.query import listed_parts


class Selection:
    """The reports that have a `name` and a `source`. Either may be None, for any.

    A name is a variable, a pattern such as `Likes[alice, *]`, or any one word of a sentence.
    """

    def __init__(self, name: str | None, source: str | None) -> None:
        for part in name, source:
            require_type(part, str | None, "forget takes a name and a source as text")
        if name is None and source is None:
            raise ModelError("say what to forget: a name, a source, or both")
        self.name, self.source, self._matches = name, source, None
        (typed,) = listed_parts(name or "", Network((), ()))
        self._word = folded(typed.variable if isinstance(typed, Name) else name or "")
        if isinstance(typed, Name) and indices_in(typed):
            self._matches = matcher(typed.family, index_values(typed))

    def __call__(self, report: SourceReport) -> bool:
        if self.source is not None and folded(self.source) != folded(report.source):
            return False
        if self._matches:
            return any(map(self._matches, report.keys))
        words = (word for key in report.keys for word in words_in(key))
        return (
            self.name is None
            or self._word in words
            or self._word in map(folded, values_in(report.sentence))
        )

    def nothing_in(self, reports: Reports) -> UnknownName:
        """The error for a selection that finds no report."""
        sources = sorted({report.source for report in reports.log})
        advice = "give a variable, or one word of it, as recall shows them"
        keys = set(map(folded, sources))
        if self.source is not None and folded(self.source) not in keys:
            near = listed(map(in_quotes, Names(sources).nearest(self.source) or sources))
            advice = f"the sources include {near}"
        elif self.source is None and self._word in keys:
            advice = "that is a source, so give it as the source"
        about = "" if self.name is None else f" about {self.name}"
        by = "" if self.source is None else f" from {in_quotes(self.source)}"
        return UnknownName(f"there is no report{about}{by}" + f": {advice}" * bool(reports))


def forgotten(document: Document, gone: list[SourceReport]) -> Document:
    """The document without these reports. What its statements need of them is written out."""
    numbers = {report.number for report in gone}
    lines = (replace(x, reports=x.reports.without(numbers)) for x in document.expectations)
    reports, network = document.reports.without(numbers), document.network
    document = replace(document, reports=reports, expectations=tuple(lines))
    if not (network.derived(declared_in) or network.has_families):
        return document
    try:
        draft = Draft(document, whole=True)
        _state_orphans(draft)
        _quote_indices(draft, gone)
        return draft.finished()
    except ProbKBError as error:
        error.message = f"without these reports, {error.message}. Edit or retract that first"
        raise


class Eraser:
    """Takes reports out of the texts of earlier states, which have most of their lines in common.

    Dropping lines is quick. A text is `read` as a model only if a statement may need those lines.
    """

    def __init__(self, is_gone: IsGone, read: Callable[[str], Document]) -> None:
        self._is_gone, self._read = is_gone, read
        self._lines: dict[str, SourceReport | Written | None] = {}  # None for a line that stays

    def erased(self, text: str) -> str:
        kept, gone, statements = [], [], []
        for own, place in split(text, ""):
            if own not in self._lines:
                self._lines[own] = place and self._said(own, place)
            if isinstance(said := self._lines[own], SourceReport):
                gone.append(said)
            else:
                kept.append(own)
                statements += [said] if said else []
        if any(_may_need(statement, gone) for statement in statements):
            with suppress(ProbKBError):  # If it cannot do without them, they go all the same.
                document = self._read(text)
                return write_text(
                    forgotten(document, list(filter(self._is_gone, document.reports)))
                )
        return "".join(kept)

    def _said(self, text: str, place: Place) -> SourceReport | Written | None:
        with suppress(ProbKBError):
            if not isinstance((written := parse_statement(place)).statement, RememberLine):
                return written
            return report if self._is_gone(report := read_report(written, text, 0)) else None
        return None


def _may_need(written: Written, reports: list[SourceReport]) -> bool:
    """Whether a statement names a variable of the reports, or runs through its family."""
    mentions = Mentions(NO_REPORTS, {}).add(trees_in(written.statement))
    is_open = mentions.starred or "for" in written.place.text
    families = families_in([written]) if is_open else ()
    return any(
        key in mentions.names or key in mentions.words or key.partition("[")[0] in families
        for report in reports
        for key in report.keys
    )


def _state_orphans(draft: Draft) -> None:
    """Write out the prior of each variable that loses its last report while the model needs it."""
    mentions = draft.needs().mentions
    for name in draft.network.derived(declared_in):
        key = folded(name)
        if key in mentions.names and key not in draft.document.reports.topics:
            states = set(map(folded, draft.network.variable(name).states))
            named = [x for x in mentions.values[key] if folded(x) in states]
            variable, cpd = declaration(name, (), named)
            draft.add(stated(Network([variable], [cpd]), name))


def _quote_indices(draft: Draft, gone: list[SourceReport]) -> None:
    """`P(Likes[alice, tea]) = 0.3` needs quotes once neither a report nor a set has its names."""
    words = {word for report in gone for key in report.keys for word in words_in(key)}
    words = {word for word in words if word not in draft.document.reports.words}
    listed_names = Families(draft.sets()).names()
    for each in draft.lines_about("family"):
        statement, clauses, _, _ = each.parsed()
        names = Members(head.variable for head in heads(statement)).index_names()
        names -= listed_names | targets_of(clauses)
        if leaving := {x: Text(unquote(x)) for x in names if folded(x) in words}:
            quoted = Substitution(leaving).statement(Written(statement)).statement[0]
            draft.replace(each, [Written(type(statement)(quoted, *statement[1:]), clauses)])  # type: ignore[arg-type]
