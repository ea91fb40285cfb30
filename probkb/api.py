"""The functions at the top of the package."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import probkb
from probkb.deferred import sympy
from probkb.engine import Limits
from probkb.errors import ProbKBError, UnknownName, require_type
from probkb.formats.document import Document
from probkb.formats.files import FORMATS, extension_of, read_file, read_text
from probkb.knowledge_base import KnowledgeBase, with_knowledge_base
from probkb.logic.convert import as_sentence
from probkb.logic.indices import Set
from probkb.logic.resolver import Resolver
from probkb.logic.scope import Scope
from probkb.logic.sentences import has_patterns
from probkb.logic.tree import Each, walk
from probkb.logic.words import listed
from probkb.model.budget import within
from probkb.model.building.builder import Model
from probkb.model.building.resolution import within_text
from probkb.model.notices import announce
from probkb.queries.guards import pointing


def examples() -> dict[str, Path]:
    """The paths of the bundled knowledge bases, by name."""
    package = Path(__file__).parent
    folder = package / "kb" if (package / "kb").is_dir() else package.parent / "kb"  # in a checkout
    return {path.stem: path for path in sorted(folder.glob("*.kb"))}


def load(
    source: str | PathLike[str] | Sequence[str | PathLike[str]],
    *,
    sets: Mapping[str, object] | None = None,
    limits: Limits | None = None,
    root: Path | None = None,
) -> KnowledgeBase:
    """A knowledge base from a file, or a bundled one by name. No file outside `root` is opened.

    A list names the files of one Open-PSA model.

    `sets` gives the values of some sets by name, in the place of any statements of theirs: a list
    of values or of tuples, a data frame, a table's path, or networkx edges, as in
    `{"Link": graph.edges(data="up")}`.

    pyAgrum writes XDSL and UAI tables with the first parent fastest, and is known by its marks:

    - In XDSL, by `app="aGrUM …"`. A release after 3.3.1 is refused where the order matters.
    - In UAI, by a `# name` after every scope, or by the heading `#potential` above the tables.
      Longer names count only in pyAgrum's own spacing. Comments that could be either pyAgrum's or
      a person's are refused where the order matters; `# P(C | A, B)` is a person's.

    pgmpy writes UAI with the child slowest, and no mark. Such a file is refused when its rows do
    not sum to 1.
    """
    sources: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    for each in sources or [None]:
        require_type(each, str | PathLike, "load takes a path or the name of a bundled model")
    source, given = sources[0], _given(sets)
    path, *others = (Path(root or "", os.path.expanduser(each)) for each in sources)
    if isinstance(source, str) and not (path.suffix or others) and path.name == source:
        bundled = examples()
        if source.lower() in bundled:
            path = bundled[source.lower()]
            return _opened(
                lambda: read_text(path.read_text("utf-8"), "kb", path, sets=given), limits
            )
        if root is not None or not path.exists():
            raise UnknownName(
                f'there is no bundled model "{source[:100]}": give a file with its extension, '
                f"or one of {listed(bundled, 20)}"
            )
    return _opened(lambda: read_file(path, root, sets=given, others=others), limits)


def _given(sets: Mapping[str, object] | None) -> dict[str, Set]:
    if sets is None:
        return {}
    from probkb.formats.sets import given_set

    require_type(sets, Mapping, 'sets maps names to rows, as in {"Link": [("web", "db")]}')
    return {name: given_set(name, rows) for name, rows in sets.items()}


def _opened(read: Callable[[], Document], limits: Limits | None) -> KnowledgeBase:
    require_type(limits, Limits | None, "limits are a probkb.Limits")
    with within((limits or Limits()).memory):
        document = read()
        if document.script and document.script.torn:
            announce([document.script.notice])
        return KnowledgeBase(document, limits)


def loads(
    text: str,
    format: str = "kb",
    *,
    sets: Mapping[str, object] | None = None,
    limits: Limits | None = None,
    root: Path | None = None,
) -> KnowledgeBase:
    """A knowledge base from the text of a model file. The options are those of `load`."""
    require_type(text, str, "loads takes the text of a model (for a file, use load)")
    require_type(format, str, 'a format is text such as "kb" or "bif"')
    return _opened(lambda: read_text(text, format, root=root, sets=_given(sets)), limits)


def parse(text: str) -> sympy.Basic:
    """The sympy Boolean that the text spells.

    It is simplified as sympy does. `Weather = rain` and `Temp > 38` become symbols of their own, so
    sympy's `satisfiable` does not know that states exclude one another. A count over many terms is
    opaque to it too. Use `kb.entails` or `kb.worlds` for those.

    Wherever a sentence is taken, sympy can say:

    - `&`, `|`, `~`, `^`, `>>`: and, or, not, xor, implies, with Python's precedence.
    - `Nand`, `Nor`, `Xnor`, `Exclusive`, `ITE`: as in sympy.
    - `Equivalent(A, B, C)`: all hold, or none does.
    - `Eq(Weather, rain)`, `Ne`: `=`, `!=`.
    - `Temp > 38`, `Interval(36, oo).contains(Temp)`: a range.
    - `Eq(X + Y, 7)`, `X * Y > 3`: a comparison of two terms.
    - `Contains(Weather, FiniteSet(rain, snow))`: `in`. So are intervals, a finite `Range`, and
      their unions, intersections and complements.
    - `3`: the variable of that name, as in a UAI file.
    - `{"Temp": Interval(36, oo)}`: a range, in a mapping.
    """
    from probkb.logic.symbolic import to_sympy

    require_type(text, str, "parse takes text")
    sentence, resolver = as_sentence(text), Resolver(Scope())
    # Clauses, a `*` and an unbound index stay as written: only a model can say what they mean.
    if not any(isinstance(part, Each) for part in walk(sentence)):
        try:
            with within_text(text):
                sentence = resolver.sentence(sentence, resolver.start)
        except ProbKBError:
            if not has_patterns(sentence):
                raise
    return to_sympy(sentence)


@pointing
def prove(
    claim: str, assuming: str | Iterable[str] | None = (), *, seconds: float = 10
) -> probkb.Verdict:
    """A verdict on a claim over every distribution that satisfies the assumptions.

    How a proof is found:

    1. Independence is first tried by d-separation in a model, and otherwise by Shannon's
       inequalities. A linear claim is a linear programme with an unknown for each world, and its
       dual solution is the proof. The simplex method generates worlds as it needs them: the best
       next one is a most probable world, found by max-sum variable elimination. It runs in floats,
       and then in fractions from where the floats ended. `bounds` uses the same programme.
    2. Both sides are multiplied out as ratios of polynomials, in the probabilities of the worlds,
       and then in the conditional probabilities of the chain rule, with independences built in. In
       a model, the unknowns are also its params or its tables' entries.
    3. Seeded distributions are tried as counterexamples.
    4. What is left, such as a nonlinear inequality, goes to z3. That needs the `prove` extra. z3
       runs in a child process, which is kept for the next proof and ends with yours.

    X and Y are independent given Z just when their mutual information I(X; Y | Z) is 0, and no such
    information is negative. A proof from these inequalities of Shannon's holds for discrete
    variables of any size. Where they do not give the claim, a name that stands only in independence
    claims is taken to be true or false, and the verdict says so. Such a proof covers just the
    states in the verdict: some claims hold for two states and fail for four.

    Limits:

    - After `seconds`, the verdict is "unknown". So it is if only irrational numbers break the
      claim, or if the claim depends on a density and follows neither from the graph nor for every
      distribution.
    - A linear problem may have 500 constraints, and sentences that tie about 20 events together at
      once. Any other problem without a model may have 16 events. More raise `TooLarge`.
    - Shannon's inequalities take 8 variables, where those that always appear together count as
      one. More are taken to be true or false.
    - Past 1,024 kinds of world that the claims tell apart, such as 10 events named singly, a claim
      can be refuted, but seldom proved.

    Comparisons with several overlapping independence assumptions can be too hard for z3 at four
    events.
    """
    from probkb.proofs import proofs

    return with_knowledge_base(proofs.prove(claim, assuming, seconds=seconds))


@pointing
def bounds(
    question: str, assuming: Iterable[str] | str = (), *, seconds: float = 10
) -> probkb.Bounds:
    """The tightest bounds on a question over every distribution that meets the assumptions.

    - Assumptions that clash raise `ImpossibleEvidence`. None of its `.conflict` can be spared,
      unless time ran out or z3 could not tell. The question's own condition appears there as
      `P(B) > 0`.
    - A chain of more than about 65 assumptions such as `P(A2 | A1) = 0.99` may run out of time.
    - Nonlinear problems need the `prove` extra. Their bounds are guessed, then proved or refuted,
      so an end is found only if a distribution in fractions reaches it. Otherwise the result says
      how far it came.
    """
    from probkb.proofs import bounding

    return bounding.bounds(question, assuming, seconds=seconds).holding(KnowledgeBase)


def fit(
    structure: KnowledgeBase | str | PathLike[str],
    table: object,
    *,
    smoothing: float = 0,
    weights: str | None = None,
    by: str | None = None,
    prior: float = 0,
    fixed: Iterable[str] = (),
    states: Mapping[str, Iterable[object]] | None = None,
    bins: Mapping[str, int | Iterable[float]] | None = None,
    densities: Mapping[str, str] | None = None,
    sheet: str | None = None,
    ignore: Iterable[str] = (),
    missing: Iterable[str | float] = (),
    iterations: int = 200,
    tolerance: float = 1e-6,
    seed: int = 0,
    notify: Callable[[str], None] | None = None,
) -> KnowledgeBase:
    """Tables for a structure (a model, or arrows such as `A -> B <- C`), learned from cases.

    - `smoothing` is added to every count, and once to a pooled one. It does not touch densities.
    - `weights` names the column that says how many cases a row stands for. They may be fractional.
      A row of weight 0 is no case, and adds no state. A negative weight is an error, as is a
      missing one in a row that is not empty.
    - `prior` adds that many cases to each row, shared out as the model's own numbers say, so a row
      without data keeps them. A row that nothing tells of is uniform, with a notice.
    - `fixed` tables and densities keep their numbers and params, and EM uses them to fill gaps. It
      also takes a family's name, or a pattern such as `Up[east, *]`.
    - `states`, `bins` and `densities` go with arrows. `help(probkb.learn)` says how they read the
      columns.
    - EM stops once its gain in log-likelihood a row is below `tolerance`, and falling, or with a
      notice after `iterations`. Its likelihood, penalised where smoothed, never falls. It starts
      from the counts of what is observed. A hidden variable starts near the model's own numbers, so
      that its states keep their meaning, or else at random, by `seed`.

    In a table, params are replaced by the fitted numbers. Rows that share a param pool their
    counts, also in EM. Each entry must be a constant times a product of terms that sum to 1 in
    independent sets: `p` and `1 - p`; `a`, `b` and `1 - a - b`; or `2 f (1 - f)`. A plain number in
    such a row stays as written. Other ties, such as `p` beside `2 p`, are refused. To fit each row
    by itself, fit `kb.with_params(…)`.

    Rows that come from one written row of a family pool their counts, and get `smoothing` and,
    unless they have a param, `prior` once. For a model in time, a table has a row a step, as
    `filter` takes: one run of up to 20,000 members, or several that the column `by` tells apart. A
    list of tables is several runs too. Or a table has a row for each run and a column for
    each step of a family, such as `Rain[3]`. The fitted numbers hold for all later steps. A line
    with an index among its numbers, such as `i/10`, is fitted and saved member by member. In a
    range without an end it is refused, unless its family is fixed.

    For a density, each case of the parents gets the maximum-likelihood parameters, so
    a variance is divided by n. Where parents are missing or hidden, EM weighs each value by its
    density. A missing value on which an observed cell depends, through a threshold, is integrated
    over by Gauss-Legendre quadrature. A case with too few different values keeps the model's own
    density, or with arrows that of the whole column, with a notice. Densities that are written
    alike with a param are fitted together.

    A formula is fitted as a regression, by iteratively reweighted least squares, if it is a
    Normal's mean, a probability, or the rate or probability of a Poisson or a Binomial. The last
    three may be inside `logistic` or, for a rate, `exp`. If it has params, those get the fitted
    values and stay params. Otherwise each of its addends gets a new coefficient. Any other formula
    stays as it is, with a notice, as do `6 if Storm else 2` and a probability such as
    `1 - exp(-0.1*Age)`. A regression holds its columns in memory. With arrows, a Normal is linear
    in its parents that have densities.

    These are refused: an arrow from a variable with a density to any but a Normal, a `Uniform` that
    needs EM, a param that different densities share, `prior` beside a formula that is not `fixed`,
    EM through a formula that is not a `fixed` table, and with arrows, more than 10,000 cases of a
    density's parents.

    Of a streamed file, only the rows that need EM are kept, at about a byte a cell and eight for a
    density's value. Bins of equal counts also keep the column's values, at up to 16 bytes each.
    """
    from probkb.data.parameters import fitting

    if isinstance(structure, PathLike) or (isinstance(structure, str) and names_a_model(structure)):
        structure = load(structure)
    if isinstance(structure, KnowledgeBase) and (
        structure.facts or structure.document.reports or structure._expectations
    ):
        announce([fitting.LINES_LEFT_OUT], notify)
    limits = structure.limits if isinstance(structure, KnowledgeBase) else Limits()
    model = structure.query().network if isinstance(structure, KnowledgeBase) else structure
    fitted = fitting.fitted(model, table, limits=limits, **_keywords(fit, locals()))
    announce([*fitted.header.notices, *fitted.notices], notify)
    return KnowledgeBase(fitted.network, limits)


def _keywords(function: Callable[..., object], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values of a function's keyword-only arguments, to pass them all on."""
    return {name: values[name] for name in function.__kwdefaults__ or ()}


