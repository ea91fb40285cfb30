"""The questions that the front ends offer, each declared once.

To offer a new question, write a method of `KnowledgeBase` that returns a `Result`, and add a row to
`OPERATIONS`. It is then a command, a line of the shell, an agent tool and a request of the served
page. An argument that no other question has also needs a row in `ARGUMENTS`.

A front end that needs more than the row says, such as an exit status or a shorter summary, has a
function with the operation's name, and uses that instead.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from probkb.knowledge_base import KnowledgeBase


class Argument(NamedTuple):
    """What an operation may take. `kind` is its type, where `list` is a list of texts.

    Its `role` says how it is typed, and how the method gets it:

    - "asked" and "names" come first and have no flag. The method gets them by position. What is
      asked may end in its own `given …`, and names may not. Text without a default is required.
    - A "clause" is a flag of the command, and follows its name in a typed line: `about Rain`.
    - An "option" is a flag of the command, and keeps its default in a typed line.
    """

    kind: type | tuple[str, ...]  # A tuple has the words to choose from.
    help: str
    metavar: str | None = None  # what stands for its value in help
    role: Literal["asked", "names", "clause", "option"] = "option"
    default: object = None
    short: str = ""  # a flag of one letter

    @property
    def is_positional(self) -> bool:
        return self.role in ("asked", "names")

    @property
    def is_required(self) -> bool:
        return self.is_positional and self.kind is not list and self.default is None


ARGUMENTS = {
    "question": Argument(
        str, '"A", "A given B", or arithmetic over P(...) terms.', "QUESTION", "asked"
    ),
    "sentence": Argument(str, 'Such as "A or not B", or "A given B".', "SENTENCE", "asked"),
    "failure": Argument(str, "What went wrong, or might.", "SENTENCE", "asked"),
    "holding": Argument(str, "By default, every world.", "[SENTENCE]", "asked", default=""),
    "claim": Argument(
        str, 'Such as "P(A | B) >= P(A)" or "A independent B given C".', "CLAIM", "asked"
    ),
    "variable": Argument(str, "A variable's name.", "VARIABLE", "names"),
    "variables": Argument(list, 'Just these. "Up[*]" is a whole family.', "[NAMES]", "names"),
    "about": Argument(str, "Some variables, or a sentence.", "TARGET", "clause"),
    "assuming": Argument(list, "A premise.", "CLAIM", "clause", short="-a"),
    "given": Argument(str, "A condition.", "SENTENCE", "clause", short="-g"),
    "do": Argument(str, "Set a variable by force.", "X=STATE"),
    "exact": Argument(bool, "Answer in fractions.", default=False),
    "k": Argument(int, "How many rows each table has.", "N", default=5),
    "method": Argument(
        ("enumeration", "elimination"), "How to work it out. [default: enumeration]"
    ),
    "order": Argument(str, "Use elimination, and sum these out first.", "A,B"),
    "impossible": Argument(bool, "Also list worlds of probability 0.", default=False),
    "any_numbers": Argument(bool, "For every table on the model's graph.", default=False),
    "seconds": Argument(float, "How long to search.", "N", default=10.0),
}


class Operation(NamedTuple):
    """A question. `takes` names its rows of `ARGUMENTS`, and `defaults` has any that differ."""

    name: str
    help: str
    takes: str
    example: str = ""  # what follows the command's name
    method: str = ""  # of `KnowledgeBase`, if that has another name
    surfaces: str = "command shell tool page"
    typed: str = ""  # its name in the shell and on the page, if that is another
    defaults: Mapping[str, object] = {}

    @property
    def arguments(self) -> dict[str, Argument]:
        found = {name: ARGUMENTS[name] for name in self.takes.split()}
        return found | {x: found[x]._replace(default=own) for x, own in self.defaults.items()}

    def answer(self, kb: KnowledgeBase, /, **values: object) -> Any:
        """What the method returns, for those of the values that the operation takes."""
        first, named = [], {}
        for name, argument in self.arguments.items():
            if (value := values.get(name, argument.default)) in (None, (), []):
                continue
            if not argument.is_positional:
                named[name] = value
            elif value != argument.default:
                first.append(value)
        return getattr(kb, self.method or self.name)(*first, **named)


OPERATIONS = [
    Operation(
        "ask",
        "Answer a question.",
        "question given do exact",
        'burglary "P(Burglary | JohnCalls, MaryCalls)"',
        method="answer",
    ),
    Operation(
        "posteriors",
        "Show the distribution of every variable.",
        "given do exact",
        'burglary --given "JohnCalls and MaryCalls"',
        surfaces="command shell tool",
    ),
    Operation(
        "most_probable",
        "Find the most probable worlds, or states of these variables.",
        "variables given do k exact",
        surfaces="shell tool",
        typed="likeliest",
    ),
    Operation(
        "worlds",
        "List the worlds in which a sentence holds.",
        "holding given do impossible exact",
        'dentist "Cavity or Toothache"',
        surfaces="command shell",
    ),
    Operation(
        "entails",
        "Say whether it holds in every world still possible.",
        "sentence given do",
        surfaces="shell",
    ),
    Operation(
        "explain",
        "Show the working behind an answer.",
        "question given do exact method order",
        'dentist "P(Cavity | Toothache)"',
    ),
    Operation(
        "sensitivity",
        "Find the entries and params that move the answer most.",
        "question given do k",
        surfaces="shell",
        defaults={"k": 10},
    ),
    Operation(
        "diagnose",
        "Find a sentence's likeliest causes, and what to check.",
        "failure given do k exact",
        'burglary "JohnCalls and MaryCalls"',
        surfaces="command shell tool",
    ),
    Operation(
        "importance",
        "Show the importance measures of each basic event.",
        "failure given do exact",
        surfaces="shell",
    ),
    Operation(
        "cut_sets",
        "Find the likeliest minimal sets of events that make it certain.",
        "failure given do k exact",
        surfaces="shell",
        defaults={"k": 10},
    ),
    Operation(
        "prove",
        "Prove a claim, or refute it with a counterexample.",
        "claim assuming any_numbers given do seconds",
        '"P(A or B) = P(A) + P(B)" --assuming "P(A and B) = 0"',
    ),
    Operation(
        "decide",
        "Choose the options with the highest expected utility.",
        "given do exact",
        "police --given JohnCalls --observe",
        surfaces="command shell tool",
    ),
    Operation(
        "what_to_observe",
        "Rank what is most worth finding out, to decide or about a target.",
        "variables about given do exact",
        surfaces="shell tool page",
        typed="observe",
    ),
]


def offered(surface: Literal["command", "shell", "tool", "page"]) -> dict[str, Operation]:
    """The operations of one front end, by the names that they have there."""
    is_typed = surface in ("shell", "page")
    return {
        row.typed if is_typed and row.typed else row.name: row
        for row in OPERATIONS
        if surface in row.surfaces
    }
