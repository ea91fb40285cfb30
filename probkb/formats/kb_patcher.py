"""Saving a model that was read from `.kb` text: only the lines that have become untrue change."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from probkb.errors import ModelError, Place
from probkb.formats import kb_writer
from probkb.formats.document import Document
from probkb.formats.script import (
    LINE_END,
    Include,
    Line,
    Script,
    Subject,
    line_end,
    real_path,
    walk,
)
from probkb.logic.indices import set_parts, set_text
from probkb.logic.statements import SetLine
from probkb.logic.tree import Expr, Rows
from probkb.logic.words import in_quotes
from probkb.model.distributions.varying import value_text
from probkb.model.memory.declaring import ReportedPrior, declared_in
from probkb.model.memory.store import Reports
from probkb.model.network import Network
from probkb.model.variables.graph import components

# The rows of text that take a line's place, by the line's id.
Changes = dict[int, list[str]]


def write(
    document: Document, script: Script, path: Path | None, text_now: Callable[[Include], str | None]
) -> tuple[str, list[str]]:
    """The text to save at `path`, and a notice of each change that the user would not expect."""
    lines = list(walk(script.lines))
    changes, added = model_changes(lines, script.network, document.network)
    notices: list[str] = []
    told, rest = _fact_changes(lines, document, notices)
    changes |= told | _report_changes(lines, document.reports)
    for line in lines:  # A set from Python changes its line, even in an included file.
        if any(table.file is None for table in line.tables):
            changes = _set_changes(line, Path(), True) | changes
    merged = _to_merge(script, path, changes, text_now, notices)

    ending, folder = line_end(script.lines), real_path(path.parent if path else Path())
    for line in script.lines:
        for inner in walk((line,)) if id(line) in merged else [line]:
            if inner.tables and id(inner) not in changes:
                changes |= _set_changes(inner, folder, path is None)

    def ended(rows: Iterable[str]) -> str:
        return "".join(LINE_END.sub(ending, row) + ending for row in rows)

    pieces = []
    for line in script.lines:
        if id(line) in merged:
            pieces += [ended(_merged_rows(inner, changes)) for inner in walk((line,))]
        elif id(line) in changes:
            pieces.append(ended(changes[id(line)]))
        else:
            pieces.append(line.text if line.text.endswith(("\r", "\n")) else line.text + ending)
    text = "".join(pieces) + ended([*added, *rest])
    # A report is appended only to a file that ends in a line end.
    is_ended = document.reports or all(x.text.endswith(("\r", "\n")) for x in script.lines[-1:])
    return text if is_ended else _unended(text), notices


def _unended(text: str) -> str:
    return text.removesuffix("\n").removesuffix("\r")


def _merged_rows(line: Line, changes: Changes) -> list[str]:
    if isinstance(line.says, Include):
        return line.comments()
    return changes.get(id(line), [_unended(line.text.removeprefix("\ufeff"))])


def model_changes(lines: list[Line], old: Network, new: Network) -> tuple[Changes, list[str]]:
    """A changed subject is stated anew at its first line. Also the statements of new subjects."""
    if new is old or _stated(new) == _stated(old):
        return {}, []
    if old.families.written and new.families.written is old.families.written:
        return _param_changes(lines, old, new), []
    before, after = (kb_writer.statements(x, x.derived(declared_in)) for x in (old, new))
    stale = {subject for subject in before if before[subject] != after.get(subject)}
    # A variable's position is that of its first line, so a new order moves them all.
    moved = [n for n in new.names.names if n in old.names.exact] != [
        n for n in old.names.names if n in new.names.exact
    ]
    variables = {subject for subject in (*before, *after) if subject.kind == "variable"}
    stated = [
        (line, [_as_spelled_in(old, subject) for subject in line.subjects])
        for line in lines
        if line.subjects
    ]
    if families := {s for _, subjects in stated for s in subjects if s.kind == "family"}:
        moved, variables = True, variables | families  # they give way to their members
        stale.add(Subject("utility"))
    if gone := dict.fromkeys(old.params.keys() - new.params.keys(), Fraction(0)):
        # A param may be written and yet cancel out, so that the numbers do not show its use.
        stale.update(s for line, subjects in stated if _with_numbers(line, gone) for s in subjects)
    if moved:
        stale |= variables
    position = {subject: i for i, subject in enumerate(after)}
    waiting = dict(after)
    changes: Changes = {}
    for line, subjects in stated:
        due = variables if moved and subjects[0] in variables else subjects
        if stale.isdisjoint(subjects):
            for subject in subjects:
                waiting.pop(subject, None)
            continue
        ready = sorted(waiting.keys() & due, key=position.__getitem__)
        rows = [kb_writer.readable(row) for subject in ready for row in waiting.pop(subject)]
        changes[id(line)] = line.comments() + rows
    return changes, [kb_writer.readable(row) for rows in waiting.values() for row in rows]


def _stated(network: Network) -> tuple[object, ...]:
    """All that statements have given a network, which reports and questions leave as it is."""
    nodes = zip(network.variables, network.cpds)
    stated = [node for node in nodes if type(node[1]) is not ReportedPrior]
    params = {name: x if x is None else value_text(x) for name, x in network.params.items()}
    return stated, params, network.utilities


def _set_changes(line: Line, folder: Path, is_text: bool) -> Changes:
    """A set's files by their paths from this folder, and the rows that Python gave written out."""

    def spelled(part: Expr) -> str:
        if not isinstance(part, Rows):
            return str(part)
        if part.file is None:
            return set_text(part.values)
        file = real_path(part.file.parent) / part.file.name
        if real_path(folder / part.word) == real_path(file):
            return str(part)
        # Text may be read from any folder, and Windows has no path from one drive to another.
        is_far = is_text or file.anchor != folder.anchor
        return in_quotes((file if is_far else Path(os.path.relpath(file, folder))).as_posix())

    statement = line.parsed().statement
    assert isinstance(statement, SetLine)
    if (values := " + ".join(map(spelled, set_parts(statement.values)))) == str(statement.values):
        return {}
    text = kb_writer.readable(f"set {statement.name} = {values}")
    return {id(line): ["  ".join([text, *line.comments()])]}


