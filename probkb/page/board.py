"""What a page shows whatever the evidence: variables, their buttons and tables, cards and arrows.

`front/data.js` describes the same data as the browser receives it.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from probkb.display.report import Report
from probkb.display.text import cell_text, harmless, harmless_lines, width
from probkb.engine import Beliefs
from probkb.errors import ModelError, ProbKBError, TooLarge
from probkb.explain.bars import marginals, ranges
from probkb.explain.overview import folded, table_of, utility_table
from probkb.formats.script import Script
from probkb.logic.formula import Atom
from probkb.logic.sentences import conjuncts
from probkb.logic.tree import Sentence
from probkb.model.building.unrolling import unrolled
from probkb.model.facts import Fact
from probkb.model.formulas.binding import bind
from probkb.model.network import Network
from probkb.page.comments import OPENING, comments_in
from probkb.page.layout import lay_out
from probkb.queries.horizon import on
from probkb.queries.query import Query

Json = dict[str, object]
Button = tuple[int, int]  # a variable, and one of its rows

_MOST_CARDS, _MOST_BUTTONS = 3_000, 100_000
_TABLE_ROWS, _TABLE_COLUMNS = 100, 24
# Pixels, as in front/page.css: a card's title, a row, a note, and a family's chooser.
_TITLE, _ROW, _NOTE, _CHOOSER = 38, 24, 18, 62
# Widths: a bar with its value, the button in a title, the arrow of a chooser, and a whole card.
_BAR, _BUTTON, _ARROW, _WIDEST = 160, 60, 20, 480
_LETTER, _CAPITAL, _BOLD = 7.2, 9.2, 1.2  # enough for the widest of the usual system fonts
STEPS = 5  # how many a page shows of a model without end
_ROWS_IN_SIGHT = 8.5  # half a row shows that the rest can be scrolled to


class Board:
    """`rows[v]` has the label of each of a variable's buttons: its states, or else some ranges."""

    def __init__(self, query: Query, script: Script | None) -> None:
        """The query's `others` are the questions in sight, and the `script` has the comments."""
        self._before, self._do, self._script = query.beliefs, query.do, script
        self.network = network = query.after.network
        self._asked = network.mentioned(*query.others)[:1] or _top_event(network)
        if not len(network):
            raise ModelError("there is nothing to explore: the model has no variables")
        cards = folded(network, network.order)
        self._cards = {key: sorted(members, key=self._indices) for key, members in cards.items()}
        if len(cards) > _MOST_CARDS or sum(network.sizes) > _MOST_BUTTONS:
            raise TooLarge(
                f"a page holds {_MOST_CARDS:,} cards and {_MOST_BUTTONS:,} states, and this model "
                f"has {len(cards):,} and {sum(network.sizes):,}: draw a part of it instead"
            )
        self.ranges = {v: ranges(network.numeric, v) for v in network.continuous}
        self.rows = [[*self.ranges.get(v, x.states)] for v, x in enumerate(network.variables)]

    def shows(self, network: Network) -> bool:
        own = self._before.network
        return own.is_same_model(network) and len(own) == len(network)

    @cached_property
    def buttons(self) -> dict[str, Button]:
        """Each button, under the text of the fact that pressing it tells."""
        every = ((v, row) for v, rows in enumerate(self.rows) for row in range(len(rows)))
        return {harmless(self.fact(*button)): button for button in every}

    def sentence(self, v: int, row: int) -> Sentence:
        """What pressing a button says."""
        if v in self.ranges:
            return self.ranges[v][self.rows[v][row]]
        return self.network.variables[v].sentence(row)

    def fact(self, v: int, row: int) -> str:
        return str(self.sentence(v, row))

    def fact_json(self, fact: Fact) -> Json:
        """The buttons that a fact presses, and the variables that the rest of it is `about`."""
        parts = self.parts(fact)
        return {
            "text": harmless(str(fact)),
            "buttons": [button for _, button in parts if button],
            "about": self.network.mentioned(*(x.sentence for x, button in parts if not button)),
        }

    def parts(self, fact: Fact) -> list[tuple[Fact, Button | None]]:
        """A fact's conjuncts, each with the button that says the same, if there is one."""
        if fact.kind != "hard":
            return [(fact, None)]
        if button := self._button(fact.sentence):
            return [(fact, button)]
        return [(Fact(part), self._button(part)) for part in conjuncts(fact.sentence)]

    def _button(self, sentence: Sentence) -> Button | None:
        if len(variables := self.network.mentioned(sentence)) != 1:
            return None
        if (v := variables[0]) in self.ranges:
            return self.buttons.get(harmless(str(sentence)))
        formula = bind(sentence, self.network)
        if isinstance(formula, Atom) and formula.states.bit_count() == 1:
            return v, formula.states.bit_length() - 1
        return None

    @property
    def json(self) -> Json:
        network = self.network
        cards = [*self._cards.items()]
        home = {v: i for i, (_, members) in enumerate(cards) for v in members}
        sizes = [self._size(members) for _, members in cards]
        is_dashed = {
            (home[u], home[v]): not network.parents[v]  # Only a decision has other sources.
            for v, sources in enumerate(network.sources)
            for u in sources
            if home[u] != home[v]
        }
        if has_utility := bool(network.decisions and network.utilities):
            valued = network.mentioned(*(each.sentence for each in network.utilities))
            is_dashed |= {(home[v], len(sizes)): False for v in valued}
            sizes.append((170, _TITLE + _ROW))
        layout = lay_out(tuple(sizes), tuple(is_dashed))
        priors = marginals(self._before.with_facts(()), range(len(network)))
        comments = comments_in(self._script)
        names = [network.variables[members[0]].name for _, members in cards]
        return {
            "title": harmless(network.name or "Network"),
            "comment": comments.get(OPENING, ""),
            "asked": self._asked,
            "lastStep": network.families.last if network.families.timeline else None,
            "after": "" if self._do is None else harmless(f"do({self._do})"),
            "size": layout.size,
            "variables": [self._variable(v, priors[v]) for v in range(len(network))],
            "cards": [
                {
                    "family": key if members[1:] else "",
                    "members": members,
                    "box": box,
                    "comment": comments.get(name) or comments.get(name.partition("[")[0], ""),
                }
                for (key, members), name, box in zip(cards, names, layout.boxes)
            ],
            "utility": layout.boxes[-1] if has_utility else None,
            "arrows": [
                {"path": path, "ends": ends, "dashed": is_dashed[ends]}
                for ends, path in layout.paths.items()
            ],
        }

    def _variable(self, v: int, prior: object) -> Json:
        cpd, rows = self.network.cpds[v], self.rows[v]
        marks = [prior.get(row) for row in rows] if isinstance(prior, dict) else []
        return {
            "name": harmless(self._name(v)),
            "kind": "forced" if cpd.is_forced else cpd.kind,
            "states": list(map(harmless, rows)),
            "facts": [harmless(self.fact(v, row)) for row in range(len(rows))],
            "prior": [round(p, 3) for p in marks if isinstance(p, float)],
        }

    def _size(self, members: Sequence[int]) -> tuple[int, int]:
        name = max(_pixels(self._name(v)) for v in members) * _BOLD
        state = max(_pixels(row) for v in members for row in self.rows[v])
        rows = min(max(len(self.rows[v]) for v in members), _ROWS_IN_SIGHT)
        across = max(_BAR + max(state, 42), _BUTTON + name + _ARROW * (len(members) > 1))
        down = _TITLE + _ROW * rows + _CHOOSER * (len(members) > 1)
        down += _NOTE * any(v in self.network.decisions for v in members)
        return int(min(across, _WIDEST)), int(down)

    def _indices(self, v: int) -> list[tuple[bool, object]]:
        """What to sort a family by, since an edit moves a member within the network."""
        name = self._name(v)
        members = self.network.members.families.get(name.partition("[")[0], {})
        return [(isinstance(x, str), x) for x in members.get(name, ())]

    def _name(self, v: int) -> str:
        return self.network.variables[v].name


