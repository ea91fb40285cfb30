"""Adding statements to a model, and removing variables from it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from probkb.editing import pieces, rewriting
from probkb.editing.draft import Draft, place_of, subjects
from probkb.editing.overriding import (
    Old,
    Overriding,
    Piece,
    is_row,
    old_statements,
    pieces_of,
    rewrite,
    split_joint_tables,
)
from probkb.editing.summary import Edit, compared
from probkb.errors import ModelError, require_type
from probkb.formats.document import Document
from probkb.formats.script import Line, Subject, split
from probkb.logic import statements as line
from probkb.logic.atoms import variable_of
from probkb.logic.connectives import atoms
from probkb.logic.indices import Set
from probkb.logic.parser import has_indices
from probkb.logic.printing import text as sentence_text
from probkb.logic.words import in_quotes, listed, quote
from probkb.model.builder import Model, Node
from probkb.model.collector import uncollected
from probkb.model.cpds import Definition
from probkb.model.expansion import heads, sets_of
from probkb.model.families import Families, Written
from probkb.model.network import Network
from probkb.model.resolution import Listed, resolved
from probkb.queries.independence import mentioned, variables_named

__all__ = ["Edit", "edited", "without"]

_EVERY = re.compile(r"[\[,]\s*\*\s*[\],]")  # a `*` among indices
_FAMILY = re.compile(r"(\w+)\[[\s*,]+\]")  # all of one, as in `Up[*, *]`


@uncollected()
def edited(document: Document, statements: str | Model) -> tuple[Document, Edit]:
    """The document with these statements, which override what they have in common with it."""
    require_type(statements, str | Model, "an edit is .kb text or a Model")
    text = statements if isinstance(statements, str) else _text_of(statements, document.network)
    written, typed = _read(text)
    whole = any(has_indices(x.place.text) or type(x.statement) is line.SetLine for x in written)
    draft = Draft(document, whole)
    network = document.network

    named = [x for x in written if isinstance(x.statement, line.ParamLine | line.SetLine)]
    own = Model()
    for each in named:
        own._state(*each[:3])
    _replace_namesakes(draft, named, typed)
    sets = network.families.sets
    if own._sets:
        stated = [pieces.parsed(place_of(each)) for each in draft.lines_about("set")]
        sets = sets_of((x.statement, x.place) for x in stated if type(x.statement) is line.SetLine)
        if any(x not in sets[name] for name, own in network.families.sets.items() for x in own):
            _keep_members_whole(draft, network, sets)
        _quote_in_clauses(draft, network.families.names() - Families(sets).names() - sets.keys())

    rest = [x for x in written if not isinstance(x.statement, line.ParamLine | line.SetLine)]
    texts = [typed[each.number] for each in rest]
    rest = [each._replace(number=i) for i, each in enumerate(rest)]
    new = pieces_of(rest, sets, network.names.exact)
    if network.families.timeline:
        said = [name for each in new for name in each.names]
        said += [variable_of(atom) for each in new for atom in atoms(each.given)]
        network = pieces.far_enough(network, said, rest)
        new = pieces_of(rest, sets, network.names.exact)
    names = {name for each in new for name in each.names}
    others = [each for each in network.variables if each.name not in names]
    params = {**network.params, **own._params}
    made = pieces.parts(Model(), [each.instance for each in new], others, params)
    _keep_states(network, made.nodes, new, texts)
    _override(draft, network, sets, made.nodes, new, texts)
    after = draft.finished()
    return after, compared(document.network, after.network, network, list(made.nodes))


def _read(text: str) -> tuple[list[Written], list[str]]:
    """The statements, and each as it was typed, with the comments above it."""
    written: list[Written] = []
    typed, above = [], ""
    for words, place in split(text.removeprefix("\ufeff"), ""):
        if place is None:
            above += words.lstrip()
            continue
        written.append(each := pieces.parsed(place, len(written)))
        if isinstance(each.statement, line.TellLine | line.ExpectLine | line.IncludeLine):
            raise ModelError(
                "an edit changes the model: it takes no tell, expect or include", place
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
    found = [x for x, _, _ in pieces.instances(model._waiting, sets, names)]
    made = pieces.parts(model, found, network.variables, network.params)
    # A statement that was given as text keeps it, with its clauses.
    lines = [place.text for _, place in model._sets if place]
    lines += [each.place.text for each in model._waiting if each.place.text]
    spoken = {name for each in found if each.place.text for name in heads(each.statement)}
    utilities = [u for u in made.utilities if not (u.place and u.place.text in lines)]
    both = pieces.among_roots(network.variables, made.nodes)
    for name, (_, cpd) in made.nodes.items():
        rows = pieces.stated(both, name)
        if name in spoken:
            places = [c.place for c in cpd.conditions] if pieces.has_rows(cpd) else []
            rows = [row for row, at in zip(rows, places) if not (at and at.text in lines)]
        lines += rows
    return "\n".join([*lines, *pieces.other_statements(model._params, utilities)])


def _replace_namesakes(draft: Draft, named: Sequence[Written], typed: Sequence[str]) -> None:
    """Params and sets. A new set goes above a replaced one, which may use it."""
    waiting: list[str] = []
    for each in named:
        assert isinstance(each.statement, line.ParamLine | line.SetLine)
        is_set = isinstance(each.statement, line.SetLine)
        if old := draft.lines([Subject("set" if is_set else "param", each.statement.name)]):
            draft.replace(old[0], [*waiting, typed[each.number]])
            waiting = []
        else:
            waiting.append(typed[each.number])
    if named:
        draft.add(waiting)
        draft.settle()


def _keep_members_whole(draft: Draft, network: Network, sets: Mapping[str, Set]) -> None:
    """A member with a row of its own stays when it leaves its set, so it needs its other rows."""
    members = [name for name in network.names.names if name.endswith("]")]
    was, now = (old_statements(draft, network, x, members) for x in (network.families.sets, sets))
    staying = _by_name(x for x in now if rewriting.words_in(x.written.clauses).isdisjoint(sets))
    for old, new in zip(was, now):
        left = {str(each.at) for each in new.pieces}
        lost = [x for x in old.pieces if str(x.at) not in left and x.names[0] in staying]
        if lost and not any(each.is_endless for each in old.pieces):
            draft.follow(old.line, [rewriting.one_pass(old.written, x.at).place.text for x in lost])
    draft.settle()


def _quote_in_clauses(draft: Draft, names: set[str]) -> None:
    """A name that has left its set needs quotes in a clause such as `if s != east`."""
    for each in draft.lines_about("family", "utility") if names else ():
        written = pieces.parsed(place_of(each))
        quoted = {
            name: in_quotes(name)
            for name in names - set(rewriting.targets_of(written))
            if name.isidentifier()
        }
        if (clauses := rewriting.renamed(written.clauses, quoted)) != written.clauses:
            draft.replace(each, [rewriting.with_clauses(written, clauses).place.text])
    draft.settle()


def _keep_states(
    network: Network, nodes: dict[str, Node], new: Sequence[Piece], texts: list[str]
) -> None:
    """Rows that name a variable's states in another order or spelling leave them as they are."""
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
            if nodes[name][0].states != old.written_states or old.written_states != old.states:
                row = rewriting.in_states(piece.written, old)
                if row != piece.written.place.text:
                    comments = Line(texts[piece.written.number]).comments()
                    texts[piece.written.number] = "\n".join([*comments, row])
    for name, (variable, cpd) in nodes.items():
        if (v := network.names.exact.get(name)) is not None and pieces.has_rows(cpd):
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
    rows: dict[str, list[Piece]] = defaultdict(list)
    for piece in new:
        for name in piece.names:
            rows[name].append(piece)
    utilities = [each for each in new if not each.names]
    split_joint_tables(draft, network, nodes)
    old = old_statements(draft, network, sets, nodes, bool(utilities))
    existing = _by_name(old)
    conditional = {
        name: own
        for name, own in rows.items()
        if name in existing
        and name in nodes
        and pieces.has_rows(nodes[name][1])
        and any(each.given is not pieces.sentence_of(None) for each in own)
    }
    variables = [*network.variables, *(variable for variable, _ in nodes.values())]
    overriding = Overriding(variables, (each for own in conditional.values() for each in own))
    partial = {name: own for name, own in conditional.items() if not overriding.covers(own)}

    if whole := [name for name in partial if not is_row(existing[name][0], network)]:
        _write_as_rows(draft, network, sets, old, set(whole))
        old = old_statements(draft, network, sets, nodes, bool(utilities))
        existing = _by_name(old)
    paid = [piece for each in old for piece in each.pieces if not piece.names]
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


