"""Results' JSON, cut to a size that a language model can read. A note says what was cut."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from itertools import accumulate, islice
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

from probkb.agent import replies
from probkb.deferred import mpmath
from probkb.display.numbers import json_number, number, rank
from probkb.display.text import as_text
from probkb.explain.overview import large_families, table_of
from probkb.formats.files import write_text
from probkb.knowledge_base import KnowledgeBase
from probkb.logic.words import listed, number_text
from probkb.model.distributions.varying import value_text
from probkb.model.memory.declaring import told_only
from probkb.model.network import Network
from probkb.model.variables.names import folded
from probkb.model.variables.variable import Variable
from probkb.queries.results import Answer, Distribution, Value, World
from probkb.workspace.changes import FactChange, ModelChange

if TYPE_CHECKING:
    from probkb import (
        Bounds,
        Choice,
        Counterfactual,
        Diagnosis,
        Explanation,
        Observations,
        Recall,
        Remembered,
        Sensitivity,
        Verdict,
    )

T = TypeVar("T")
R = TypeVar("R", bound=replies.Reply)
_Kind = Literal["chance", "defined", "continuous", "count", "decision"]
PAGE, FEW = 20, 8  # entries of a list, and of a list inside one
_CELLS, _DESCRIBED_REPORTS = 100, 1000
_SOURCE = 6000  # characters in a page of .kb text
_CHARACTERS, _REPLY = 2000, 8000  # of one text, and of a whole reply


class Notes(list[str]):
    """What a reply left out."""

    def cut(self, items: Collection[T], most: int, what: str, start: int = 0) -> list[T]:
        self.left_out(len(items) - start - most, what)
        return list(islice(items, start, start + most))

    def left_out(self, count: int, what: str) -> None:
        if count > 0:
            self.append(f"{count:,} more {what}")

    def on(self, reply: R) -> R:
        if self:
            reply["notes"] = list(self)
        return reply


def small(reply: object) -> object:
    """The reply with its longest texts cut, as far as it takes to fit."""
    if isinstance(reply, dict) and "source" in reply:  # a page that has been made to fit
        return reply
    # The last digit of a float is noise.
    reply, most = _mapped(reply, float, lambda x: float(f"{x:.15g}")), _CHARACTERS
    while True:
        cut = _mapped(reply, str, partial(shortened, most=most))
        if len(str(cut)) <= _REPLY or most <= 100:
            return cut
        most //= 2


def _mapped(value: Any, kind: type[T], change: Callable[[T], T]) -> Any:
    """A copy of nested dicts and lists, in which each value of one type is changed."""
    if isinstance(value, dict):
        return {key: _mapped(part, kind, change) for key, part in value.items()}
    if isinstance(value, list):
        return [_mapped(part, kind, change) for part in value]
    return change(value) if isinstance(value, kind) else value


def plain(written: object) -> object:
    """The JSON of a result that has no summary of its own, with its long lists and dicts cut."""
    notes = Notes()

    def cut(part: object, most: int) -> object:
        if isinstance(part, dict):
            pairs = notes.cut(part.items(), most, "entries")
            return {key: cut(value, PAGE) for key, value in pairs}
        if isinstance(part, list | tuple):
            return [cut(value, PAGE) for value in notes.cut(part, most, "rows")]
        return part

    reply = cut(written if isinstance(written, dict) else {"result": written}, 2 * PAGE)
    return Notes(dict.fromkeys(notes)).on(cast(replies.Reply, reply))


def _six(value: T) -> T:
    """With six digits in each float, and more only where it would round to 1."""
    return cast(T, _mapped(value, float, lambda x: float(number(x))))


def shortened(text: str, most: int = _CHARACTERS) -> str:
    """A long text without its middle, or a long fraction as a decimal."""
    if len(text) <= most:
        return text
    if fraction := re.fullmatch(r"(-?[0-9]+)/([0-9]+)", text):
        return f"about {Decimal(fraction[1]) / Decimal(fraction[2]):.15g}"
    return f"{text[: most * 2 // 3]} [… cut short …] {text[-most // 6 :]}"


def description(
    kb: KnowledgeBase, notes: Notes, variables: object = (), search: str = "", start: int = 0
) -> replies.DescriptionReply:
    """A page of these variables with their tables, or of all that the model has.

    Those that only reports declare come too while they are few. `recall` is made for many.
    """
    size, reports = kb.horizon.size, kb.horizon.reports
    is_whole = not variables and len(reports) <= _DESCRIBED_REPORTS
    query = kb.query(lists=[variables], whole=is_whole)
    if not variables:
        notes.left_out(size - len(query.network), "variables have only reports: call recall")
    beliefs, network, names = query.beliefs, query.network, query.variables
    word, start, chosen = folded(search), max(start, 0), names or range(len(network))
    found = [v for v in chosen if word in folded(network.variables[v].name)]
    families = {} if names or word else network.derived(large_families)
    groups: dict[str | int, list[int]] = {}
    for v in found:
        groups.setdefault(families.get(v, v), []).append(v)
    told = told_only(beliefs.facts)
    facts = [replies.FactEntry(position=i, fact=str(fact)) for i, fact in enumerate(told)]
    facts = [fact for fact in facts if word in folded(fact["fact"])]
    most = FEW if names else PAGE
    further = f": call describe with search, or with start={start + most}"
    page = notes.cut(groups.values(), most, f"variables{further}", start)
    if any(members[1:] for members in page):
        notes.append("A family is shown by its first member: search by its name for the others.")
    reply = replies.DescriptionReply(
        name=network.name,
        variable_count=max(size, len(network)),
        variables=[_variable(network, members, bool(names)) for members in page],
        fact_count=len(told),
        facts=notes.cut(facts, most, f"facts{further}", start),
    )
    if reports:
        reply["report_count"] = len(reports)
    if network.decisions:
        reply["decisions"] = _some([network.variables[v].name for v in network.decisions], PAGE)
    if network.utilities:
        lines = [f"U({u.sentence}) = {number_text(u.value)}" for u in network.utilities]
        reply["utilities"] = _some(lines, PAGE)
    if params := network.params:
        pairs = notes.cut(params.items(), PAGE, "params")
        reply["params"] = {name: None if x is None else value_text(x) for name, x in pairs}
    return notes.on(reply)


def _variable(network: Network, members: list[int], in_full: bool) -> replies.VariableEntry:
    v = members[0]
    most, table = _CELLS if in_full else FEW, network.cpds[v]
    unlisted = "count" if network.variables[v].is_count else "continuous"
    variable = replies.VariableEntry(
        name=network.variables[v].name,
        kind=cast(_Kind, unlisted if v in network.continuous else table.kind),
        states=_some(network.variables[v].states, most),
        parents=_some([network.variables[p].name for p in network.parents[v]], most),
    )
    if members[1:]:
        variable["members"] = len(members)
    if table.after:
        variable["after"] = _some(table.after, most)
    if in_full and (numbers := table_of(network, v)):
        variable["table"] = as_text([numbers]).splitlines()
    return variable


def source(whole: str, search: str, start: int, notes: Notes) -> replies.SourceReply:
    """A page of whole lines."""
    word, start = folded(search), max(start, 0)
    lines = [line for line in whole.splitlines(keepends=True) if word in folded(line)]
    sizes = accumulate(map(len, lines[start:]))
    most = max(1, sum(size <= _SOURCE for size in sizes))
    further = f"lines: call describe with search, or with start={start + most}"
    page = "".join(notes.cut(lines, most, further, start))
    return notes.on(replies.SourceReply(source=shortened(page, _SOURCE)))


def edit(made: ModelChange, notes: Notes) -> replies.EditReply:
    parts: dict[str, list[str]] = {}
    for each in made.edits:
        for kind, own in each.to_json().items():
            parts.setdefault(kind, []).extend(
                x if isinstance(x, str) else " -> ".join(x) for x in own
            )
    reply = {kind: _some(names, FEW) for kind, names in parts.items()}
    return notes.on(cast(replies.EditReply, {**reply, "variable_count": made.kb.horizon.size}))


def _some(words: Sequence[str], most: int) -> list[str]:
    return [*words[:most], *[f"… and {len(words) - most:,} more"] * (len(words) > most)]


def change(made: FactChange, notes: Notes) -> replies.ChangeReply:
    if (moved := made.moves()) is None:
        notes.append("What this changed was not worked out: ask about what you need.")
    changed = [
        replies.MoveEntry(variable=variable.name, state=variable.states[state], before=p, after=q)
        for variable, state, p, q in notes.cut(moved or [], FEW, "variables moved less")
    ]
    reply = replies.ChangeReply(
        position=made.position,
        fact=str(made.fact),
        fact_count=len(made.kb.facts),
        changed=_six(changed),
    )
    if made.dropped:
        reply["replaced"] = _some(made.dropped, FEW)
    return notes.on(reply)


def remembered(result: Remembered) -> replies.RememberReply:
    notes = Notes()
    disagree = notes.cut(result.disagree, FEW, "reports disagree: see recall")
    brief = replace(result, new=tuple(_some(result.new, FEW)), disagree=tuple(disagree))
    return notes.on(cast(replies.RememberReply, _six(brief.to_json())))


def recalled(found: Recall) -> replies.RecallReply:
    """As many beliefs as fit in a page. One that is alone there shows more of its reports."""
    reply, notes = replies.RecallReply(beliefs=[], total=found.total), Notes()
    most = PAGE if found.total == 1 else 4
    for belief in found:
        own, name = Notes(filter(None, [belief.note])), shortened(belief.variable, 100)
        states = sorted(belief.p.items(), key=lambda pair: -pair[1])
        written = replace(
            belief,
            p={shortened(x, 100): p for x, p in own.cut(states, most, f"states of {name}")},
            reports=tuple(own.cut(belief.reports, most, f"reports on {name}")),
            history=tuple(own.cut(belief.history, most // 2, f"replaced reports on {name}")),
        ).to_json()
        entry = {key: part for key, part in written.items() if key != "note" and part != []}
        if reply["beliefs"] and len(str([reply, notes, entry, own])) > _SOURCE:
            break
        reply["beliefs"].append(cast(replies.BeliefEntry, _six(entry)))
        notes += own
    end = found.start + len(reply["beliefs"])
    notes.left_out(found.total - end, f"beliefs: narrow the search, or call again with start={end}")
    return notes.on(reply)


def answer(result: Answer | Distribution, notes: Notes) -> replies.AnswerReply:
    if isinstance(result, Distribution):
        return _likeliest(result, max(1, 2 * PAGE // len(result.variables)), notes)
    reply = cast(replies.AnswerReply, result.to_json())
    if getattr(result.value, "is_Rational", False):
        reply["approximately"] = json_number(mpmath.mpmathify(result.value))
    return reply


def counterfactual(result: Counterfactual) -> replies.AnswerReply:
    written, notes = result.to_json(), Notes()
    del written["tables"]
    if result.tables:
        notes.append(
            f"The range is over the mechanisms that fit the tables of {listed(result.tables)}."
        )
    return notes.on(cast(replies.AnswerReply, written))


def _likeliest(table: Distribution, most: int, notes: Notes) -> replies.AnswerReply:
    if len(table) > most:
        notes.append(f"{table.question}: {len(table) - most:,} less probable rows are left out")
    return cast(replies.AnswerReply, table.to_json(most))


def posteriors(
    tables: Iterable[Distribution], total: int, start: int, notes: Notes
) -> replies.PosteriorsReply:
    """`tables` begin at the variable numbered `start`."""
    shown: dict[str, dict[str, replies.Number]] = {}
    spreads: dict[str, dict[str, replies.Number]] = {}
    for count, table in enumerate(tables, 1):
        name, written = table.variables[0], _likeliest(table, 25, notes)
        shown[name] = {row["states"][name]: row["p"] for row in written["distribution"]}
        if "mean" in written:
            spreads[name] = {"mean": written["mean"], "sd": written["sd"]}
        if count == 2 * PAGE or sum(map(len, shown.values())) >= _CELLS:
            further = f"name those you need, or call again with start={start + count}"
            notes.left_out(total - start - count, f"variables: {further}")
            break
    reply = replies.PosteriorsReply(posteriors=shown)
    if spreads:
        reply["spreads"] = spreads
    return notes.on(_six(reply))


def ranked(
    found: Sequence[tuple[Variable, int, Value]], k: int, start: int
) -> replies.PosteriorsReply:
    notes = Notes()
    best = notes.cut(found, k, "variables are no likelier than these", start)
    shown = {x.name: {x.states[state]: json_number(p)} for x, state, p in best}
    return notes.on(replies.PosteriorsReply(posteriors=_six(shown)))


def worlds(found: Sequence[World]) -> replies.WorldsReply:
    """Of worlds too wide to show, the variables in which they differ come first."""
    names, most, notes = list(found[0]), max(FEW, _CELLS // len(found)), Notes()
    if len(names) > most:
        names.sort(key=lambda name: len({world[name] for world in found}) == 1)
        what = "variables are left out of each world, though p counts them: name those you need"
        names = notes.cut(names, most, what)
    rows = [
        replies.RowEntry(states={name: world[name] for name in names}, p=json_number(world.p))
        for world in found
    ]
    return notes.on(replies.WorldsReply(worlds=rows))


def explanation(result: Explanation, with_steps: bool, notes: Notes) -> replies.ExplanationReply:
    written = cast(replies.ExplanationReply, result.to_json())
    influences = notes.cut(written["influences"], 12, "pieces of evidence move it less")
    reply = cast(
        replies.ExplanationReply, {**answer(result.answer, notes), "influences": influences}
    )
    if influences and isinstance(result.answer, Distribution):
        notes.append(f"The influences are on {result.influenced}.")
    if with_steps:
        steps = notes.cut(written["steps"], 12, "steps")
        reply["steps"] = [{**step, "lines": _some(step["lines"], 12)} for step in steps]
    return notes.on(reply)


def slopes(result: Sensitivity, notes: Notes) -> dict[str, replies.Number]:
    params = notes.cut(result.params.items(), FEW, "params move it less")
    pairs = [*((f"param {x}", slope) for x, slope in params), *((x.name, x.slope) for x in result)]
    return _six({name: json_number(slope) for name, slope in pairs})


def diagnosis(result: Diagnosis) -> replies.DiagnosisReply:
    written = result.to_json()
    notes = Notes(written.pop("notes"))
    if not written["scenarios"]:
        del written["scenarios"]
    for row in (*written["cut_sets"], *written.get("scenarios", ())):
        row["states"] = dict(notes.cut(row["states"].items(), PAGE, "events in one row"))
    return notes.on(cast(replies.DiagnosisReply, _six(written)))


def bounds(result: Bounds) -> replies.BoundsReply:
    written = result.to_json()
    reply = _as(replies.BoundsReply, written)
    _add_working(reply, result)
    if "proof" in reply:  # It says all that the notes do.
        return reply
    return Notes(cast(list[str], written["notes"])).on(reply)


def _add_working(
    reply: replies.VerdictReply | replies.BoundsReply, result: Verdict | Bounds
) -> None:
    if result.provisos:
        reply["where"] = _some(result.provisos, FEW)
    if result.proof:
        reply["proof"] = _some(list(filter(None, result.proof.splitlines())), 2 * PAGE)


def verdict(result: Verdict, model: Network | None = None) -> replies.VerdictReply:
    """A counterexample that is just the `model` itself goes without saying."""
    reply = _as(replies.VerdictReply, replace(result, counterexample=None).to_json())
    _add_working(reply, result)
    notes = Notes()
    if result.values:
        reply["values"] = dict(notes.cut(result.values, PAGE, "values"))
    if (found := result.counterexample) is not None and found.network is not model:
        lines = write_text(found.document) if len(found.network) <= PAGE else None
        if lines and len(lines) <= _CHARACTERS:
            reply["counterexample"] = lines
        else:
            notes.append("The counterexample is too long to show.")
    return notes.on(reply)


def choice(result: Choice) -> replies.ChoiceReply:
    whole, notes = cast(replies.ChoiceReply, result.to_json(most=0)), Notes()
    reply = replies.ChoiceReply(best={}, utility=whole["utility"], options={})
    for name in notes.cut(result.policy, FEW, "later decisions"):
        options = result.options[name]
        kept = sorted(options, key=lambda option: rank(options[option]), reverse=True)
        kept = notes.cut(kept, PAGE, f"worse options of {name}")
        reply["options"][name] = {option: whole["options"][name][option] for option in kept}
        if name in result.best:
            reply["best"][name] = result.best[name]
            continue
        policy = result.policy[name]
        most = max(2, 2 * PAGE // len(policy.seen) // min(len(result.policy), FEW))
        further = f"cases of {name}: tell what you have seen, and decide again"
        notes.left_out(len(policy) - most, further)
        rules = policy.to_json(most)[:most]
        reply.setdefault("policy", {})[name] = [_as(replies.RuleEntry, rule) for rule in rules]
    return notes.on(reply)


def observations(result: Observations, in_bits: bool) -> replies.ObservationsReply:
    values, notes = cast(dict[str, replies.Number], result.to_json()), Notes()
    best = dict(notes.cut(values.items(), PAGE, "variables are worth no more than these"))
    if in_bits:
        return notes.on(replies.ObservationsReply(bits=_six(best)))
    return notes.on(replies.ObservationsReply(value_of_information=best))


def _as(shape: type[T], written: Mapping[str, object]) -> T:
    """A result's JSON, with only the keys that this shape of reply must have."""
    keys = vars(shape)["__required_keys__"]
    return cast(T, {key: part for key, part in written.items() if key in keys})
