"""The pytest plugin: each `expect` line of a `test_*.kb` file is a test.

pytest loads this in every run, so the rest of probkb is imported only once such a file is found.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from probkb.errors import ProbKBError

if TYPE_CHECKING:
    from probkb.formats.document import Expectation
    from probkb.knowledge_base import KnowledgeBase


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """A `.kb` file of any other name is collected when the command line names it."""
    if file_path.suffix.lower() == ".kb" and (
        file_path.name.startswith("test_") or parent.session.isinitpath(file_path)
    ):
        return KBFile.from_parent(parent, path=file_path)
    return None


class KBFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from probkb.api import load

        try:
            kb = load(self.path)
        except ProbKBError as error:
            raise self.CollectError(str(error)) from None
        seen: Counter[str] = Counter()
        for expectation in kb.document.expectations:
            source, line = Path(expectation.place.source), expectation.place.line
            name = f"line_{line}" if source == self.path else f"{source.stem}_line_{line}"
            seen[name] += 1  # included files in two folders may share a name
            name += f"_{seen[name]}" * (seen[name] > 1)
            yield ExpectItem.from_parent(self, name=name, kb=kb, expectation=expectation)


class ExpectItem(pytest.Item):
    def __init__(self, *, kb: KnowledgeBase, expectation: Expectation, **options: Any) -> None:
        super().__init__(**options)
        self._kb, self._expectation = kb, expectation
        self._written = " ".join(expectation.place.text.split())
        self.extra_keyword_matches.add(self._written)  # so that -k finds a variable's name

    def runtest(self) -> None:
        from probkb.proofs.expectations import check_expectation

        place = self._expectation.place
        try:
            check = check_expectation(self._kb.network, self._expectation, self._kb.limits)
        except ProbKBError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if not check:
            where = f"{place.source}:{place.line}"
            pytest.fail(f"{check.detail or 'it is false'}\n{where}: {self._written}", pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        place = self._expectation.place
        return Path(place.source), place.line - 1, self._written
