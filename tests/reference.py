"""Write the generated parts of docs/python.md and docs/commands.md: `python -m tests.reference`."""

import inspect
import re
from collections import Counter

import click

import probkb
from probkb import table_options
from probkb.cli.app import application
from probkb.queries.query import ABSENT
from tests.support import ROOT

GENERATED = re.compile(r"(?<=<!-- generated -->\n).*?(?=<!-- end -->)", re.DOTALL)
SHARED = 4  # an option of this many commands is described ahead of them all
RESULT_TYPES = {name for names in probkb._HOMES.values() for name in names}


def opening(documented):
    """The first paragraph of a docstring, on one line."""
    assert documented.__doc__, f"{documented} needs a docstring"
    return " ".join(documented.__doc__.split("\n\n")[0].split())


def arguments(function):
    is_keyword_only = False
    for name, each in inspect.signature(function).parameters.items():
        if each.kind is each.KEYWORD_ONLY and not is_keyword_only:
            yield "*"
        is_keyword_only |= each.kind in (each.KEYWORD_ONLY, each.VAR_POSITIONAL)
        if options := re.fullmatch(r"Unpack\[(\w+)\]", str(each.annotation)):
            yield from ["*"] * (not is_keyword_only)
            yield from (f"{key}=" for key in getattr(table_options, options[1]).__annotations__)
        elif each.default is each.empty:
            yield from [str(each.replace(annotation=each.empty))] * (name != "self")
        else:
            is_off = each.default is False or each.default in (None, (), ABSENT)
            yield f"{name}={'' if is_off else repr(each.default)}"


def call(name, member):
    if isinstance(member, property):
        return f"- `{name}`: {opening(member)}"
    result = str(inspect.signature(member).return_annotation).removeprefix("probkb.")
    is_told = result in RESULT_TYPES - {"KnowledgeBase", "Model"}
    gives = f" → `{result}`" if is_told else ""
    return f"- `{name}({', '.join(arguments(member))})`{gives}: {opening(member)}"


def sections(owner):
    """A class's public members, under the `# ----` headings of its source."""
    for heading, name in re.findall(
        r"^    (?:# ---- (.*)|def ([A-Za-z]\w*))", inspect.getsource(owner), re.MULTILINE
    ):
        yield f"\n### {heading}\n" if heading else name


def members(owner, prefix, hidden):
    for each in dict.fromkeys(sections(owner)):
        if not each.isidentifier():
            yield each
        elif each not in hidden:
            yield call(prefix + each, getattr(owner, each))


def python():
    yield "\n## Functions\n"
    for name in filter(str.islower, probkb.__all__):
        yield call(f"probkb.{name}", getattr(probkb, name))
    yield "\n## A knowledge base"
    yield from members(probkb.KnowledgeBase, "kb.", hidden={"to_json", "reports"})
    yield "\n## Building a model\n"
    lines = members(probkb.Model, "model.", hidden={"network"})
    yield from (line for line in lines if line.startswith("-"))


def described(option, context):
    flags, text = option.get_help_record(context)
    return f"- `{flags}`: {' '.join(text.split())}"


def commands():
    found = {}
    for name, command in application().commands.items():
        context = click.Context(command)
        options = [each for each in command.params if isinstance(each, click.Option)]
        lines = {described(each, context): each.opts[-1] for each in options if not each.hidden}
        usage = [each.make_metavar(context) for each in command.params if each not in options]
        found[" ".join([name, *usage])] = command.help.split("\b")[0], lines
    uses = Counter(line for _, lines in found.values() for line in lines)
    seen = [line for line in uses if uses[line] >= SHARED]
    yield "\n## Shared options\n"
    yield from seen
    yield "\n## Each command"
    for usage, (text, lines) in found.items():
        known = ", ".join(f"`{flag}`" for line, flag in lines.items() if line in seen)
        yield f"\n**`{usage}`** {' '.join(text.split())}" + f" It takes {known}." * bool(known)
        if own := [line for line in lines if line not in seen]:
            yield "\n" + "\n".join(own)
            seen += own


PAGES = {ROOT / "docs" / "python.md": python, ROOT / "docs" / "commands.md": commands}


def up_to_date(page):
    """The page's text, with its generated part made afresh."""
    made = "\n".join(PAGES[page]()) + "\n\n"
    text, count = GENERATED.subn(lambda _: made, page.read_text("utf-8"))
    assert count == 1, f"{page.name} needs one generated part"
    return text


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(up_to_date(page), "utf-8")
