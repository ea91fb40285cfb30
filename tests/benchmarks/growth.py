"""Each kind of model and of table, through each interface, at two sizes ten times apart.

python -m tests.benchmarks.growth [MEMBERS] [FEATURE]...

As in `features`. The served page is timed in its session, without HTTP. All models are made up.
"""

import asyncio
import os
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from random import Random
from typing import NamedTuple

from mcp import Client, StdioServerParameters

import probkb
from probkb.web.session import Session
from tests.benchmarks.features import PROBKB, as_command, as_tool, in_python, print_table

SMALL, REPEATS = 100, 2


class Feature(NamedTuple):
    model: str
    call: object
    command: list
    tool: tuple = ()
    action: tuple = ()


def features(n):
    """With about n members or steps. The tables to smooth, score and learn have 100 n rows."""
    plant = f"""
        param q = 0.001 varying LogNormal(-7, 0.5)
        P(Broken[i]) = q for i in 1..{n}
        Down[i] := Broken[2*i-1] and Broken[2*i] for i in 1..{n // 2}
        Outage := any(Down[*])
        P(Alarm | Outage) = 0.9
        P(Alarm | not Outage) = 0.01"""
    dice = f"P(Die[i]) = {{1..6}} for i in 1..{n // 10}\nTotal := sum(Die[*])"
    bet = f"{dice}\ndecide Bet in {{yes, no}}\nU(Bet = yes) = Total - {n // 3}"
    days = probkb.load("umbrella").source()
    last = n // 2
    ladder = f"""
        set Link = {{(i, j) for i in 1..{last} for j in i-2..i+2 if i != j and 1 <= j <= {last}}}
        P(Up[a, b]) = 0.95 for (a, b) in Link
        Reach[1] := true
        Reach[b] := any(Reach[a] and Up[a, b] for (a, b) in Link) for b in 2..{last}"""
    walk = f"X[0] ~ Normal(0, 1) \n X[i] ~ Normal(0.9*X[i-1], 1) for i in 1..{n}"
    grades = f"""
        P(Cause[i]) = 0.01 for i in 1..{n}
        P(Pain) = noisy_max({{no, mild, bad}}, Cause[i]: {{mild: 0.3, bad: 0.1}} for i in 1..{n})"""
    notes = "\n".join(f'remember Likes[p{i}, tea] at "2027-01-01T00:00Z"' for i in range(10 * n))
    edit, had = "P(Broken[7]) = 0.5", {"had": "not Broken[1]", "given": "Alarm"}

    def asking(model, question):
        command, tool = ["ask", "model.kb", question], ("ask", {"question": question})
        return Feature(model, lambda kb: kb.ask(question), command, tool, ("ask", question))

    return {
        "family": asking(plant, "P(Broken[1] | Alarm)"),
        "step": asking(days, f"P(Rain[{n}] | Umbrella[1])"),
        "sum": asking(dice, f"P(Total > {n // 3})"),
        "reach": asking(ladder, f"P(Reach[{last}])"),
        "Gaussian": asking(walk, f"E(X[1] | X[{n}] = 2, X[5] = 1)"),
        "noisy-max": asking(grades, "P(Cause[1] | Pain = bad)"),
        "entropy": asking(plant, "I(Broken[1], Broken[2], Broken[3]; Alarm, Down[1])"),
        "posteriors": Feature(
            plant,
            lambda kb: kb.posteriors("Alarm"),
            ["posteriors", "model.kb", "-g", "Alarm"],
            ("posteriors", {"given": "Alarm"}),
            ("tell", "Alarm"),
        ),
        "estimate": Feature(
            plant, lambda kb: kb.estimate("Alarm"), ["ask", "model.kb", "Alarm", "--estimate"]
        ),
        "sweep": Feature(
            plant,
            lambda kb: kb.sweep("P(Outage)", q=[i / 1000 for i in range(101)]),
            ["sweep", "model.kb", "P(Outage)", "--over", "q=0 to 0.1", "--points", "101"],
        ),
        "uncertainty": Feature(
            plant, lambda kb: kb.uncertainty("P(Outage)"), ["uncertainty", "model.kb", "P(Outage)"]
        ),
        "memory": Feature(
            notes,
            lambda kb: (kb.remember("Likes[p7, tea]", source="chat"), kb.recall("p7")),
            ["ask", "model.kb", "Likes[p7, tea]"],
            ("recall", {"search": "p7"}),
        ),
        "score": Feature(
            plant,
            lambda kb: kb.score("cases.csv", "Outage"),
            ["score", "model.kb", "cases.csv", "Outage", "-o", "scored.csv"],
        ),
        "learn": Feature(
            plant,
            lambda kb: probkb.learn("cases.csv", notify=lambda _: None),
            ["learn", "cases.csv", "-o", "learned.kb"],
        ),
        "term utility": Feature(
            bet, lambda kb: kb.decide(), ["decide", "model.kb"], ("decide", {})
        ),
        "edit": Feature(
            plant,
            lambda kb: kb.edit(edit),
            ["convert", "model.kb", "edited.kb", "--edit", edit],
            ("edit", {"text": edit}),
            ("edit", edit),
        ),
        "diagnose": Feature(
            plant,
            lambda kb: kb.diagnose("Outage"),
            ["diagnose", "model.kb", "Outage"],
            ("diagnose", {"sentence": "Outage"}),
            ("observe", "Outage"),
        ),
        "counterfactual": Feature(
            plant,
            lambda kb: kb.counterfactual("Outage", **had),
            ["ask", "model.kb", "Outage", "--had", had["had"], "-g", had["given"]],
            ("ask", {"question": "Outage", **had}),
        ),
        "smooth": Feature(
            days,
            lambda kb: kb.smooth("days.csv").to_pandas(),
            ["filter", "model.kb", "days.csv", "--smooth", "-o", "rain.csv"],
        ),
        "fit a run": Feature(
            days,
            lambda kb: probkb.fit(kb, "run.csv", iterations=5, notify=lambda _: None),
            ["fit", "model.kb", "run.csv", "--iterations", "5", "-o", "fitted.kb"],
        ),
        "page": Feature(
            plant,
            lambda kb: kb.explore().html,
            ["explore", "model.kb", "-o", "page.html"],
            action=("press", "Alarm"),
        ),
    }


