"""Removing reports for good."""

from __future__ import annotations

from dataclasses import replace

from probkb.editing.draft import Draft
from probkb.editing.indices import Substitution, targets_of
from probkb.errors import ModelError, ProbKBError, UnknownName, require_type
from probkb.formats.document import Document
from probkb.formats.kb_writer import stated
from probkb.logic.members import indices_in
from probkb.logic.statements import Written, heads
from probkb.logic.tree import Name, Text
from probkb.logic.words import in_quotes, listed, unquote
from probkb.model.memory.declaring import declaration, declared_in
from probkb.model.memory.report import SourceReport, index_values, values_in, words_in
from probkb.model.memory.store import Reports, matcher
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
        if self.source not in (None, report.source):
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
        if self.source not in (None, *sources):
            near = listed(map(in_quotes, Names(sources).nearest(self.source or "") or sources))
            advice = f"the sources include {near}"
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


def _state_orphans(draft: Draft) -> None:
    """Write out the prior of each variable that loses its last report while the model needs it."""
    needs = draft.needs()
    for name in draft.network.derived(declared_in):
        key = folded(name)
        if key in needs.mentions.names and key not in draft.document.reports.topics:
            variable, cpd = declaration(name, (), needs.values(key))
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
