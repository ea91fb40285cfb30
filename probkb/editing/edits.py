"""Adding statements to a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from probkb.editing import pieces, rewriting
from probkb.editing.draft import Draft
from probkb.editing.indices import Substitution, names_among, targets_of, words_of
from probkb.editing.overriding import (
    Old,
    Overriding,
    Piece,
    all_pieces,
    by_name,
    make_room,
    old_statements,
    pieces_of,
    rewrite,
    split_joint_tables,
)
from probkb.editing.summary import Edit, summarised
from probkb.errors import ModelError, require_type
from probkb.formats import kb, kb_writer
from probkb.formats.document import Document
from probkb.formats.script import Line, split
from probkb.logic import statements as line
from probkb.logic.indices import Set, index_names, joined_sets, listed_names, set_parts
from probkb.logic.sentences import names_in
from probkb.logic.statements import Written, heads, parse_statement, trees_in
from probkb.logic.tree import EVERY, TRUE, Clause, Each, Listing, Name, Span, Text
from probkb.logic.words import listed, quote
from probkb.model.building.builder import Model, Node
from probkb.model.building.expansion import sets_of
from probkb.model.collector import uncollected
from probkb.model.memory.declaring import attached, is_inside
from probkb.model.memory.mentions import Mentions
from probkb.model.network import Network
from probkb.model.variables.families import Families


@uncollected()
def edited(document: Document, statements: str | Model) -> tuple[Document, Edit]:
    """The document with these statements, which override what they have in common with it."""
    require_type(statements, str | Model, "an edit is .kb text or a Model")
    if isinstance(statements, Model):
        statements = _text_of(statements, _with_reported(document, document.reports.topics))
    written, typed = _read(statements)
    whole = any(x.has_indices or type(x.statement) is line.SetLine for x in written)
    whole = whole or bool(
        document.reports and Mentions(document.reports, {}).add_statements(written).reported
    )
    draft = Draft(document, whole)
    network = document.network

    named = [x for x in written if isinstance(x.statement, line.ParamLine | line.SetLine)]
    own = Model()
    for each in named:
        own._state(each)
    _replace_namesakes(draft, named, typed)
    sets = network.families.sets
    if own._sets:
        sets = draft.sets()
        if any(x not in sets[name] for name, own in network.families.sets.items() for x in own):
            _keep_members_whole(draft, network, sets)
        _quote_in_clauses(draft, network.families.names() - Families(sets).names() - sets.keys())

    rest = [x for x in written if not isinstance(x.statement, line.ParamLine | line.SetLine)]
    texts = [typed[each.number] for each in rest]
    rest = [each._replace(number=i) for i, each in enumerate(rest)]
    params = {**network.params, **own._params}
    if document.reports:
        mentions = Mentions(document.reports, sets).add_statements(rest)
        network = _with_reported(document, mentions.reported)
    new = pieces_of(rest, sets, network.names.exact, params)
    if network.families.timeline:
        said = [name for each in new for name in each.names]
        said += names_in(*(each.given for each in new))
        network = pieces.far_enough(network, said, rest)
        new = pieces_of(rest, sets, network.names.exact, params)
    names = {name for each in new for name in each.names}
    others = [each for each in network.variables if each.name not in names]
    made = pieces.parts(Model(), [each.instance for each in new], others, params)
    _keep_states(network, made.nodes, new, texts)
    filled = {each.written.number for each in new}
    empty = [each for each in rest if each.number not in filled]
    rules = make_room(draft, empty) if empty else {}
    _override(draft, network, sets, made.nodes, new, texts)
    after = draft.finished()
    edit = summarised(document, after, network, list(made.nodes))
    added = edit.added + tuple(name for name, was_there in rules.items() if not was_there)
    changed = edit.changed + tuple(name for name, was_there in rules.items() if was_there)
    return after, replace(edit, added=added, changed=changed)


def _with_reported(document: Document, keys: Iterable[str]) -> Network:
    """The network with those of these variables that only the reports have so far."""
    outside = [key for key in keys if not is_inside(document.network, key)]
    return attached(document.network, document.reports, outside)[0] if outside else document.network


def _read(text: str) -> tuple[list[Written], list[str]]:
    """The statements, and each as it was typed, with the comments above it."""
    written: list[Written] = []
    typed, above = [], ""
    for words, place in split(text.removeprefix("\ufeff"), ""):
        if place is None:
            above += words.lstrip()
            continue
        written.append(each := parse_statement(place, len(written)))
        if isinstance(
            each.statement, line.TellLine | line.RememberLine | line.ExpectLine | line.IncludeLine
        ):
            raise ModelError(
                "an edit changes the model: it takes no tell, remember, expect or include", place
            )
        typed.append(above + words.strip())
        above = ""
    if not written:
        raise ModelError("the edit is empty: give a statement, such as P(Rain) = 0.3")
    return written, typed


def _text_of(model: Model, network: Network) -> str:
    """A `Model` as statements. It may mention what only the network has."""
    network = pieces.far_enough(network, model._declared)
    sets = {**network.families.sets, **sets_of(model._sets)}
    names = [*network.names.names, *model._declared]
    found = [
        x
        for x, _, _ in pieces.instances(
            model._waiting, sets, names, {*network.params, *model._params}
        )
    ]
    made = pieces.parts(model, found, network.variables, network.params)
    # A statement that was given as text keeps it, with its clauses.
    lines = [place.text for _, place in model._sets if place]
    lines += [each.place.text for each in model._waiting if each.place.text]
    spoken = {x.variable for each in found if each.place.text for x in heads(each.statement)}
    utilities = [u for u in made.utilities if not (u.place and u.place.text in lines)]
    both = pieces.among_roots(network.variables, made.nodes)
    for name, (_, cpd) in made.nodes.items():
        rows = kb_writer.stated(both, name)
        if name in spoken:
            places = [c.place for c in cpd.conditions] if cpd.has_rows else []
            rows = [row for row, at in zip(rows, places) if not (at and at.text in lines)]
        lines += rows
    return "\n".join([*lines, *pieces.other_statements(model._params, utilities)])


def _replace_namesakes(draft: Draft, named: Sequence[Written], typed: Sequence[str]) -> None:
    """Put each param or set in the place of the old one of its name, if there is one.

    One that is new goes above the next that is replaced, since that may use it.
    """
    waiting: list[str] = []
    for each in named:
        if old := draft.lines(kb.subjects(each)):
            draft.replace(old[0], [*waiting, _extending(old[0], each) or typed[each.number]])
            waiting = []
        else:
            waiting.append(typed[each.number])
    if named:
        draft.add(waiting)
        draft.settle()


def _extending(old: Line, new: Written) -> str | None:
    """For `set Link = Link + {…}`, the statement with what the set was in the place of its name."""
    before, after = old.parsed().statement, new.statement
    if not (isinstance(before, line.SetLine) and isinstance(after, line.SetLine)):
        return None
    parts = set_parts(after.values)
    if any(after.name in index_names(x) - listed_names(x) for x in parts if x != Name(after.name)):
        raise ModelError(
            f"an edit can only add to {after.name} by its own name, as in {after.name} + {{…}}: "
            "to leave values out, list those that stay, or change the set's file",
            new.place,
        )
    if Name(after.name) not in parts:
        return None
    was = before.values
    own = (
        [Listing((Each((Name("i"),), (Clause(("i",), was),)),))]
        if type(was) is Span
        else set_parts(was)
    )
    joined = [x for part in parts for x in (own if part == Name(after.name) else [part])]
    return str(line.SetLine(after.name, joined_sets(joined)))


def _keep_members_whole(draft: Draft, network: Network, sets: Mapping[str, Set]) -> None:
    """Write out the rules for each member that leaves its set but has a row of its own.

    That row keeps the member in the model, so it still needs the rows that the rules gave it.
    """
    members = [name for name in network.names.names if name.endswith("]")]
    was, now = (old_statements(draft, network, x, members) for x in (network.families.sets, sets))
    staying = by_name(
        x for x in all_pieces(now) if names_among(*x.written.clauses).isdisjoint(sets)
    )
    for old, new in zip(was, now):
        left = {str(each.at) for each in new.pieces}
        lost = [x for x in old.pieces if str(x.at) not in left and x.names[0] in staying]
        if lost and not any(each.is_endless for each in old.pieces):
            draft.follow(old.line, [rewriting.one_pass(old.written, x.at) for x in lost])
    draft.settle()


def _quote_in_clauses(draft: Draft, names: set[str]) -> None:
    """A name that has left its set needs quotes in a clause such as `if s != east`."""
    for each in draft.lines_about("family", "utility") if names else ():
        written = each.parsed()
        free = names - targets_of(written.clauses)
        clauses = Substitution({x: Text(x) for x in free if x.isidentifier()}).clauses(
            written.clauses
        )
        if clauses != written.clauses:
            draft.replace(each, [Written(written.statement, clauses)])
    draft.settle()


def _keep_states(
    network: Network, nodes: dict[str, Node], new: Sequence[Piece], texts: list[str]
) -> None:
    """Keep a variable's states if the new rows merely name them in another order or spelling."""
    for piece in new:
        for name in piece.names:
            if name not in nodes or (v := network.names.find(name)) is None:
                continue
            old = network.variables[v]
            if old.name != name:
                raise ModelError(
                    f"{quote(name)} differs from {quote(old.name)} only in case or spacing: "
                    "spell them alike, or choose another name",
                    piece.instance.place,
                )
            is_alike = nodes[name][0].states == old.written_states == old.states
            if not is_alike and (row := rewriting.in_states(piece.written, old)):
                comments = Line(texts[piece.written.number]).comments()
                texts[piece.written.number] = "\n".join([*comments, str(row)])
    for name, (variable, cpd) in nodes.items():
        if (v := network.names.exact.get(name)) is not None and cpd.has_rows:
            old = network.variables[v]
            found = [old.named(state) for state in variable.states]
            if len(found) == len(old.states) and set(found) == set(range(len(found))):
                nodes[name] = old, cpd