def on_page(action, text):
    session = Session("model.kb", probkb.Limits())
    edition, start = session.state()["edition"], time.perf_counter()
    session.act(action, text, edition)
    return time.perf_counter() - start


async def measure(sizes, wanted):
    seconds, random = {}, Random(0)
    server = StdioServerParameters(
        command=PROBKB[0], args=[*PROBKB[1:], "mcp"], env=dict(os.environ)
    )
    async with Client(server, read_timeout_seconds=60) as client:
        for n in sizes:
            for file, rows in ("days.csv", 100 * n), ("run.csv", n):
                cells = random.choices(["yes", "no"], k=rows)
                Path(file).write_text("\n".join(["Umbrella", *cells]))
            rows = (",".join(random.choices(["yes", "no"], k=20)) for _ in range(100 * n))
            titles = ",".join(f"Broken[{i}]" for i in range(1, 21))
            Path("cases.csv").write_text("\n".join([titles, *rows]))
            for name, (model, call, command, tool, action) in features(n).items():
                if wanted and name not in wanted:
                    continue
                Path("model.kb").write_text(model)
                repeats = range(REPEATS if n == sizes[0] else 1)  # the first warms the code
                times = {
                    "Python": [in_python(call) for _ in repeats],
                    "command line": [as_command(command)],
                    "MCP": [await as_tool(client, *tool) for _ in repeats if tool],
                    "served page": [on_page(*action) for _ in repeats if action],
                }
                for interface, taken in times.items():
                    if taken:
                        seconds.setdefault((name, interface), []).append(min(taken))
    return seconds


def main(small=SMALL, *wanted):
    sizes = int(small), 10 * int(small)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        seconds = asyncio.run(measure(sizes, wanted))
    print_table(seconds, sizes, "members")


if __name__ == "__main__":
    main(*sys.argv[1:])
