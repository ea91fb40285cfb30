"""Numbers, and tables as text and as HTML."""

import re
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy

import probkb
from probkb.display.html import as_html
from probkb.display.numbers import filled, json_number, number, percent
from probkb.display.report import Chance, Report
from probkb.display.text import as_text
from tests.display.support import NAMES, Page, awkward


def uncoloured(text):
    return re.sub(r"\x1b\[[0-9]+m", "", text)


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (0.2841718, "0.284172"),
        (0.99999997, "0.99999997"),
        (-0.0, "0"),
        (-1250000.25, "-1250000"),
        (np.int64(12345678), "12345678"),
        (Fraction(1, 3), "1/3"),
        (mpmath.mpf("1e-700"), "1.0e-700"),
    ],
)
def test_number(value, shown):
    assert number(value) == shown


def test_json_holds_as_text_what_a_float_cannot():
    values = [0.5, sympy.Rational(1, 3), mpmath.mpf("1e-700")]
    assert list(map(json_number, values)) == [0.5, "1/3", "1.0e-700"]


def test_percent():
    shown = list(
        map(percent, [1e-300, 1.1712e-9, 5e-7, 0, 0.0003, 0.05, 0.2842, 0.9997, 1 - 1e-12, 1])
    )
    assert shown[:3] == ["<1e-300", "1.17e-9", "5e-7"]
    assert shown[3:] == ["0%", "0.03%", "5%", "28.4%", "99.97%", ">99.9999%", "100%"]


def test_nothing_uncertain_reads_as_certain():
    for small in np.logspace(-14, -0.3, 500):
        for p in small, 1 - small:
            assert 0 < float(percent(p).strip("<>%")) < 100
            assert 0 < filled(p, 20) < 20
    assert [filled(p, 20) for p in (0, sympy.Rational(1, 10**700), sympy.S.One)] == [0, 1, 20]


def test_plain_layout():
    rows = [("call", -10, Chance(0.25)), ("wait", -1000.5, Chance(1)), ("flee", None)]
    report = Report("Title", ["Option", "Utility", "P"], rows, ["A note"])
    assert as_text([report, Report("x = 1")]).splitlines() == [
        "Title",
        "Option  Utility  P",
        "call      -10    0.25",
        "wait    -1000.5  1",
        "flee",
        "A note",
        "",
        "x = 1",
    ]


def test_wide_and_combining_characters_keep_columns_straight():
    report = Report("", rows=[("天気", "x"), ("e\u0301te\u0301", "x"), ("abcde", "x")])
    assert as_text([report]).splitlines() == ["天気   x", "e\u0301te\u0301    x", "abcde  x"]


@pytest.mark.parametrize("render", [as_text, as_html, lambda r: as_text(r, 80)])
def test_control_characters_are_spelled_out(render):
    name = "a\x1b[2J\x9b\r\u202e\ud800"
    shown = render([Report(name, [name], [[name + "\n"]], [name])])
    assert shown.count(r"a\u001b[2J\u009b\u000d\u202e\ud800") == 4
    assert r"\ud800\n" in shown


def test_bars_shrink_to_the_terminal_and_then_go():
    report = Report("", rows=[("rain", Chance(0.5)), ("snow", Chance(sympy.Symbol("f")))])
    assert uncoloured(as_text([report], 22)).splitlines() == ["rain  0.5 ━━━━━─────", "snow  f"]
    assert as_text([report], 14) == as_text([report])


def test_html_bars():
    rows = [[Chance(p)] for p in (0, 0.0003, 0.4, 0.9997, sympy.Symbol("f"))]
    page = as_html([Report("", rows=rows)])
    assert re.findall(r"height:10px;width:([0-9]+)px", page) == ["0", "1", "40", "99"]
    assert Page(page).texts == ["0", "0.0003", "0.4", "0.9997", "f"]


def test_names_stay_text():
    posteriors = awkward().posteriors()
    page, terminal = Page(posteriors._repr_html_()), as_text(posteriors.reports(), 80)
    for name in NAMES:
        assert page.texts.count(name) == terminal.count(name) == 2
    assert "mathjax_ignore" in page.tags[0][1]["class"]


def test_overview():
    kb = probkb.loads("""
        param f
        P(Flu) = f
        P(Sky) = {sun: 0.5, rain: 0.5}
        P(Wet | Sky = rain) = 0.9
        P(Wet | otherwise) = 0.1
        decide Go in {walk, stay} after Sky
        U(Go = walk, Wet) = -2.5
        tell Wet likelihood 4 : 1
    """)
    assert [" ".join(line.split()) for line in str(kb).splitlines() if line] == [
        "Knowledge base",
        "Variable States Parents",
        "Flu true, false",
        "Sky sun, rain",
        "Wet true, false Sky",
        "Go walk, stay (a decision, after Sky)",
        "Params",
        "f no value",
        "Utilities",
        "Go = walk and Wet -2.5",
        "Facts",
        "0 Wet likelihood 4 : 1",
    ]
    assert kb.reports(1)[0].notes == ["… and 3 more variables"]
    wet = {"kind": "chance", "states": ["true", "false"], "parents": ["Sky"]}
    assert kb.to_json()["variables"]["Wet"] == wet
