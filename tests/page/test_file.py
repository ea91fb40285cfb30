"""The self-contained page, driven in a browser."""

import random

import pytest

import probkb
from probkb.cli.app import invoke
from probkb.display.numbers import percent
from probkb.errors import ImpossibleEvidence, ModelError, TooLarge
from tests.display.test_pictures import needs_graphviz
from tests.page.browser import button, click, expect, facts, reads
from tests.random_models import chain, grid, random_kb, random_sentence
from tests.support import SHARED, needs_shared

pytestmark = needs_graphviz


def view(tab):
    return tab.evaluate("source.page.view")


def test_clicks_observe_and_take_back_with_no_request(tab, show):
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    show("burglary", ask="Burglary or Earthquake")
    click(tab, "JohnCalls = true", "MaryCalls = true")
    reads(tab, "Burglary = true", "28.4%")
    expect(button(tab, "MaryCalls = true")).to_have_attribute("aria-pressed", "true")
    expect(facts(tab)).to_have_text(["JohnCalls", "MaryCalls"])
    expect(tab.locator("#asked b")).to_have_text("46%")
    expect(tab.locator(".card.moved")).to_have_attribute("aria-label", "Alarm")
    click(tab, "MaryCalls = true")
    reads(tab, "Burglary = true", "1.6%")
    click(tab, "Take back JohnCalls", "Alarm = true", "Reset")
    reads(tab, "Burglary = true", "0.1%")
    assert len(requests) == 1


@pytest.mark.parametrize("seed", range(8))
def test_random_clicks_match_the_sum_over_worlds(tab, show, seed):
    rng = random.Random(seed)
    kb = random_kb(rng, n=rng.choice([1, 4, 6, 7]))
    variables = kb.variables
    kb.tell(random_sentence(rng, variables, 2), likelihood=(3, 1))
    sentence, condition = (random_sentence(rng, variables, n) for n in (4, 2))
    show(kb, ask=[sentence, f"{sentence} given {condition}"])
    seen = {}
    for _ in range(10):
        name = rng.choice([*variables])
        state = rng.choice(variables[name])
        button(tab, f"{name} = {state}").dispatch_event("click")
        tried = {x: s for x, s in seen.items() if x != name}
        tried |= {} if seen.get(name) == state else {name: state}
        is_possible = not tried or kb.P(tried, engine="worlds") > 0
        assert ("impossible" not in tab.inner_text("#refusal")) == is_possible
        seen = tried if is_possible else seen
        shown = view(tab)
        with kb.assuming(seen or "true"):
            for belief, (name, states) in zip(shown["beliefs"], variables.items(), strict=True):
                wanted = [kb.P({name: state}, engine="worlds") for state in states]
                assert belief["p"] == pytest.approx(wanted, rel=1e-9, abs=0)
            assert shown["asked"][0] == pytest.approx(kb.P(sentence), rel=1e-9, abs=0)
            if kb.P(condition):
                assert shown["asked"][1] == pytest.approx(kb.P(sentence, condition), rel=1e-9)
            else:
                assert "impossible" in shown["asked"][1]


@needs_shared
@pytest.mark.parametrize("name", ["alarm", "hepar2"])
def test_public_networks_match_python(tab, show, name):
    kb = probkb.load(SHARED / "networks" / f"{name}.bif.gz")
    seen = dict([*kb.most_probable()[0].items()][::5])
    show(kb, given=seen)
    for belief, row in zip(view(tab)["beliefs"], kb.posteriors(seen).values(), strict=True):
        assert belief["p"] == pytest.approx([*row.values()], rel=1e-9, abs=0)
    assert len(kb.explore().html.encode()) < 300_000


def test_percentages_read_as_in_a_picture(tab, show):
    show("burglary")
    rng = random.Random(0)
    small = [
        0.0,
        1e-300,
        1e-7,
        9.999e-7,
        2.5e-120,
        *(10 ** -rng.uniform(0, 12) for _ in range(300)),
    ]
    values = small + [1 - p for p in small]
    assert tab.evaluate("(values) => values.map(percent)", values) == list(map(percent, values))


def test_evidence_far_below_floats_is_not_impossible(tab, show):
    kb = probkb.loads(
        "P(A) = 0.5\nP(X[i] | A) = 1e-400 for i in 1..3\nP(X[i] | not A) = 2e-400 for i in 1..3"
    )
    show(kb)
    reads(tab, "X[1] = true", "<1e-300")
    click(tab, "X[1] = true", "X[2] = true", "X[3] = true")
    assert view(tab)["beliefs"][0]["p"][0] == pytest.approx(1 / 9, rel=1e-9)


def test_the_address_holds_the_evidence(tab, show):
    show("burglary", given="JohnCalls")
    click(tab, "MaryCalls = true")
    assert tab.url.endswith("#JohnCalls=true&MaryCalls=true")
    tab.reload()
    reads(tab, "Burglary = true", "28.4%")
    click(tab, "Reset")
    tab.reload()
    reads(tab, "Burglary = true", "0.1%")


@pytest.mark.parametrize(
    ("fragment", "message"),
    [("#Flue=true", "Flue = true"), ("#Fever=true&Temp=36+to+37", "impossible")],
)
def test_a_bad_address_is_refused(tab, show, fragment, message):
    show("fever", fragment)
    expect(tab.locator("#refusal")).to_contain_text(message)
    reads(tab, "Flu = true", "5%")


