"""Random beliefs, and what the sum over worlds says of them."""

from collections import defaultdict
from contextlib import suppress
from fractions import Fraction

import probkb
from probkb import ImpossibleEvidence, KnowledgeBase, Model
from probkb.logic.convert import as_condition
from probkb.model import worlds
from probkb.model.facts import make_fact
from tests.random_models import random_kb, random_row, random_sentence


def tell_some(kb, random, variables=None):
    """Up to three facts of any kind, over these variables."""
    variables = kb.variables if variables is None else variables
    for _ in range(random.randint(0, 3) if variables else 0):
        name = random.choice(list(variables))
        row = dict(zip(variables[name], random_row(random, len(variables[name]), 0.1)))
        sentence = f"true and {random_sentence(random, variables, random.randint(1, 7))}"
        told, weights = random.choice(
            [
                (sentence, {}),
                ({name: random.choice(variables[name])}, {}),
                (sentence, {"likelihood": (random.randint(0, 5), 2)}),
                (sentence, {"probability": random.randint(1, 3) / 4}),
                (name, {"likelihood": row}),
            ]
        )
        with suppress(ImpossibleEvidence):
            kb.tell(told, **weights)
    return kb


def random_beliefs(random, n):
    return tell_some(random_kb(random, n, zeros=0.15), random)


def wide_kb(random, n=9):
    """A definition, an `otherwise` and a noisy-or, each too wide to be written out as a table."""
    model, roots = Model(), {f"R{i}": ("true", "false") for i in range(n)}
    for name in roots:
        model.add(name, Fraction(random.randint(1, 9), 20))
    model.define("D", random.choice([" xor ", " or "]).join(roots))
    model.add("C", 0.9, f"atleast(3, {', '.join(roots)})").add("C", 0.2, "otherwise")
    causes = {name: Fraction(random.randint(0, 10), 10) for name in roots}
    model.noisy_or("N", {**causes, "D and C": 0.5, "true": random.choice([0, 0.01])})
    return KnowledgeBase(model)


def table(kb, names=None, given=None, do=None):
    """The probability of each possible combination of these variables' states."""
    network = kb.network if do is None else kb.beliefs.after(as_condition(do)).network
    facts = kb.facts + ([] if given is None else [make_fact(network, given)])
    joint, cells = worlds.joint(network, facts), defaultdict(Fraction)
    total, positions = sum(joint.values()), list(map(network.index, names or kb.variables))
    for world, p in joint.items():
        cells[tuple(network.variables[v].states[world[v]] for v in positions)] += p / total
    return dict(cells)


def rare():
    """Seen has a probability near 1e-700, and makes Cause three times as likely as not."""
    return probkb.loads("""
        P(Cause) = 0.5
        P(Seen | Cause) = 3e-700
        P(Seen | not Cause) = 1e-700
        P(Later | Cause) = 0.9
        P(Later | not Cause) = 0.2
    """)