def _by_name(old: Iterable[Old]) -> dict[str, list[Piece]]:
    found: dict[str, list[Piece]] = {}
    for each in old:
        for piece in each.pieces:
            for name in piece.names:
                found.setdefault(name, []).append(piece)
    return found


def _write_as_rows(
    draft: Draft, network: Network, sets: Mapping[str, Set], old: Sequence[Old], names: set[str]
) -> None:
    """Definitions and noisy-ors, of which some cases are about to be overridden."""
    for each in old:
        if not (chosen := [piece for piece in each.pieces if names.intersection(piece.names)]):
            continue
        written, name = each.written, chosen[0].names[0]
        is_sentence = isinstance(network.cpds[network.index(name)], Definition)
        if is_sentence and len(chosen) == len(each.pieces):
            draft.replace(each.line, rewriting.definition_as_rows(written))
            continue
        if any(piece.is_endless for piece in chosen):
            raise ModelError(
                f"the rows for {quote(name)} change only a part of a statement that has no "
                "end: cover every case, or give their range an end",
                written.place,
            )
        body = written.place.text.removesuffix(written.clauses)
        if not is_sentence and (_EVERY.search(body) or rewriting.words_in(body) & sets.keys()):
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
                rows = rewriting.definition_as_rows(rewriting.one_pass(written, piece.at))
            else:
                rows = pieces.as_table(network, piece.names[0])
            draft.follow(each.line, rows)
    draft.settle()