def names_a_model(structure: str) -> bool:
    """Whether `fit` should load this text. Otherwise it is arrows, or one variable's name."""
    from probkb.data.parameters.arrows import is_arrows

    is_file = extension_of(structure) in FORMATS or os.path.isfile(structure)
    return not is_arrows(structure) and (is_file or structure.lower() in examples())


def learn(
    table: object,
    *,
    target: str | None = None,
    require: str | Iterable[str | tuple[str, str]] = (),
    forbid: str | Iterable[str | tuple[str, str]] = (),
    max_parents: int | None = None,
    score: str = "bic",
    search: str = "orderings",
    seed: int = 0,
    smoothing: float = 1,
    weights: str | None = None,
    states: Mapping[str, Iterable[object]] | None = None,
    bins: Mapping[str, int | Iterable[float]] | None = None,
    densities: Mapping[str, str] | None = None,
    sheet: str | None = None,
    ignore: Iterable[str] = (),
    missing: Iterable[str | float] = (),
    iterations: int = 200,
    tolerance: float = 1e-6,
    limits: Limits | None = None,
    notify: Callable[[str], None] | None = None,
) -> KnowledgeBase:
    """A structure and its numbers, learned from cases; with `target`, a classifier for that column.

    The arrows show dependence, not causes. The options not below are those of `fit`.

    - `target` is a parent of every column, and each gets one more parent if the score gains.
    - `require` and `forbid` take arrows such as `"A -> B"`, or a list of those or of pairs.
      Forbidding one leaves its reverse open.
    - `max_parents` is 6, or 2 with a target, where 1 gives naive Bayes.
    - `score` may be `"bdeu"`, with an equivalent sample size of 1.
    - `search` may be `"greedy"`, which is far quicker and finds worse graphs. The same `seed` and
      rows give the same model.
    - `limits`: the weakest arrows go, with a notice, until no table in inference needs over 1/16 of
      the memory. With many incomplete rows the bound is lower, to keep EM quick.

    The greedy search adds, removes or reverses the arrow that gains most. The search over orderings
    starts from that graph, and repeatedly moves a few related variables at random and then each to
    its best place. Of more than 100,000 rows it uses a sample, and ends with a greedy search on
    all. Neither is sure to find the best graph. For the search, gaps are drawn from the graph so
    far (stochastic EM), and all rows are held in memory, at a few bytes a cell, also with Dask.

    Here, and in `fit` with arrows, states come from the rows, in sorted order, unless you list
    them:

    - Every value but a gap is a state.
    - A pandas categorical, a polars Enum or an Arrow dictionary keeps its order and its unused
      levels. Where the parts of a table disagree on the levels, all are kept, sorted.
    - Values that differ only in case, a full stop or the spelling of a number (`Aa` and `AA`, `1`
      and `1.0`) are refused, since they may be one state or two. Truth values such as `Yes` and
      `YES` are one.
    - More than five different numbers, not all whole, are cut into bins, with a notice. A word
      among them is an error. A categorical is never cut.
    - More than 1,000 other values are refused as a measurement or a label.
    - A hidden variable has no column, so it needs its states listed.

    A count in `bins`, 5 by default, gives bins of nearly equal weight, with open outer ends. Equal
    values share a bin, so there may be fewer, with a notice. Each edge is a round number between
    two neighbouring values.

    Edges, as in `bins={"Mass": [0, 40, math.inf]}` or `--bins Mass=0,40,inf`, include the outer
    ones, as in `pandas.cut`. A bin holds its upper edge, and the first also its lower one.

    These rows are refused as no cases, unless the states are listed:

    - Totals: a label such as `Total`, `Subtotal` or `north Total`, in a variable's column or the
      first other one, with only numbers and gaps beside it. Since `total` may be a state, the row
      must also be the last, or hold what no case does. Otherwise it gets a notice.
    - Units: a first row like no other, with cells such as `(y/n)`, or words above numbers.
    - The header again: the columns' titles, which are not numbers and stand in no other row.

    Nothing is added up, so totals without a label count as cases. A row among the first or last six
    that is like no other gets a notice.

    `learn` alone takes up to 2,000 columns, and also treats them as below, with a notice, unless
    they are given states, bins or a density. A variable with a density is never a parent.

    - More than 12 different whole numbers: cut into 5 bins, unless it is the target or a
      categorical.
    - Over 12 whole numbers that all differ, and fill a third of their range: left out as an
      identifier.
    - Words that all differ (6 or more), over 12 that differ in most rows, or over 1,000: left out
      as an identifier or free text.
    - Constant or empty: left out.

    A column without a title is not used. Without a target, a file's header is its first row to fill
    over half as many cells as any of the first 50.
    """
    from probkb.data.structure.learning import learned

    result = learned(table, **_keywords(learn, locals()))
    announce(result.notices, notify)
    return KnowledgeBase(result.network, limits)