def test_ranges_of_a_continuous_variable_can_be_observed(tab, show):
    kb = probkb.load("fever")
    show(kb, ask="Temp > 38.2")
    click(tab, "Temp = 38 to 39")
    shown, given = view(tab), "38 < Temp <= 39"
    assert shown["beliefs"][0]["p"][0] == pytest.approx(kb.P("Flu", given), rel=1e-9)
    assert shown["asked"][0] == pytest.approx(kb.P("Temp > 38.2", given), rel=1e-9)
    show(kb, given="Temp = 38")
    reads(tab, "Flu = true", "49.4%")


def test_facts_that_no_click_could_say_are_built_in(tab, show):
    kb = probkb.load("burglary")
    kb.tell("JohnCalls")
    kb.tell("Alarm", probability=0.3)
    show(kb, given="MaryCalls and (Burglary or Alarm)", do="not Earthquake")
    expect(tab.locator("#facts button")).to_have_count(1)
    click(tab, "MaryCalls = true")
    wanted = kb.P("Burglary", "Burglary or Alarm", do="not Earthquake")
    assert view(tab)["beliefs"][0]["p"][0] == pytest.approx(wanted, rel=1e-9)


def test_decisions_show_expected_utilities(tab, show):
    show("oil")
    reads(tab, "Test = yes", "22.5")
    reads(tab, "Test = no", "20")
    click(tab, "Result = closed")
    expect(tab.locator("#refusal")).to_contain_text("open decision Test")
    click(tab, "Test = yes", "Result = closed")
    reads(tab, "Drill = yes", "77.5")
    click(tab, "Result = none")
    expect(tab.locator("#refusal")).to_contain_text("impossible")


def test_a_large_family_is_one_card_and_search_opens_a_member(tab, show):
    show("data_centre")
    expect(tab.locator(".card")).to_have_count(9)
    tab.fill("#search", "broken[north,8")
    tab.keyboard.press("Enter")
    expect(button(tab, "Broken[north, 8] = true")).to_be_focused()
    expect(facts(tab)).to_have_count(0)
    tab.keyboard.press("Space")
    tab.get_by_label("Member of Up").select_option(label="Up[north, 8]")
    reads(tab, "Up[north, 8] = true", "0%")


def test_a_variable_shows_its_table(tab, show):
    show("burglary")
    click(tab, "Table of Alarm")
    expect(tab.get_by_role("dialog")).to_contain_text("0.94")


def test_a_large_network_opens_legibly_on_a_phone_and_pans(tab, show):
    tab.set_viewport_size({"width": 380, "height": 700})
    show(chain(60))
    assert tab.evaluate("document.documentElement.scrollWidth") == 380
    first = button(tab, "X0 = true")
    before = first.bounding_box()
    assert before["height"] > 18
    tab.mouse.move(20, 400)
    tab.mouse.down()
    tab.mouse.move(20, 300, steps=4)
    tab.mouse.up()
    assert first.bounding_box()["y"] == pytest.approx(before["y"] - 100, abs=2)
    click(tab, "Fit")
    expect(tab.get_by_role("group", name="X59")).to_be_in_viewport()


def test_names_stay_text(tab, show):
    name = '</script><b>&"x" $data <!--'
    kb = probkb.KnowledgeBase(probkb.Model(name).table(name, [[0.25, 0.75]], [name, "a=b&c#"]))
    show(kb)
    click(tab, f"{name} = a=b&c#")
    tab.reload()
    reads(tab, f"{name} = {name}", "0%")
    click(tab, f"Table of {name}")
    assert tab.title() == tab.inner_text("#dialog-title") == name
    expect(tab.locator("b")).to_have_count(0)


def test_a_notebook_shows_the_page(tab):
    tab.set_content(probkb.load("burglary").explore()._repr_html_())
    frame = tab.frame_locator("iframe")
    click(frame, "JohnCalls = true", "MaryCalls = true")
    reads(frame, "Burglary = true", "28.4%")


def test_what_a_file_cannot_hold_points_to_the_server():
    deciding = "decide D in {a, b}\nU(D = a, X[1]) = 1\nP(X[i]) = 0.5 for i in 1..20"
    for kb in (grid(22, random.Random(0)), probkb.loads(deciding)):
        with pytest.raises(TooLarge, match="without -o"):
            kb.explore()
    with pytest.raises(ModelError, match=r"q has no value.*without -o"):
        probkb.loads("param q\nP(A) = q").explore()


def test_impossible_evidence_writes_nothing(tmp_path):
    with pytest.raises(ImpossibleEvidence):
        probkb.load("burglary").explore(tmp_path / "page.html", "Alarm and not Alarm")
    assert not [*tmp_path.iterdir()]


def test_the_command_writes_only_html(tmp_path, capsys):
    assert invoke(["explore", "burglary", "-o", str(tmp_path / "a.html"), "--ask", "Alarm"]) == 0
    assert "P(Alarm)" in (tmp_path / "a.html").read_text("utf-8")
    assert invoke(["explore", "burglary", "-o", str(tmp_path / "a.kb")]) == 2
    assert "end its name in .html" in capsys.readouterr().err


def test_a_mapping_is_one_question():
    assert "P(Alarm = False)" in probkb.load("burglary").explore(ask={"Alarm": False}).html


def test_do_inside_a_question_is_refused_by_name():
    with pytest.raises(probkb.ModelError, match='pass do="Burglary"'):
        probkb.load("burglary").explore(ask="Alarm given do(Burglary)")
