"""The script that runs z3: a question on each line of standard input, an answer on each of output.

It is a process of its own because z3 can go on for minutes after it is told to stop. It imports
nothing else of probkb, so that it starts quickly.
"""

from __future__ import annotations

import faulthandler
import json
import signal
import sys
from fractions import Fraction
from types import ModuleType
from typing import Any

_MEGABYTES = 2048


def solve(
    z3: ModuleType, size: int, text: str, method: str, effort: int
) -> tuple[str, list[str] | None]:
    """The status and, if one is found, a solution in fractions."""
    context = z3.Context()  # a new one, so that an answer does not depend on those before it
    unknowns = [z3.Real(f"x{i}", context) for i in range(size)]
    conditions = z3.parse_smt2_string(text, ctx=context)

    def check(fixed: list[object]) -> tuple[str, list[Any]]:
        solver = z3.Tactic(method, context).solver()
        solver.set(rlimit=effort, ctrl_c=False)
        solver.add(conditions, *fixed)
        if (status := str(solver.check())) != "sat":
            return status, []
        model = solver.model()
        return status, [model.eval(x, model_completion=True) for x in unknowns]

    fixed: list[object] = []
    status, values = check(fixed)
    if status != "sat":
        return status, None
    # Move each irrational to a fraction nearby, and let the other unknowns make up for it.
    for i, unknown in enumerate(unknowns):
        for digits in (1, 2, 4, 9) if z3.is_algebraic_value(values[i]) else ():
            near = Fraction(values[i].approx(12).as_fraction()).limit_denominator(10**digits)
            moved = unknown == z3.RealVal(str(near), context)
            status, others = check([*fixed, moved])
            if status == "sat":
                fixed, values = [*fixed, moved], others
                break
    is_rational = all(map(z3.is_rational_value, values))
    return "sat", [value.as_string() for value in values] if is_rational else None


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the process that asks
    import z3

    z3.set_param("memory_max_size", _MEGABYTES)
    print("ready", flush=True)
    for line in sys.stdin:
        seconds, *question = json.loads(line)
        faulthandler.dump_traceback_later(seconds, exit=True)  # works even if the asker is gone
        answer = solve(z3, *question)
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(answer), flush=True)
