"""What every family of distributions can do where each case has parameters of its own."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from probkb.errors import ModelError
from probkb.model.numeric.numbers import Bools, Floats, Number


class Family(ABC):
    """`numbers` are the parameters in order, each as an array with an entry for each case."""

    parameters: Sequence[str]  # their names, for messages
    needs: str  # what `is_sound` asks of them, for messages
    is_count = False  # Its values are whole numbers from 0 up.

    @classmethod
    @abstractmethod
    def is_sound(cls, *numbers: Floats) -> Bools:
        """The cases in which the parameters are in range."""

    @classmethod
    @abstractmethod
    def logs(cls, x: Floats, *numbers: Floats) -> Floats:
        """The log of the density at x, or for a count, of its probability. The arrays broadcast."""

    @staticmethod
    @abstractmethod
    def simulate(rng: np.random.Generator, *numbers: Floats) -> Floats:
        """One random value for each case."""

    @staticmethod
    def likeliest_for(x: float) -> tuple[float, ...]:
        """The first parameters that make the density at x highest, whatever the others are.

        That bounds the weight of a reading when those parameters are random.
        """
        return ()

    @classmethod
    @abstractmethod
    def fault(cls, name: str, value: Number) -> str:
        """What this one parameter must be and is not, or nothing if it is sound."""

    @classmethod
    def check(cls, values: Sequence[Number | None], written: object) -> None:
        """Raise if there are too few or too many parameters, or if one that is known is unsound."""
        if len(values) != len(cls.parameters):
            raise ModelError(f"{written} has the wrong count of numbers: write {cls.usage()}")
        for name, value in zip(cls.parameters, values):
            if value is not None and (fault := cls.fault(name, value)):
                raise ModelError(f"in {written}, the {name} must be {fault}: it is {cls.usage()}")

    @classmethod
    def usage(cls) -> str:
        return f"{cls.__name__}({', '.join(cls.parameters)})"