def _require_same_states(network: Network, node: Node, first: Piece) -> None:
    variable = node[0]
    v = network.names.exact.get(variable.name)
    if v is not None and variable.states != (states := network.variables[v].states):
        raise ModelError(
            f"the new rows of {quote(variable.name)} leave some cases to the old ones, which have "
            f"{listed(states) or 'a density'}: name the same states, or cover every case",
            first.instance.place,
        )


@uncollected()
def without(document: Document, variables: Iterable[object]) -> tuple[Document, Edit]:
    """The document without these variables, on which nothing else may depend."""
    listing = Listed(variables)
    families = set(map(document.network.members.family, _FAMILY.findall(str(listing))))
    if (network := document.network).has_families:
        network = pieces.far_enough(resolved(network, [listing])[0], ())
        network, (listing,) = resolved(network, [listing])
    if not (gone := list(dict.fromkeys(variables_named(network, listing)))):
        raise ModelError("name the variables to remove")
    _require_unused(document, network, set(gone))
    names = [network.variables[v].name for v in gone]
    draft = Draft(document, network.has_families and any(x.endswith("]") for x in names))
    split_joint_tables(draft, network, names)
    old = old_statements(draft, network, network.families.sets, names)
    existing = _by_name(old)
    for piece in (piece for name in names for piece in existing[name]):
        piece.gone = True
    rewrite(draft, old, network.families.sets)
    for each in old:
        kind, name = subjects(each.line)[0]
        if kind == "family" and name in families:  # Even a rule without members goes.
            draft.replace(each.line, [])
    after = draft.finished()
    edit = compared(document.network, after.network, network, [])
    return after, edit if edit.removed else replace(edit, removed=tuple(names))


def _require_unused(document: Document, network: Network, gone: set[int]) -> None:
    users = [
        (quote(network.variables[v].name), [*parents, *map(network.index, network.cpds[v].after)])
        for v, parents in enumerate(network.parents)
        if v not in gone and (v in network.decisions or not gone.isdisjoint(parents))
    ]
    for utility in network.utilities:
        if not utility.is_continuation:
            users.append((f"U({sentence_text((utility.written or utility).sentence)})", []))
        users[-1][1].extend(mentioned(network, utility.sentence))
    users += [(f"the fact {x}", list(mentioned(network, x.sentence))) for x in document.facts]
    if left := [(user, used) for user, used in users if not gone.isdisjoint(used)]:
        needed = sorted(gone.intersection(v for _, used in left for v in used))
        raise ModelError(
            f"{listed(quote(network.variables[v].name) for v in needed)} cannot be removed while "
            f"these depend on {'it' if len(needed) == 1 else 'them'}: "
            f"{listed(user for user, _ in left)}. Edit, remove or retract those first"
        )