def _override(
    draft: Draft,
    network: Network,
    sets: Mapping[str, Set],
    nodes: Mapping[str, Node],
    new: Sequence[Piece],
    texts: Sequence[str],
) -> None:
    rows = by_name(new)
    utilities = [each for each in new if not each.names]
    split_joint_tables(draft, network, nodes)
    old = old_statements(draft, network, sets, nodes, bool(utilities))
    existing = by_name(all_pieces(old))
    conditional = {
        name: own
        for name, own in rows.items()
        if name in existing
        and name in nodes
        and nodes[name][1].has_rows
        and any(each.given is not TRUE for each in own)
    }
    variables = [*network.variables, *(variable for variable, _ in nodes.values())]
    overriding = Overriding(variables, (each for own in conditional.values() for each in own))
    partial = {name: own for name, own in conditional.items() if not overriding.covers(own)}

    if whole := [name for name in partial if not existing[name][0].is_row]:
        _write_as_rows(draft, network, sets, old, set(whole))
        old = old_statements(draft, network, sets, nodes, bool(utilities))
        existing = by_name(all_pieces(old))
    paid = [piece for piece in all_pieces(old) if not piece.names]
    overriding.bind([*(x for name in partial for x in existing[name]), *paid, *utilities])
    for name in nodes.keys() & existing.keys():
        if name in partial:
            _require_same_states(network, nodes[name], partial[name][0])
            overriding.rows(name, existing[name], partial[name])
        else:
            for piece in existing[name]:
                piece.gone, piece.rivals = True, rows[name]
            for piece in rows[name]:
                piece.replaces_all = True
    heirs: dict[int, Piece] = {}  # by the number of a new utility line
    for piece in paid:
        for each in utilities:
            if overriding.same(piece, each):
                piece.gone, piece.rivals = True, [each]
                heirs.setdefault(each.written.number, piece)
    rewrite(draft, old, sets, new)

    # A new statement goes where the first that it replaces was, or else after its variable's last.
    for piece in new:
        if piece.names and (own := existing.get(piece.names[0])):
            heirs.setdefault(piece.written.number, next((x for x in own if x.gone), own[-1]))
    for number, text in enumerate(texts):
        if number in heirs:
            draft.follow(old[heirs[number].written.number].line, [text])
        else:
            draft.add([text])