def _report_changes(lines: list[Line], reports: Reports) -> Changes:
    """A forgotten report goes with its comment, which may well name its source."""
    runs = [(line, line.says) for line in lines if isinstance(line.says, range)]
    texts = {report.number: report.text for report in reports.log} if runs else {}
    return {
        id(line): [_unended(texts[number]) for number in numbers if number in texts]
        for line, numbers in runs
        if not all(map(texts.__contains__, numbers))
    }


def _param_changes(lines: list[Line], old: Network, new: Network) -> Changes:
    """The same statements still hold, up to any step: only params can have become numbers."""
    values = {name: value for name, value in new.params.fixed.items() if name in old.params}
    changes: Changes = {}
    for line in lines:
        if any(subject.kind == "param" and subject.name in values for subject in line.subjects):
            changes[id(line)] = line.comments()
        elif stated := _with_numbers(line, values):
            changes[id(line)] = [*line.comments(), kb_writer.readable(stated)]
    return changes


def _with_numbers(line: Line, values: dict[str, Fraction]) -> str | None:
    """The line's statement with numbers in the place of these params, if it uses any of them."""
    if not (line.subjects and any(name in line.text for name in values)):
        return None
    new = kb_writer.with_numbers(written := line.parsed(), values)
    return None if new is written else str(new)


def _as_spelled_in(network: Network, subject: Subject) -> Subject:
    if subject.kind != "variable":
        return subject
    return Subject("variable", network.variable(subject.name).name)


def _fact_changes(
    lines: list[Line], document: Document, notices: list[str]
) -> tuple[Changes, list[str]]:
    """Retracted facts go, and `expect` lines below them keep their meaning. Also the new lines."""
    facts, kept = document.facts, 0
    written = {id(fact) for line in lines if isinstance(line.says, list) for fact in line.says}
    expected = {expectation.place[:2]: expectation for expectation in document.expectations}
    placed = set()
    changes: Changes = {}
    for line in lines:
        if isinstance(line.says, list):
            start = kept
            for told in line.says:
                fact = facts[kept] if kept < len(facts) else None
                # Of two equal lines, the one that was retracted goes.
                kept += fact is told or (
                    id(fact) not in written and fact == told and fact.after == told.after
                )
            if kept - start < len(line.says):
                changes[id(line)] = line.comments() + [f"tell {fact}" for fact in facts[start:kept]]
        elif isinstance(line.says, Place):
            if (expectation := expected.get(line.says[:2])) is None:
                changes[id(line)] = line.comments()
                continue
            placed.add(id(expectation))
            rows = [_unended(line.text.removeprefix("\ufeff"))]
            if expectation.place != line.says:
                rows = changes[id(line)] = [*line.comments(), expectation.place.text]
            if expectation.facts == facts[:kept]:
                continue
            if restated := expectation.under(facts[:kept], document.network):
                changes[id(line)], fate = ["  ".join([restated, *line.comments()])], restated
            else:
                changes[id(line)] = [f"# {part}" for row in rows for part in LINE_END.split(row)]
                fate = "a comment"
            notices.append(
                f'"{expectation.place.text:.200}" stood below a fact that is retracted, '
                f"so it is now {fate}"
            )
    others = tuple(each for each in document.expectations if id(each) not in placed)
    reported = max((line.says.stop for line in lines if isinstance(line.says, range)), default=0)
    return changes, kb_writer.told(replace(document, expectations=others), kept, reported)


def _to_merge(
    script: Script,
    path: Path | None,
    changes: Changes,
    text_now: Callable[[Include], str | None],
    notices: list[str],
) -> set[int]:
    """The `include` lines that, in a file at `path`, would not lead to the files that they did,
    or whose files lack changes made here. Changes made to an included file itself are its own."""
    reach = {
        id(line): [inner.says for inner in walk((line,)) if isinstance(inner.says, Include)]
        for line in script.lines
        if isinstance(line.says, Include)
    }
    if path is None or not reach:
        return set(reach)
    target = real_path(path)
    files = {key: {each.real for each in includes} for key, includes in reach.items()}
    if script.path not in (None, target) and any(target in each for each in files.values()):
        raise ModelError(
            f"{path} is included by {script.path}, which would then say everything twice: "
            "choose another name"
        )
    if real_path(path.parent) != script.folder:
        return set(reach)
    others = [each for includes in reach.values() for each in includes if each.real != script.path]
    texts = {id(each): text_now(each) for each in others}

    def holds(line: Line) -> bool:
        if target != script.path and files[id(line)] & {target, script.path}:
            return False
        return not any(id(inner) in changes for inner in walk((line,))) and all(
            not each.is_edited and texts.get(id(each), each.text) is not None
            for each in reach[id(line)]
        )

    # An include that shares a file with a merged one is merged too, or would read it a second time.
    lacking = {id(line) for line in script.lines if id(line) in reach and not holds(line)}
    groups = components(reach, lambda key: list(files[key]))
    merged = {key for group in groups if lacking.intersection(group) for key in group}
    for key, includes in reach.items():
        name = includes[0].path.name
        if key in merged:
            notices.append(f"merged in {name}, since it differs from the model that is saved")
        elif any(texts.get(id(each), each.text) != each.text for each in includes):
            notices.append(f"{name} has changed since it was read: load the model again to use it")
    return merged
