"""BIF, the Bayesian Interchange Format, as JavaBayes, bnlearn, pyAgrum and pgmpy write it."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from itertools import product
from math import prod

from probkb.errors import located
from probkb.formats import rules
from probkb.formats.document import Document
from probkb.formats.export import Holds
from probkb.formats.nodes import FileNode, FileNodes
from probkb.formats.source import Source
from probkb.formats.tabulation import tabulated, title
from probkb.logic.words import quote

_Cases = tuple[tuple[str, ...], ...]  # the states of each parent
# Other readers take no notice of quotes, so a name must not hold the marks that would end it.
HOLDS = Holds(
    "a BIF file",
    r'[^\s",|){\x00-\x1f\ud800-\udfff]+',
    r'(?!\s)[^",)}\x00-\x1f\ud800-\udfff]+(?<!\s)',
)
_BARE = re.compile(r'(?:[^\s,;|(){}"/]|/(?![/*]))+')
_COMMENT = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
_SKIP = rf"\s*+(?:(?:{_COMMENT}|;)\s*+)*+"
_QUOTED = r'"[^"\n]*+"'


def _until(marks: str) -> str:
    """A pattern for the text up to one of these marks, where it is not quoted or in a comment."""
    return rf'(?:[^{marks}"/]++|{_QUOTED}|{_COMMENT}|/)*+'


_BLANK = re.compile(_SKIP)
_HEAD = re.compile(rf"{_SKIP}(?i:(variable|probability|network))\b({_until('{};')})\{{")
_TYPE = re.compile(
    rf"{_SKIP}(?i:type\s+discrete)\s*\[\s*([0-9]{{1,9}})\s*\]{_SKIP}=?{_SKIP}"
    rf"\{{({_until('{}')})\}}"
)
_PROPERTY = re.compile(
    rf'{_SKIP}(?i:property)\b(?:(?:{_QUOTED}|"[^";{{}}]*+"|\{{[^{{}}\n]*+\}}|[^;\n}}])*+;|[^\n}}]*)',
)
_STATEMENT = re.compile(rf"{_SKIP}(?=[^}}])({_until(';{}')})(?:;|(?=\}}))")
_CLOSE = re.compile(rf"{_SKIP}\}}")
_ENTRY = re.compile(r"(?i:(table|default))\b|\((.*)\)", re.DOTALL)
_NAME = re.compile(rf'{_QUOTED}|[^\s,"]+')
_LISTED = re.compile(r"(?:[(\[][^,()\[\]]*+,[^,()\[\]]*+[)\]]|[^,])++")  # `(0, 5]` is one name
_OBSERVED = re.compile(r'\b(?i:property)\s*+(?:"\s*+observed([^"]*+)"|observed([^;\n}]*+))')
_UNCOMMENT = re.compile(rf"({_QUOTED})|{_COMMENT}")


def read(source: Source) -> Document:
    nodes, name, text, at = FileNodes(), "", source.text, 0
    blocks, declared = [], dict[str, tuple[str, ...]]()
    has_findings = "observed" in text
    while head := _HEAD.match(text, at):
        keyword, label, place = head[1].lower(), _bare(head[2]).strip(), source.line(head.start(1))
        if keyword == "probability":
            body, at = _plain_body(text, head.end()) or _statements(source, head.end())
            if label[:1] + label[-1:] != "()":
                raise source.expected("( variable | parents )", head.start(2))
            blocks.append((label[1:-1], body, place))
        elif keyword == "variable":
            states, at = _states(source, head.end(), declared)
            node = nodes.add(FileNode(label.strip('"'), place, "chance", states))
            if has_findings:
                _observe(nodes, node, text[head.end() : at])
        else:
            name, at = label.strip('"'), _close(source, head.end())
    if (at := _skip(text, at)) < len(text):
        raise source.expected("a network, variable or probability block", at)
    known: dict[object, list[str]] = {}  # pedigrees and time slices repeat whole tables
    labels = cache(lambda cases: list(map(", ".join, product(*cases))))
    for label, body, place in blocks:
        child, *parents = _family(label, nodes) or [""]
        node = nodes.define(child, parents, place)
        if isinstance(body, str):
            cases = tuple([parent.states for parent in nodes.parents(node)]) if parents else ()
            key = body, len(node.states), cases
            if rows := known.get(key) or _plain_rows(body, cases, labels):
                node.table = known[key] = rows
                continue
        _fill(nodes, node, body.split(";") if isinstance(body, str) else body)
    return nodes.document(name)


def _skip(text: str, at: int) -> int:
    blank = _BLANK.match(text, at)
    return blank.end() if blank else at


def _bare(text: str) -> str:
    """Without comments."""
    return _UNCOMMENT.sub(lambda found: found[1] or " ", text) if "/" in text else text


def _names(text: str, count: int) -> list[str]:
    """Commas are optional, but where they give the right count, a name may hold spaces."""
    if '"' in text:
        return [name.strip('"') for name in _NAME.findall(text)]
    names = text.replace(",", " ").split()
    if len(names) > count == text.count(",") + 1:
        return [name.strip() for name in text.split(",")]
    if len(names) > count == len(listed := _LISTED.findall(text)):
        return [name.strip() for name in listed]
    return names


def _family(label: str, nodes: FileNodes) -> list[str]:
    if '"' in label:
        return [name.strip('"') for name in re.findall(rf'{_QUOTED}|[^\s,|"]+', label)]
    listed = label.replace("|", ",")
    names = list(map(str.strip, listed.split(",")))
    return names if all(map(nodes.named.__contains__, names)) else _names(listed, 0)


def _properties(text: str, at: int) -> int:
    while found := _PROPERTY.match(text, at):
        at = found.end()
    return at


def _close(source: Source, at: int) -> int:
    text = source.text
    if found := _CLOSE.match(text, at) or _CLOSE.match(text, at := _properties(text, at)):
        return found.end()
    raise source.expected("}", _skip(text, at))


def _states(
    source: Source, start: int, declared: dict[str, tuple[str, ...]]
) -> tuple[tuple[str, ...], int]:
    """The states, and the block's end. `declared` has the blocks met so far, since most repeat."""
    text, at = source.text, start
    end = text.find("}", text.find("}", at) + 1) + 1
    if states := declared.get(text[start:end]):
        return states, end
    if not (found := _TYPE.match(text, at) or _TYPE.match(text, at := _properties(text, at))):
        raise source.expected("type discrete [ count ] { states }", _skip(text, at))
    states = tuple(_names(_bare(found[2]), count := int(found[1])))
    if len(states) != count:
        raise source.error(f"{count} states are declared, but {len(states)} named", found.start(1))
    end = _close(source, found.end())
    declared[text[start:end]] = states
    return states, end