def _top_event(network: Network) -> list[int]:
    """As in a fault tree: the one variable that nothing depends on, if it is a definition."""
    ends = [v for v, children in enumerate(network.children) if not children]
    return ends if len(ends) == 1 and network.cpds[ends[0]].kind == "defined" else []


def _pixels(text: str) -> float:
    return _LETTER * width(harmless(text)) + (_CAPITAL - _LETTER) * sum(map(str.isupper, text))


def with_steps(beliefs: Beliefs, last: int | None = None) -> Beliefs:
    """A model without end up to the `last` step at least, or by default, with its first few.

    With decisions there is no default, since the best options depend on how many steps there are.
    """
    network = beliefs.network
    if (timeline := network.families.timeline) is None or (last is None and network.decisions):
        return beliefs
    try:
        wanted = timeline.first + STEPS - 1 if last is None else last
        return on(beliefs, unrolled(network, max(wanted, network.families.last)))
    except ProbKBError:  # Later steps may pass a limit, or have no meaning.
        if last is None:
            return beliefs
        raise


def table_json(network: Network, v: int | None) -> Json | None:
    """A variable's table, cut short, or without one, that of the utilities."""
    if v is None:
        return report_json(utility_table(network.utilities, _TABLE_ROWS))
    table = table_of(network, v, _TABLE_ROWS, _TABLE_COLUMNS)
    return report_json(table) if table else None


def report_json(report: Report) -> Json:
    return {
        "title": harmless_lines(report.title),
        "columns": list(map(cell_text, report.columns)),
        "rows": [list(map(cell_text, row)) for row in report.rows],
        "notes": list(map(harmless_lines, report.notes)),
    }
