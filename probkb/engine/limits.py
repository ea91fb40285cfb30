"""How much one question may cost."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral, Real

from probkb.errors import ModelError, TooLarge
from probkb.model.budget import DEFAULT_MEMORY, size_text


@dataclass(frozen=True)
class Limits:
    """`memory` is working memory in bytes; `operations` are multiplications of floats."""

    memory: float = DEFAULT_MEMORY
    operations: float = 1e12

    def __post_init__(self) -> None:
        for name, x in vars(self).items():
            if not (isinstance(x, Real) and float(x) > 0):
                raise ModelError(f"limits are positive numbers, not {self}")
            # Comparing with a numpy number gives numpy's Booleans, which do not add up as ints.
            object.__setattr__(self, name, int(x) if isinstance(x, Integral) else float(x))

    def at_most(self, operations: float) -> Limits:
        return Limits(self.memory, min(self.operations, operations))

    def allow(self, operations: float, memory: float) -> bool:
        return operations <= self.operations and memory <= self.memory

    def refusal(self, operations: float, memory: float, bound: str = "about") -> TooLarge:
        return TooLarge(
            f"an exact answer takes {bound} {operations:.2g} operations and {size_text(memory)}; "
            f"the limits are {self.operations:.2g} and {size_text(self.memory)}. Observe more "
            "variables",
            tip=", raise the limits (kb.limits, or --operations and --memory), or sample "
            "(kb.estimate, or --estimate)",
            operations=operations,
            memory=memory,
        )
