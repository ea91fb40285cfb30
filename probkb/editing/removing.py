"""Removing variables from a model."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from probkb.editing import pieces
from probkb.editing.draft import Draft
from probkb.editing.overriding import (
    all_pieces,
    by_name,
    old_statements,
    rewrite,
    split_joint_tables,
)
from probkb.editing.summary import Edit, summarised
from probkb.engine import Beliefs
from probkb.errors import ModelError
from probkb.formats.document import Document
from probkb.logic.sentences import atoms
from probkb.logic.tree import EVERY
from probkb.logic.words import listed, quote
from probkb.model.collector import uncollected
from probkb.model.memory.mentions import Mentions
from probkb.model.network import Network
from probkb.queries.query import listed_parts, resolve


@uncollected()
def without(document: Document, variables: Iterable[object]) -> tuple[Document, Edit]:
    """The document without these variables, on which nothing else may depend."""
    listing = listed_parts(variables, network := document.network)
    mentions = Mentions(document.reports, network.families.sets).add(listing)
    if reported := [document.reports.topics[key].name for key in mentions.reported]:
        raise ModelError(
            f"there are reports about {listed(map(quote, reported))}: forget those, "
            "or delete their remember lines"
        )
    families = {  # those that are named whole, as in `Up[*, *]`
        network.members.family(atom.family)
        for part in listing
        for atom in atoms(part)
        if set(atom.indices) == {EVERY}
    }

    # A `*` among steps must reach every step that differs, so the list is resolved twice.
    network = pieces.far_enough(resolve(Beliefs(network), lists=[listing]).network, ())
    if not (gone := list(dict.fromkeys(resolve(Beliefs(network), lists=[listing]).variables))):
        raise ModelError("name the variables to remove")
    _require_unused(document, network, set(gone))
    names = network.names_of(gone)
    draft = Draft(document, network.has_families and any(x.endswith("]") for x in names))
    split_joint_tables(draft, network, names)
    old = old_statements(draft, network, network.families.sets, names)
    existing = by_name(all_pieces(old))
    for name in names:
        for piece in existing[name]:
            piece.gone = True
    rewrite(draft, old, network.families.sets)
    for each in old:
        kind, name = each.line.subjects[0]
        if kind == "family" and name in families:  # Even a rule without members goes.
            draft.replace(each.line, [])
    after = draft.finished()
    if not (len(after.network) or after.reports):
        raise ModelError("that would leave the model empty: a model needs a variable")
    edit = summarised(document, after, network, [])
    return after, edit if edit.removed else replace(edit, removed=names)


def _require_unused(document: Document, network: Network, gone: set[int]) -> None:
    users = [
        (network.quoted(v), list(sources))
        for v, sources in enumerate(network.sources)
        if v not in gone and not gone.isdisjoint(sources)
    ]
    for utility in network.utilities:
        if not utility.is_continuation:
            users.append((f"U({(utility.written or utility).sentence})", []))
        users[-1][1].extend(network.mentioned(utility.sentence))
    users += [(f"the fact {x}", network.mentioned(x.sentence)) for x in document.facts]
    if left := [(user, used) for user, used in users if not gone.isdisjoint(used)]:
        needed = sorted(gone.intersection(v for _, used in left for v in used))
        raise ModelError(
            f"{listed(map(network.quoted, needed))} cannot be removed while "
            f"these depend on {'it' if len(needed) == 1 else 'them'}: "
            f"{listed(user for user, _ in left)}. Edit, remove or retract those first"
        )
