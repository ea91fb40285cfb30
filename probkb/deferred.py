"""Libraries that are imported only when first used.

Importing sympy takes longer than everything else in a first answer, and a float answer to text does
not need it. So modules take these names from here, and use them only inside functions.
"""

from importlib import import_module
from sys import modules
from typing import TYPE_CHECKING, ForwardRef

__all__ = ["SympyBasic", "SympyExpr", "flint", "is_sympy", "lapack", "mpmath", "special", "sympy"]


class _Deferred:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> object:
        vars(self)[name] = found = getattr(import_module(self._module), name)
        return found


if TYPE_CHECKING:
    import flint
    import mpmath
    import sympy
    from scipy import special
    from scipy.linalg import lapack
    from sympy import Basic as SympyBasic
    from sympy import Expr as SympyExpr
else:
    flint, mpmath, sympy = map(_Deferred, ("flint", "mpmath", "sympy"))
    special, lapack = map(_Deferred, ("scipy.special", "scipy.linalg.lapack"))
    # Types for aliases, which `typing.get_type_hints` looks up here when it is called.
    SympyBasic = ForwardRef("sympy.Basic", module=__name__)
    SympyExpr = ForwardRef("sympy.Expr", module=__name__)


def is_sympy(value: object) -> bool:
    """Whether this is a sympy object. Nothing can be, until someone has imported sympy."""
    return "sympy" in modules and isinstance(value, sympy.Basic)
