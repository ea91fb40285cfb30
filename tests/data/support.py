"""What the tests of tables share."""

import numpy as np

import probkb
from probkb.cli.app import invoke
from probkb.engine.passes import batch

CHAIN = """
P(A) = {yes: 0.3, no: 0.7}
P(B | A = yes) = {yes: 0.8, no: 0.2}
P(B | A = no) = {yes: 0.4, no: 0.6}
P(C | B = yes) = {yes: 0.25, no: 0.75}
P(C | B = no) = {yes: 0.6, no: 0.4}
"""


def chain():
    return probkb.loads(CHAIN)


def blanked(columns, share, seed=0):
    """The columns with a share of their cells emptied."""
    random = np.random.default_rng([seed, 1])  # not the sampler's draws, or gaps would be biased
    return {
        name: np.where(random.random(len(cells)) < share, None, cells)
        for name, cells in columns.items()
    }


def observed(row):
    return {name: state for name, state in row.items() if state is not None}


def plans_made(monkeypatch):
    """A list that gains the plan of each batch from now on."""
    plans, program_for = [], batch.program_for

    def noting(*arguments):
        program = program_for(*arguments)
        plans.append(program.plan)
        return program

    monkeypatch.setattr(batch, "program_for", noting)
    return plans


def command(capsys, *arguments):
    """A command's exit status, output and errors."""
    status = invoke(list(map(str, arguments)))
    return status, *capsys.readouterr()
