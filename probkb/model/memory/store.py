"""All the reports of a knowledge base, as one value that never changes.

Its maps and lists are persistent (hash tries and linked lists), so a store with one more report
shares nearly everything with the one before. A report then costs the same at any size, while a
question, a copy or `undo` can go on holding an earlier store.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from rpds import HashTrieMap, List

from probkb.logic.indices import STAR, Value
from probkb.logic.sentences import names_in
from probkb.logic.words import unquote
from probkb.model.collector import uncollected
from probkb.model.memory.report import SourceReport, words_in
from probkb.model.variables.families import member_of
from probkb.model.variables.names import folded

in_order = attrgetter("number")


class Topic(NamedTuple):
    """The reports about one variable. `current` has the latest report in each `slot`."""

    name: str
    every: List[SourceReport]  # the newest first
    current: HashTrieMap[tuple[str, ...], SourceReport]


@dataclass(frozen=True, eq=False)
class Reports:
    """A variable's *key* is its folded name, so case and spaces make no second variable."""

    log: List[SourceReport] = field(default_factory=List)  # the newest first
    topics: HashTrieMap[str, Topic] = field(default_factory=HashTrieMap)  # by key
    words: HashTrieMap[str, List[str]] = field(default_factory=HashTrieMap)  # the keys with a word
    end: int = 0  # the number that the next report gets

    def __len__(self) -> int:
        return len(self.log)

    def __iter__(self) -> Iterator[SourceReport]:
        """In the order of their lines."""
        return reversed(list(self.log))

    def find(self, report: SourceReport) -> SourceReport | None:
        """The last report here that equals this one."""
        topic = self.topics.get(report.keys[0])
        return next((own for own in topic.every if own == report), None) if topic else None

    def plus(self, report: SourceReport) -> Reports:
        topics, words, slot = self.topics, self.words, report.slot
        for key in report.keys:
            if (topic := topics.get(key)) is None:
                name = next(x for x in names_in(report.sentence) if folded(x) == key)
                topic = Topic(name, List(), HashTrieMap())
                for word in set(words_in(key)):
                    words = words.insert(word, (words.get(word) or List()).push_front(key))
            current, before = topic.current, topic.current.get(slot)
            if before is None or before.at <= report.at:
                current = current.insert(slot, report)
            topics = topics.insert(key, Topic(topic.name, topic.every.push_front(report), current))
        return Reports(self.log.push_front(report), topics, words, report.number + 1)

    @uncollected()
    def without(self, numbers: Container[int]) -> Reports:
        """The store that the other reports would have made. They keep their numbers."""
        rest = Reports()
        for report in self:
            if report.number not in numbers:
                rest = rest.plus(report)
        return Reports(rest.log, rest.topics, rest.words, self.end)

    def current(self, key: str) -> list[SourceReport]:
        """The reports about a variable that no later one has replaced."""
        topic = self.topics.get(key)
        return sorted(topic.current.values(), key=in_order) if topic else []

    def in_place_of(self, report: SourceReport) -> SourceReport | None:
        """The current report of the same source about the same variables."""
        topic = self.topics.get(report.keys[0])
        return topic.current.get(report.slot) if topic else None

    def keys_with(self, word: str) -> List[str]:
        """The variables that have a word as their name, family or index, the newest first."""
        return self.words.get(folded(word)) or List()

    def matching(self, family: str, pattern: Sequence[Value]) -> list[str]:
        """The keys of the members that indices with a `*` stand for."""
        fixed = [self.keys_with(unquote(str(x))) for x in [family, *pattern] if x != STAR]
        fewest = min(fixed, key=len)
        return list(filter(matcher(family, pattern), fewest))[::-1]


def matcher(family: str, pattern: Sequence[Value]) -> Callable[[str], bool]:
    """A test of whether a key is that of a member with these indices, where a `*` is any."""
    wanted = [folded(str(x)) for x in [family, *pattern]]

    def matches(key: str) -> bool:
        own = [member.family, *map(str, member.indices)] if (member := member_of(key)) else []
        return len(own) == len(wanted) and all(x in (STAR, y) for x, y in zip(wanted, own))

    return matches


NO_REPORTS = Reports()
