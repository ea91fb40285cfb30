"""What makes a page easy to read and to use. The file and the served page share all of this."""

import pytest

import probkb
from tests.display.test_pictures import needs_graphviz
from tests.page.browser import button, card, click, expect, reads
from tests.random_models import chain

pytestmark = needs_graphviz


def test_a_rare_failure_is_seen_to_grow(tab, show):
    show("data_centre", ask=["Outage", "not Outage"])
    reads(tab, "Outage = true", "1.17e-9")
    click(tab, "Power[east] = false")
    reads(tab, "Outage = true", "0.00011%")
    answers = ["1.17e-9 → 1.11e-6 (×950)", "1 − 1.17e-9 → 99.9999%"]
    expect(tab.locator("#asked li > :last-child")).to_have_text(answers)
    expect(tab.locator("#moved")).to_contain_text("Outage1.17e-9 → 1.11e-6 (×950)")


def test_a_ratio_moves_more_than_a_few_points_or_a_rare_state_that_is_ruled_out(tab, show):
    rows = {
        "Common": (0.6, 0.4),
        "Rare": (1e-8, 1e-12),
        "Gone": (0, 1e-9),
        "Sure": ("1 - 1e-8", "1 - 1e-10"),
    }
    lines = (f"P({x} | A) = {p}\nP({x} | not A) = {q}" for x, (p, q) in rows.items())
    show(probkb.loads("\n".join(["P(A) = 0.1", *lines])))
    click(tab, "A = true")
    expect(tab.locator("#moved button")).to_have_text(["Rare", "not Sure", "Common", "Gone"])


def test_a_refused_click_names_just_the_facts_that_clash(tab, show):
    show(probkb.loads("P(A) = 0.5\nP(B) = 0.5\nP(C) = 0.5\nP(No) = 0\nBoth := A and B"))
    click(tab, "A = true", "C = true", "B = true", "Both = false")
    refusal = tab.locator("#refusal")
    expect(refusal).to_contain_text(': "A", "B", "not Both" cannot hold together')
    click(tab, "No = true")
    expect(refusal).to_contain_text(': "No" has probability 0')
    click(tab, "Dismiss")
    expect(refusal).to_be_hidden()


def test_a_decision_says_what_must_go_first_and_when_its_policy_varies(tab, show):
    show("oil")
    reads(tab, "Drill = yes", "59%")
    reads(tab, "Drill = no", "41%")
    expect(card(tab, "Drill")).to_contain_text("how often it is best")
    click(tab, "Oil = wet", "Test = yes", "Result = closed", "Test = yes")
    expect(tab.locator("#refusal")).to_contain_text('first take back "Result = closed", which')


def test_a_soft_fact_marks_its_card(tab, show):
    (kb := probkb.load("burglary")).tell("Alarm", likelihood=(4, 1))
    show(kb)
    expect(tab.locator(".card.told")).to_have_attribute("aria-label", "Alarm")


def test_a_table_closes_in_a_notebook(tab):
    tab.set_content(probkb.load("burglary").explore()._repr_html_())
    click(frame := tab.frame_locator("iframe"), "Table of Alarm", "Close")
    expect(frame.get_by_role("dialog")).to_be_hidden()


def test_comments_and_a_legend_are_shown(tab, show):
    text = (
        "\n# A <b>lawn</b>\n# in May.\n#\n# Made up.\n\n# From the forecast.\nP(Rain) = 0.2\n\n"
        "# Not about Wet.\n\nP(Wet[i]) = 0.9 for i in 1..2  # by eye\n# A secret.\ntell Rain\n"
    )
    show(kb := probkb.loads(text))
    assert tab.inner_text("#comment") == "A <b>lawn</b> in May.\nMade up."
    expect(card(tab, "Wet[2]").locator(".name")).to_have_attribute("title", "by eye")
    expect(tab.locator("#legend")).to_contain_text("Defined by its parents")
    click(tab, "Table of Rain")
    expect(tab.get_by_role("dialog")).to_contain_text("From the forecast.")
    assert "secret" not in kb.explore().html


def test_a_model_without_a_name_has_that_of_its_file(tab, show, tmp_path):
    (path := tmp_path / "coin.bif").write_text(
        "network unknown {}\nvariable A { type discrete [ 2 ] { a, b }; }\n"
        "probability ( A ) { table 0.5, 0.5; }"
    )
    show(probkb.load(path))
    expect(tab.locator("h1")).to_have_text("coin")


def test_it_opens_on_the_asked_variable(tab, show):
    show(chain(60), ask="X47 given X2", given="X10")
    expect(card(tab, "X47")).to_be_in_viewport(ratio=0.99)
    show(probkb.loads(f"{chain(60).source()}Top := X59"))
    expect(card(tab, "Top")).to_be_in_viewport()
    show("data_centre", ask="Up[north, 3]")
    expect(button(tab, "Up[north, 3] = true")).to_be_in_viewport()


def test_a_model_without_end_has_several_steps(tab, show):
    show("umbrella")
    click(tab, "Umbrella[1] = true", "Umbrella[2] = true")
    reads(tab, "Rain[2] = true", "88.3%")
    reads(tab, "Rain[5] = true", "52.5%")
    assert "up to step 5. To see more, make the page again" in tab.inner_text("#steps")
    show("umbrella", ask="Rain[7]")
    expect(card(tab, "Rain[7]")).to_be_in_viewport()


def test_the_keyboard_goes_through_the_cards_and_straight_back(tab, show):
    show(chain(60), ask="X30")
    tab.focus("#reset")
    for key in "Tab", "ArrowDown", "ArrowRight", "ArrowDown", "Space":
        tab.keyboard.press(key)
    expect(pressed := button(tab, "X31 = false")).to_have_attribute("aria-pressed", "true")
    tab.keyboard.press("Tab")
    expect(button(tab, "Zoom out")).to_be_focused()
    pressed.focus()
    for _ in range(3):
        tab.keyboard.press("Shift+Tab")
    expect(tab.locator("#search")).to_be_focused()
    pressed.focus()
    tab.keyboard.type("/x5")
    expect(tab.locator("#search")).to_have_value("x5")


def test_a_finger_has_room(phone, show):
    show("burglary", on=phone, given="Alarm")
    heights = "(all) => all.map((x) => x.getBoundingClientRect().height)"
    assert min(phone.locator("button:visible").evaluate_all(heights)) >= 31.9
    assert phone.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize("name", ["R_LNLW_MEDD2_DISP_WD", "LossOfMemoryAndPowerSupply"])
def test_long_names_are_not_cut_off(tab, show, name):
    show(probkb.loads(f"P({name}) = {{{name}: 1e-6, b: rest}}\nP({name}_2) = 0.5"))
    is_whole = "(all) => all.map((x) => x.scrollWidth <= x.clientWidth)"
    assert tab.locator(".name, .label").evaluate_all(is_whole) == [True] * 6
