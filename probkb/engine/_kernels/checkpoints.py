"""Binary checkpointing (Griewank): a backward pass that recomputes what it has no room to keep.

The first half of the forward steps is run and forgotten, the second half is run and reversed, and
then the first half is run again and reversed. Each halving holds one more cut of the tree.
"""

from __future__ import annotations

from collections import deque

import numpy as np

from probkb.model.numeric.numbers import Ints


def checkpointed(
    pairs: Ints, first: Ints, pool: Ints, results: Ints, cells: Ints, held: float
) -> tuple[Ints, Ints, Ints, Ints]:
    """`pair_up`'s steps, scopes and results again, with stretches of at most `held` cells kept."""
    steps: list[list[int]] = pairs.reshape(-1, 4).tolist()
    inputs = len(cells) - len(steps)
    forward = int(results[0]) - inputs + 1  # the total is the last thing that it makes
    used_at = {t: s for s, step in enumerate(steps[:forward]) for t in step[1:3] if t >= inputs}
    made = np.append(0, cells[inputs : inputs + forward].cumsum())
    backward, schedule = deque(steps[forward:]), list[list[int]]()

    def reverse(start: int, end: int) -> None:
        if end - start > 1 and made[end] - made[start] > held:
            middle = min(int(made.searchsorted((made[start] + made[end]) / 2)), end - 1)
            schedule.extend(steps[start:middle])
            reverse(middle, end)
            reverse(start, middle)
        else:
            schedule.extend(steps[start:end])
            while backward and used_at.get(backward[0][2], start) >= start:
                schedule.append(backward.popleft())

    reverse(0, forward)
    live, needed = set(results.tolist()), []
    for step in reversed(schedule):
        if step[0] in live:
            live.remove(step[0])
            live.update(step[1:3])
            needed.append(step)

    copies, latest, renamed = list(range(inputs)), np.arange(len(cells)), []
    for out, left, right, stage in reversed(needed):
        renamed += [len(copies), latest[left], latest[right], stage]
        latest[out] = len(copies)
        copies.append(out)
    scopes = [pool[first[t] : first[t + 1]] for t in copies]
    starts = np.cumsum([0, *map(len, scopes)])
    return np.array(renamed, np.int64), starts, np.concatenate(scopes), latest[results]
