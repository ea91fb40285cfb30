"""An agent's memory as it grows, with a state file: python -m tests.benchmarks.remembering [N].

A round is one report and one question. A fifth of the reports are about a variable that has some.
"""

import random
import sys
import tempfile
import time
from pathlib import Path

from probkb.agent import Tools

CITIES = ["berlin", "paris", "rome", "oslo", "lima"]
RULE = "P(Rain) = 0.2\nP(Late | Rain or Likes[ann, tea]) = 0.6\nP(Late | otherwise) = 0.1"


def rounds(tools, count, said, chance):
    """The mean seconds of a round."""
    start = time.perf_counter()
    for _ in range(count):
        if said and chance.random() < 0.2:
            variable = chance.choice(said)
        else:
            person = "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=7))
            said.append(variable := chance.choice([f"Lives[{person}]", f"Likes[{person}, tea]"]))
        sentence = variable + f" = {chance.choice(CITIES)}" * variable.startswith("Lives")
        tools.remember(sentence, chance.choice([0.6, 0.8, 0.9]), f"chat {chance.randrange(50)}")
        tools.ask(sentence)
    return (time.perf_counter() - start) / count


def timed(title, call, *arguments, **options):
    start = time.perf_counter()
    found = call(*arguments, **options)
    print(f"{title:32} {1000 * (time.perf_counter() - start):9.1f} ms", flush=True)
    return found


def main(size):
    chance, said = random.Random(0), []
    with tempfile.TemporaryDirectory() as folder:
        with Tools(state="memory.kb", root=folder) as tools:
            tools.remember("Likes[ann, tea]")
            tools.edit(RULE)
            first = rounds(tools, 1000, said, chance)
            rounds(tools, size - 2000, said, chance)
            last = rounds(tools, 1000, said, chance)
        print(
            f"a round: {1000 * first:.2f} ms in the first 1,000, {1000 * last:.2f} ms in the last"
        )
        print(f"{len(said):,} beliefs in {Path(folder, 'memory.kb').stat().st_size / 1e6:.1f} MB")
        with timed("restart", Tools, state="memory.kb", root=folder) as tools:
            timed("explain", tools.explain, said[len(said) // 2], steps=True)
            timed("remember, under a rule", tools.remember, "Likes[ann, tea]", 0.7, "email")
            timed("recall one name", tools.recall, said[0])
            timed("recall everything", tools.recall)
            timed("describe", tools.describe)
            timed("undo a report", tools.undo)
            timed("tell", tools.tell, "Rain")
            timed("edit", tools.edit, "P(Rain) = 0.3")
            timed("forget a source", tools.forget, source="chat 7")
            timed("posteriors of all", tools.posteriors)
    tools = Tools()
    tools.edit("set Person = {}\nP(Sick[p]) = 0.01 for p in Person")
    for count in range(1, 1001):
        if count in (100, 1000):
            timed(f"newcomer {count:,} to a set", tools.remember, f"Sick[p{count}]")
        else:
            tools.remember(f"Sick[p{count}]")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 125_000)