def _observe(nodes: FileNodes, node: FileNode, block: str) -> None:
    """JavaBayes keeps a finding as a property. One that names no state is only a remark."""
    for quoted, bare in _OBSERVED.findall(_bare(block)):
        if (state := (quoted or bare).strip()) in node.states:
            nodes.observe(node, state)


def _plain_body(text: str, at: int) -> tuple[str | list[str], int] | None:
    """The inside of a block, if it has no quote, comment or property that could hide its end."""
    end = text.find("}", at)
    body = text[at:end]
    if end < 0 or '"' in body or "{" in body or ("/" in body and ("//" in body or "/*" in body)):
        return None
    return None if "roperty" in body or "PROPERTY" in body else (body, end + 1)


def _statements(source: Source, at: int) -> tuple[str | list[str], int]:
    statements = []
    while found := _STATEMENT.match(source.text, at := _properties(source.text, at)):
        statements.append(_bare(found[1]))
        at = found.end()
    return statements, _close(source, at)


def _plain_rows(
    body: str, cases: _Cases, labels: Callable[[_Cases], list[str]]
) -> list[str] | None:
    """The rows, by a few string operations, if each is labelled in the usual way: `(a, b) …;`."""
    if not cases:
        word, _, numbers = body.strip().removesuffix(";").partition(" ")
        return [numbers] if word == "table" and ";" not in numbers else None
    if body.lstrip().startswith("( "):
        body = body.replace("( ", "(").replace(" )", ")")
    parts = body.replace(";", " ").replace(")", "(").split("(")
    count = prod(map(len, cases), start=1.0)  # a float, so that a vast one costs nothing
    if len(parts) != 2 * count + 1 or parts[0].strip() or body.count(";") != count:
        return None
    rows = dict(zip(parts[1::2], parts[2::2]))
    try:
        return list(map(rows.pop, labels(cases)))
    except KeyError:
        return None


def _fill(nodes: FileNodes, node: FileNode, statements: list[str]) -> None:
    """Give the node its table from any mix of `table`, `default` and labelled rows."""
    parents = nodes.parent_variables(node)
    count = nodes.row_count(node)
    rows: dict[int, str] = {}
    whole: dict[str, str] = {}
    for statement in filter(None, map(str.strip, statements)):
        if not (entry := _ENTRY.match(statement)):
            raise node.error(
                f"the table of {quote(node.name)} holds {statement!r:.40}: "
                "expected table, default or (states)"
            )
        numbers = statement[entry.end() :]
        if entry[1]:
            if whole.setdefault(entry[1].lower(), numbers) is not numbers:
                raise node.error(f"{quote(node.name)} has two {entry[1]} lines")
            continue
        if len(labels := _names(entry[2], len(parents))) != len(parents):
            raise node.error(
                f"the row ({entry[2]:.60}) of {quote(node.name)} needs a state for each of its "
                f"{len(parents)} parents"
            )
        row = 0
        with located(node.place):
            for parent, label in zip(parents, labels):
                row = row * len(parent.states) + parent.index(label)
        if row in rows:
            raise node.error(f"{nodes.row_name(node, row)} is given twice")
        rows[row] = numbers
    if "table" in whole:
        if rows:
            raise node.error(f"{quote(node.name)} has both a table and rows: keep one")
        nodes.child_slowest(node, whole["table"])
    elif len(rows) == count:
        node.table = [rows[row] for row in range(count)]
    elif "default" in whole:
        node.table = rules.with_default(nodes, node, rows, whole["default"])
    else:
        missing = nodes.row_name(node, next(row for row in range(count) if row not in rows))
        raise node.error(f"{missing} is missing: add it, or a default row")


def write(document: Document) -> str:
    nodes = tabulated(document.network, HOLDS)
    lines = [f'network "{title(document.network)}" {{', "}"]
    for node in nodes:
        states = ", ".join(map(_spelled, node.states))
        if len(node.states) == 1 and len(states.split()) > 1:
            states += ","  # without a comma, pgmpy splits the list at spaces
        lines.append(f"variable {_spelled(node.name)} {{")
        lines += [f"  type discrete [ {len(node.states)} ] {{ {states} }};", "}"]
    for node in nodes:
        parents = ", ".join(_spelled(parent.name) for parent in node.parents)
        lines.append(f"probability ( {_spelled(node.name)}{parents and ' | '}{parents} ) {{")
        cases = product(*(map(_spelled, parent.states) for parent in node.parents))
        for case, row in zip(cases, node.rows):
            label = f"({', '.join(case)})" if case else "table"
            lines.append(f"  {label} {', '.join(row)};")
        lines.append("}")
    return "\n".join([*lines, ""])


def _spelled(name: str) -> str:
    return name if _BARE.fullmatch(name) else f'"{name}"'
