"""A model's text while it is being changed, and the document that it then states."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from probkb.editing import pieces
from probkb.editing.captures import has_terms, redeclared, refuse_captures
from probkb.editing.indices import targets_of, words_of
from probkb.errors import Place, ProbKBError, located
from probkb.formats import kb, kb_patcher, kb_writer
from probkb.formats.document import Document
from probkb.formats.script import Include, Line, Script, Subject, line_end, split, text_of, walk
from probkb.logic import statements as line
from probkb.logic.indices import Set, Value, flattened, set_text
from probkb.logic.sentences import atoms, names_in
from probkb.logic.statements import Written, parse_statement, trees_in
from probkb.logic.tree import Number
from probkb.logic.words import quote_index, unquote
from probkb.model.building.builder import Model, Node
from probkb.model.building.expansion import sets_of
from probkb.model.building.resolution import covering
from probkb.model.building.validation import checked
from probkb.model.facts import Fact, checked_fact
from probkb.model.memory.declaring import declared_in
from probkb.model.memory.needs import Needs
from probkb.model.network import Network
from probkb.model.variables.families import Members
from probkb.model.variables.variable import BOOLEAN, Variable

UTILITY = Subject("utility")


class Draft:
    """The lines of a model, which an edit replaces and adds to.

    Changes wait until `settle` carries them out. `finished` then builds anew only the variables
    whose lines have changed. A model without text gets lines for just the subjects that are asked
    for. Where families or reports are concerned, one line may reach any variable, so the draft is
    `whole`, and every line is read again.
    """

    def __init__(self, document: Document, whole: bool) -> None:
        self.document, self.network = document, document.network
        has_declared = bool(self.network.derived(declared_in))
        self.whole = whole or has_declared or self.network.families.timeline is not None
        script = document.script
        self._has_text = bool(script or self.whole or self.network.families.written)
        self._script = script or Script((), self.network, Path())
        self._ending = line_end(self._script.lines)
        self._lines = self._script.lines
        self._changes: dict[int, list[Line]] = {}
        self._added: list[Line] = []
        self._stale: set[Subject] = set()
        self._written: set[Subject] = set()
        if script is None and self._has_text:
            text = kb_writer.model_text(self.network, document.reports)
            self._lines = tuple(self._made([text[:-1]] if text else []))
        elif script and script.network is not self.network:  # as after `with_params`
            changes, added = kb_patcher.model_changes(
                list(walk(script.lines)), script.network, self.network
            )
            self._changes = {key: self._made(rows) for key, rows in changes.items()}
            self._added = self._made(added)
            self.settle()
            self.whole = self.whole or bool(changes and self.network.has_families)

    def lines(self, wanted: Collection[Subject]) -> list[Line]:
        """The statements about these subjects, as of the last `settle`."""
        if not self._has_text:
            for subject in [each for each in wanted if each not in self._written]:
                self._write(subject, self.network)
        keys = set(wanted)
        return [x for x in walk(self._lines) if not keys.isdisjoint(x.subjects)]

    def lines_about(self, *kinds: str) -> list[Line]:
        return [x for x in walk(self._lines) if x.subjects and x.subjects[0].kind in kinds]

    def _write(self, subject: Subject, network: Network) -> None:
        self._written.add(subject)
        if subject.kind == "variable" and subject.name in network.names.exact:
            self._lines += tuple(self._made(kb_writer.stated(network, subject.name)))
        elif subject == UTILITY and network.utilities:
            self._lines += tuple(self._made(pieces.other_statements({}, network.utilities)))

    def replace(self, old: Line, texts: Iterable[str | Written]) -> None:
        """These statements take the line's place. Its comments stay."""
        new = self._made(texts)
        if len(comments := old.comments()) == 1 and new and not new[0].comments():
            new[0] = new[0]._replace(text=f"{new[0].text.rstrip()}  {comments.pop()}{self._ending}")
        if old.tables:
            new = [x._replace(tables=old.tables) if x.says == old.says else x for x in new]
        self._changes[id(old)] = [*self._made(comments), *new]
        self._stale.update(*(each.subjects for each in [old, *new]))

    def follow(self, old: Line, texts: Iterable[str | Written]) -> None:
        """These statements come after the line, or after what has replaced it."""
        new = self._made(texts)
        self._changes.setdefault(id(old), [old]).extend(new)
        self._stale.update(*(each.subjects for each in new))

    def add(self, texts: Iterable[str | Written]) -> None:
        self._added += (new := self._made(texts))
        self._stale.update(*(each.subjects for each in new))

    def _made(self, texts: Iterable[str | Written]) -> list[Line]:
        lines = []
        for each in texts:
            text = each if isinstance(each, str) else text_of(each)
            for written, place in split(text.replace("\r\n", "\n") + "\n", ""):
                says = None if place is None else kb.subjects(parse_statement(place))
                lines.append(Line(written.replace("\n", self._ending), says))
        return lines

    def settle(self) -> None:
        """Carry out the changes. New statements go after the model's last, above any facts."""
        lines = self._changed(self._lines) if self._changes else self._lines
        end = len(lines)
        while end and not isinstance(lines[end - 1].says, Include) and not lines[end - 1].subjects:
            end -= 1
        end = end or len(lines)
        self._lines, self._changes, self._added = (*lines[:end], *self._added, *lines[end:]), {}, []

    def _changed(self, lines: tuple[Line, ...]) -> tuple[Line, ...]:
        new: list[Line] = []
        for each in lines:
            if id(each) in self._changes:
                new += self._changes[id(each)]
            elif type(each.says) is Include and (
                (inner := self._changed(each.says.lines)) != each.says.lines
            ):  # it now differs from its file, so saving merges it in
                new.append(Line(each.text, each.says._replace(lines=inner, is_edited=True)))
            else:
                new.append(each)
        return tuple(new)

    def finished(self) -> Document:
        self.settle()
        network = None if self.whole else self._patched()
        if network is None:
            network, self.whole = self._reread(), True
        facts = self.document.facts
        network = covering(network, [fact.sentence for fact in facts])
        places = tuple(Place("a fact no longer fits", text=f"tell {fact}") for fact in facts)
        for fact, place in zip(facts, places):
            if fact.states:
                with located(place):
                    checked_fact(network, fact)
        if words := redeclared(self.network, network):
            texts = [*self._untouched(), *(place.text for place in places)]
            refuse_captures(texts, words, self.network, network)
        script = None
        if self._has_text:
            self._keep_facts(network, has_new_words=bool(words))
            script = replace(self._script, lines=self._lines, network=network)
        return replace(self.document, network=network, fact_places=places, script=script)

    def _untouched(self) -> Iterator[str]:
        """The lines that the edit leaves as they are, but for facts that have been retracted."""
        if not self._has_text:
            nodes = zip(self.network.names.names, self.network.cpds)
            self.lines([UTILITY, *(Subject("variable", x) for x, cpd in nodes if has_terms(cpd))])
        facts = set(self.document.facts)
        for each in walk(self._lines):
            is_told = isinstance(each.says, list) and not facts.isdisjoint(each.says)
            if is_told or (each.subjects and self._stale.isdisjoint(each.subjects)):
                yield each.text
        yield from map(kb_writer.expect_line, self.document.expectations)

    def _keep_facts(self, network: Network, *, has_new_words: bool) -> None:
        """A `tell` is written out if it would now say something else, as one with a `*` may."""
        for each in walk(self._lines) if self.whole or has_new_words else ():
            if not isinstance(each.says, list):
                continue
            statement, clauses, _, _ = written = each.parsed()
            if has_new_words or written.has_indices:
                assert isinstance(statement, line.TellLine)
                now: list[Fact] | None
                try:
                    now = kb.facts_of(network, statement, clauses)[1]
                except ProbKBError:
                    now = None
                if now != each.says:
                    told = [Line(f"tell {fact}{self._ending}", [fact]) for fact in each.says]
                    self._changes[id(each)] = [*self._made(each.comments()), *told]
        if self._changes:
            self.settle()

    def _model(self, statements: Iterable[Written]) -> Model:
        model = Model(self.network.name)
        for written in statements:
            model._state(written)
        return model

    def _statements(self) -> Iterator[Written]:
        return (each.parsed() for each in walk(self._lines) if each.subjects)

    def needs(self) -> Needs:
        """What the statements and facts take from the reports.

        A newcomer whom they name is first written into its set, since it is now the model's own.
        """
        statements, told = list(self._statements()), [x.sentence for x in self.document.facts]
        if grown := self.network.families.grown:
            named = Members(names_in(*told)).indices().union(*map(_indices_of, statements))
            for name, values in self.sets().items():
                new = (x for x in grown.get(name, ()) if x not in values)
                if own := [x for x in new if named.issuperset(flattened([x]))]:
                    (old,) = self.lines([Subject("set", name)])
                    longer = f"{old.parsed()} + {set_text(own)}"  # It keeps a file's name.
                    whole = f"set {name} = {set_text([*values, *own])}"
                    self.replace(old, [longer if old.tables else whole])
            if self._changes:
                self.settle()
                statements = list(self._statements())
        return Needs(statements, self.document.reports, told)

    def sets(self) -> dict[str, Set]:
        """The sets as they are written, without any newcomers."""
        stated = (each.parsed() for each in self.lines_about("set"))
        return sets_of((x.statement, x.place) for x in stated if type(x.statement) is line.SetLine)

    def _reread(self) -> Network:
        if self.document.reports or self.network.families.grown:
            network = self.needs().network(self._model(self._statements()))
        else:
            network = self._model(self._statements()).network()
        nodes = list(map(self._restored, zip(network.variables, network.cpds)))
        variables, cpds = [x for x, _ in nodes], [cpd for _, cpd in nodes]
        return network.changed(variables=variables, cpds=cpds, parents=network.parents)

    def _restored(self, node: Node) -> Node:
        """The node with what another format said of it, which `.kb` text cannot say."""
        (variable, cpd), old = node, self.network
        if (v := old.names.exact.get(variable.name)) is None:
            return node
        if variable.states == old.variables[v].written_states != old.variables[v].states:
            variable = old.variables[v]
        untouched = Subject("variable", variable.name) not in self._stale
        return variable, old.cpds[v] if untouched and old.cpds[v].forgets else cpd

    def _patched(self) -> Network | None:
        """The old network with the changed subjects made again, unless all must be read again."""
        old, stale = self.network, set(self._stale)
        if old.utilities and any(each.kind == "param" for each in stale):
            stale.add(UTILITY)  # their values may be worked out from it
        while True:
            lines = self.lines(stale)
            statements = [each.parsed() for each in lines]
            is_joint = any(len(each.subjects) > 1 for each in lines)
            if self._has_text and (is_joint or any(each.has_indices for each in statements)):
                return None
            model = self._model(statements)
            names = {each.name for each in stale if each.kind == "variable"}
            others = [each for each in old.variables if each.name not in names]
            waiting = (
                pieces.instances(model._waiting, {}, old.names.exact, {*old.params, *model._params})
                if model._waiting
                else []
            )
            made = pieces.parts(model, [each for each, _, _ in waiting], others, old.params)
            nodes = {name: self._restored(node) for name, node in made.nodes.items()}
            # Other states give the rows of the children another meaning.
            recast = {
                v: nodes[name][0]
                for name in nodes
                if (v := old.names.exact.get(name)) is not None
                and nodes[name][0] != old.variables[v]
            }
            joins_family = any(x.endswith("]") and x not in old.names.exact for x in nodes)
            if self._has_text and (recast or joins_family):
                return None
            if recast and UTILITY not in stale and any(each.written for each in old.utilities):
                stale.add(UTILITY)  # a term has a line for each of its values
                continue
            children = {old.variables[c].name: c for v in recast for c in old.children[v]}
            if not (more := {name: c for name, c in children.items() if name not in names}):
                break
            respelled = old.replacing(
                {}, {v: _respelled(old.variables[v], recast[v]) for v in recast}
            )
            for name, child in more.items():
                stale.add(subject := Subject("variable", name))
                cpd = old.cpds[child]
                self._write(subject, old if cpd.conditions or cpd.joint else respelled)
        params = type(old.params)(old.params)
        params.update(model._params)
        params.fixed = {name: x for name, x in params.fixed.items() if name not in params}
        utilities = made.utilities if UTILITY in stale else list(old.utilities)
        network = old.edited(nodes, names - nodes.keys(), params, utilities)
        if model._params or recast or network.cycles:
            return checked(network)
        local = {name: node for name, node in nodes.items() if not node[1].after}
        checked(pieces.among_roots(network.variables, local, params, utilities))
        return network


def _indices_of(written: Written) -> set[Value]:
    """The names and whole numbers that stand among a statement's indices, or in its tests."""
    indices = (
        x for tree in trees_in(written.statement) for atom in atoms(tree) for x in atom.indices
    )
    tests = (clause.of for clause in written.clauses if not clause.targets)
    found: set[Value] = set()
    for word in words_of(*indices, *tests):
        found.add(int(word.value) if isinstance(word, Number) else quote_index(unquote(str(word))))
    return found - targets_of(written.clauses)


def _respelled(old: Variable, new: Variable) -> Variable:
    """A variable that has become true or false, with its states in their old order."""
    if new.states != BOOLEAN or old.true_state is None:
        return old
    return Variable(old.name, BOOLEAN[:: -1 if old.true_state else 1])