def warm_up() -> None:
    """Compile or load the kernels now, so that no later question pauses for that."""
    import numpy as np

    from probkb.engine import jit

    jit.spend(math.inf)
    model = Model().add("X0_0", 0.5)
    for i, j in list(product(range(18), repeat=2))[1:]:  # a grid: wide enough for every kernel
        causes = [f"X{i - 1}_{j}"] * (i > 0) + [f"X{i}_{j - 1}"] * (j > 0)
        rows = [[k / 100, 1 - k / 100] for k in range(1, 2 ** len(causes) + 1)]
        model.table(f"X{i}_{j}", rows, parents=causes)
    grid, small = KnowledgeBase(model), load("burglary")
    grid.P("X17_17")
    for cases in (1, 64):  # evidence too rare for floats
        grid.beliefs.prepare().rows(range(324), np.zeros((cases, 324), int))
    for _ in range(20):
        small.posteriors()
    small.beliefs.prepare().rows([0], np.zeros((64, 1), int))
    tracker = load("umbrella").track()
    for _ in range(5):  # past the first steps, which need no recursion
        tracker.step()
    jit.note_warm()


def from_pgmpy(model: object) -> KnowledgeBase:
    """A knowledge base from pgmpy's discrete, linear Gaussian or dynamic Bayesian network.

    In a dynamic one, slice 0 is step 0, and slice 1 each later step. A CPD that is the same in both
    slices, or is given in just one and stays within it, holds from step 0. Tables then start at
    step 0; without such a CPD, at step 1.
    """
    from probkb.formats import interop

    return KnowledgeBase(interop.from_pgmpy(model))


def from_problog(program: str) -> KnowledgeBase:
    """A knowledge base from the text of a ProbLog program. It needs the `problog` extra.

    ProbLog grounds the program, so only what its queries and evidence depend on is kept. Each of
    those atoms is a variable, named as ProbLog prints it, and the evidence is told.

    A ProbLog program can run any Python, so pass only one that you trust. For that reason `load`,
    the commands and the agent tools never read one.
    """
    from probkb.formats.problog import kb_text

    require_type(program, str, "from_problog takes the text of a program")
    text = kb_text(program)
    try:
        return loads(text)
    except ProbKBError as error:  # Its line would be that of the translation.
        error.place = error.place and error.place._replace(line=0)
        raise


def from_pyagrum(network: object) -> KnowledgeBase:
    """A knowledge base from pyAgrum's BayesNet."""
    from probkb.formats import interop

    return KnowledgeBase(interop.from_pyagrum(network))
