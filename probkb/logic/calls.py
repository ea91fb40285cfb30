"""The words that a bracket may follow, and which of them make a term."""

from __future__ import annotations

from probkb.logic.tree import (
    Arithmetic,
    Call,
    Expr,
    Number,
    Run,
)

STATISTICS = "E", "Var", "Cov", "H", "I"
STATISTICS_USAGE = (
    "a statistic is of terms or variables: write E(X), Var(X), Cov(X, Y) or H(X, Y | Z); "
    'only I has a ";", and needs one: I(X; Y | Z)'
)
TERM_FUNCTIONS = (
    "abs",
    "min",
    "max",
    "sum",
    "floor",
    "exp",
    "log",
    "sqrt",
    "logistic",
    "factorial",
    "choose",
)
COUNTS = "atleast", "atmost", "exactly"


def function_word(word: str) -> str:
    """The function that a word names. Those that 0.2.0 had in sentences take any case."""
    plain = word.lower().replace("_", "").replace("-", "")
    return (
        plain if plain in ("any", "all", "count", "noisyor", *COUNTS, *TERM_FUNCTIONS[:4]) else word
    )


def is_term(part: Expr) -> bool:
    """Whether it is surely a number in each world. A bare name could be a sentence."""
    if isinstance(part, Call):
        return function_word(part.word) in ("count", *TERM_FUNCTIONS)
    return isinstance(part, Number | Arithmetic | Run)
