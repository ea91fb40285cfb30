"""Asking z3 whether some polynomial conditions can hold together over the real numbers."""

from __future__ import annotations

import atexit
import json
import os
import re
import sys
from contextlib import suppress
from fractions import Fraction
from importlib.util import find_spec
from subprocess import Popen
from typing import Literal, NamedTuple

from flint import fmpq, fmpq_mpoly

from probkb.errors import ProbKBError, extra
from probkb.model.numeric.exact import Ratio, as_fraction
from probkb.processes import has_python, start_python
from probkb.proofs.cases import Conditions, Either, every_condition
from probkb.proofs.claims import Sign

_LONGEST = 1e6  # seconds
# By the process that started them, since a fork must not share.
_idle: dict[int, list[Popen[bytes]]] = {}


class Solution(NamedTuple):
    """z3's answer. Even if it is "sat", there is a `point` only if a rational one was found."""

    status: Literal["sat", "unsat", "unknown"]
    point: list[Fraction] | None = None


class Constraints:
    """Polynomial conditions on the unknowns x0, x1 and so on, written in SMT-LIB."""

    def __init__(self, size: int, every: Conditions[Sign]) -> None:
        self._size = size
        values = (value for value, _ in every_condition(every) if isinstance(value, Ratio))
        self.is_linear = all(x.top.total_degree() <= 1 and x.bottom.is_one() for x in values)
        self._text = "".join(f"(declare-const x{i} Real)" for i in range(size))
        self._text += "".join(f"(assert {_condition(each)})" for each in every)

    def solve(self, method: str, effort: int, seconds: float) -> Solution:
        """Ask z3, with one of its tactics as the `method`.

        `effort` limits z3's own count of steps, which is the same on every machine.
        """
        question = [min(seconds, _LONGEST), self._size, self._text, method, effort]
        process, answer = _process(), b""
        assert process.stdin and process.stdout
        try:
            with suppress(BrokenPipeError):
                process.stdin.write(json.dumps(question).encode() + b"\n")
                process.stdin.flush()
                answer = process.stdout.readline()
        finally:
            if answer:
                _idle.setdefault(os.getpid(), []).append(process)
            else:  # out of time or memory, or interrupted
                _end(process)
        if not answer:
            return Solution("unknown")
        status, point = json.loads(answer)
        return Solution(status, point and [as_fraction(fmpq(x)) for x in point])


def has_z3() -> bool:
    return has_python() and find_spec("z3") is not None


def _process() -> Popen[bytes]:
    """A z3 process that no other thread is using. It is started only if none is idle."""
    if not find_spec("z3"):
        extra("z3", "prove")
    with suppress(IndexError):
        while (process := _idle.get(os.getpid(), []).pop()).poll() is not None:
            _end(process)
        return process
    process = start_python("z3", "from probkb.proofs.z3_process import serve; serve()")
    assert process.stdout
    try:
        if b"ready" not in map(bytes.strip, process.stdout):
            raise ProbKBError(f'z3 would not start: see why with {sys.executable} -c "import z3"')
    except BaseException:  # Ctrl-C too
        _end(process)
        raise
    return process


def _end(process: Popen[bytes]) -> None:
    process.kill()
    with suppress(BrokenPipeError), process:  # leaving closes the pipes, and waits
        pass


@atexit.register
def _end_all() -> None:
    for process in _idle.pop(os.getpid(), []):
        _end(process)


def _condition(sign: Sign | Either[Sign]) -> str:
    """A condition in SMT-LIB.

    A ratio is split into cases by the sign of its denominator, which keeps the degrees low.
    """
    if isinstance(sign, Either):
        cases = (f"(and true {' '.join(map(_condition, case))})" for case in sign.cases)
        return f"(or false {' '.join(cases)})"
    value, relation = sign.value, sign.relation.replace("!=", "distinct")
    if not isinstance(value, Ratio):
        assert isinstance(value, fmpq | int)
        return f"({relation} {_number(value)} 0.0)"
    top = _polynomial(value.top)
    if value.bottom.is_one():
        return f"({relation} {top} 0.0)"
    bottom = _polynomial(value.bottom)
    if sign.relation in ("=", "!="):
        return f"(and (distinct {bottom} 0.0) ({relation} {top} 0.0))"
    return (
        f"(let ((top {top}) (bottom {bottom})) "
        f"(or (and (> bottom 0.0) ({relation} top 0.0)) (and (< bottom 0.0) ({relation} 0.0 top))))"
    )


def _polynomial(polynomial: fmpq_mpoly) -> str:
    """A polynomial in SMT-LIB.

    It is read from flint's text, such as `x0*x1^2 - 3/2*x2`. flint's `terms` would be slow, since
    they list every unknown in every term.
    """
    terms = []
    for minus, term in re.findall(r"(-?) *([^-+ ]+)", str(polynomial)):
        factors = ["(- 1.0)" if minus else "1.0"]
        for factor in term.split("*"):
            name, _, power = factor.partition("^")
            factors += [name] * int(power or 1) if name[0] == "x" else [_number(fmpq(factor))]
        terms.append(f"(* {' '.join(factors)})")
    return f"(+ 0.0 {' '.join(terms)})"


def _number(value: fmpq | int) -> str:
    size = f"(/ {abs(value.numerator)}.0 {value.denominator}.0)"
    return f"(- {size})" if value < 0 else size