def _write_as_rows(
    draft: Draft, network: Network, sets: Mapping[str, Set], old: Sequence[Old], names: set[str]
) -> None:
    """Rewrite these definitions and noisy-ors as rows, so that some cases can be overridden."""
    for each in old:
        if not (chosen := [piece for piece in each.pieces if names.intersection(piece.names)]):
            continue
        written, name = each.written, chosen[0].names[0]
        is_sentence = network.cpds[network.index(name)].definition is not None
        if is_sentence and len(chosen) == len(each.pieces):
            draft.replace(each.line, rewriting.definition_as_rows(written))
            continue
        if any(piece.is_endless for piece in chosen):
            raise ModelError(
                f"the rows for {quote(name)} change only a part of a statement that has no "
                "end: cover every case, or give their range an end",
                written.place,
            )
        body = trees_in(written.statement)
        if not is_sentence and (EVERY in words_of(*body) or names_among(*body) & sets.keys()):
            raise ModelError(
                f"to change only some cases of {quote(name)}, it would have to become a table, "
                "which would leave out members that come later: state it anew, or cover every case",
                written.place,
            )
        for piece in chosen:
            piece.gone = True
        rewrite(draft, [each], sets)
        for piece in chosen:
            if is_sentence:
                alone = rewriting.one_pass(written, piece.at)
                draft.follow(each.line, rewriting.definition_as_rows(alone))
            else:
                draft.follow(each.line, pieces.as_table(network, piece.names[0]))
    draft.settle()


def _require_same_states(network: Network, node: Node, first: Piece) -> None:
    variable = node[0]
    v = network.names.exact.get(variable.name)
    if v is None:
        return
    old, states = network.variables[v], network.variables[v].states
    are_numbers = all(x.is_count or x.values for x in (old, variable))
    is_part = variable.states and all(old.named(x) is not None for x in variable.states)
    if not (
        are_numbers or is_part or (variable.states, variable.is_count) == (states, old.is_count)
    ):
        raise ModelError(
            f"the new rows of {quote(variable.name)} leave some cases to the old ones, which have "
            f"{listed(states) or 'a density'}: name the same states, or cover every case",
            first.instance.place,
        )
