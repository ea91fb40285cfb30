"""Finding the names that are close to a new one, in a time that does not grow with the memory."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice
from string import ascii_lowercase, digits

from probkb.model.memory.report import words_in
from probkb.model.memory.store import Reports
from probkb.model.network import Network
from probkb.model.variables.names import folded

_NEIGHBOURS, _LONGEST, _MOST = 20, 40, 4
_LIKENESS = 0.75  # the share of their letters that two words have in common, by difflib's measure
_NO_DIGITS = str.maketrans("", "", digits)


def close_names(name: str, reports: Reports, network: Network) -> list[str]:
    """The variables with a word much like one of this name's that nothing else has.

    Comparing with every known word would take seconds. So, as in Norvig's spelling corrector, the
    words that are one slip away are looked up. To those come the words of the latest variables that
    share a word with the name, so that `LivesIn[alice]` finds `Lives[alice]`.
    """
    from difflib import get_close_matches

    stated, words = network.derived(_by_word), words_in(folded(name))

    def holders(word: str) -> Iterator[str]:
        reported = (reports.topics[key].name for key in reports.words.get(word) or ())
        return islice(chain(reported, stated.get(word, ())), _NEIGHBOURS)

    neighbours = {x: words_in(folded(x)) for word in words for x in holders(word)}
    found: list[str] = []
    for word in (x for x in words if x not in reports.words and x not in stated):
        slips = (x for x in _slips(word[:_LONGEST]) if x in reports.words or x in stated)
        known = {*slips, *chain(*neighbours.values())}.difference(words)
        letters = word.translate(_NO_DIGITS)  # Numbered names are meant to be alike.
        others = [x for x in known if x.translate(_NO_DIGITS) != letters]
        for near in get_close_matches(word[:_LONGEST], others, _MOST, _LIKENESS):
            sharing = (x for x, own in neighbours.items() if near in own)
            found += islice(chain(sharing, holders(near)), 1)
    return list(dict.fromkeys(found))[:_MOST]


def _slips(word: str) -> Iterator[str]:
    """The word with a letter dropped, swapped with the next, added or changed."""
    for left, right in ((word[:i], word[i:]) for i in range(len(word) + 1)):
        yield left + right[1:]
        yield left + right[1:2] + right[:1] + right[2:]
        for letter in ascii_lowercase:
            yield left + letter + right
            yield left + letter + right[1:]


def _by_word(network: Network) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in network.names.names:
        for word in words_in(folded(name)):
            found.setdefault(word, []).append(name)
    return found
