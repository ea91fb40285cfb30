"""Dictionary encoding of any library's columns, so that Python never visits a cell."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias, TypeGuard

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from probkb.engine import jit
from probkb.errors import ModelError
from probkb.model.numeric.numbers import Bools, Ints
from probkb.tuning import TUNING

with suppress(ImportError):  # Arrow would import it later, and lose a Ctrl-C that came meanwhile
    import pandas

Column: TypeAlias = "pa.Array | NDArray[np.object_] | pandas.Categorical | EncodedColumn"
_Words: TypeAlias = NDArray[np.uint64]

_FEW, _SLOTS = 255, 1 << 10  # distinct values that the kernel has room for, and its hash table
_WORTH_A_KERNEL = 2000  # cells
_NOTHING = ("NoneType", "NAType", "NaTType", "MaskedConstant")
_LOW_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)


class EncodedColumn(NamedTuple):
    """Cell i is `texts[indices[i]]`, which is empty for a null. A text may be unused, or repeat."""

    texts: list[str]
    indices: Ints


class CategoricalColumn(EncodedColumn):
    """A categorical column. Its texts are its levels in their order, whether used or not."""


def dictionary_encoded(column: Column) -> EncodedColumn:
    if isinstance(column, EncodedColumn):
        return column
    if is_categorical(column):
        texts = ["", *map(spelling, np.asarray(column.categories))]
        return CategoricalColumn(texts, np.add(column.codes, 1, dtype=np.int64))
    if isinstance(column, np.ndarray):
        addresses = column.tobytes()  # a column tends to repeat a few objects
        if found := _by_bytes(len(column), addresses, width=column.itemsize):
            return EncodedColumn([spelling(value) for value in column[found[0]]], found[1])
        column = as_arrow(column)
    elif found := _strings_by_bytes(column):
        return EncodedColumn([column[i].as_py() or "" for i in found[0].tolist()], found[1])
    kind = CategoricalColumn if pa.types.is_dictionary(column.type) else EncodedColumn
    if kind is EncodedColumn:
        try:
            column = column.dictionary_encode()
        except pa.ArrowNotImplementedError:  # lists and the like, which no state is likely to spell
            column = pa.array(map(spelling, column.to_pylist()), pa.string()).dictionary_encode()
    values, indices = column.dictionary, column.indices
    if indices.null_count:
        indices = indices.cast(pa.int32()).fill_null(len(values))
    # A float32 spells 0.1 only as long as it stays one.
    is_short = values.type in (pa.float16(), pa.float32())
    plain = values.to_numpy(False) if is_short else values.to_pylist()
    return kind([*map(spelling, plain), ""], indices.to_numpy())


def is_categorical(column: object) -> TypeGuard[pandas.Categorical]:
    return hasattr(type(column), "categories")


def as_arrow(column: Column) -> pa.Array:
    if isinstance(column, EncodedColumn):
        return pa.array(column.texts, pa.large_string()).take(column.indices)
    if isinstance(column, pa.Array):
        return column
    column = np.asarray(column)
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # values of several types
        array = pa.array(map(spelling, column), pa.large_string())
    return whole(array)


def emptied(column: Column, rows: Bools) -> Column:
    """The column with nothing in these rows."""
    if not rows.any():
        return column
    if isinstance(column, np.ndarray):
        return np.where(rows, np.array(None), column)
    if is_categorical(column):
        return column.take(np.where(rows, -1, np.arange(len(rows))), allow_fill=True)
    return taken(column, pa.array(np.arange(len(rows)), mask=rows))


def taken(cells: pa.Array, rows: Ints | pa.Array) -> pa.Array:
    """Arrow cannot take from string views."""
    return (cells.cast(pa.large_string()) if pa.types.is_string_view(cells.type) else cells).take(
        rows
    )


def whole(array: Column) -> Column:
    """An Arrow array in one piece."""
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def spelling(value: object) -> str:
    """The text that a value spells, which is empty for each library's kind of nothing."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value + 0).removesuffix(".0")  # -0.0 + 0 is 0.0
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if type(value).__name__ in _NOTHING else str(value)


def spellings(values: object, argument: str) -> list[str]:
    """The texts of an argument that lists names or cells. One by itself needs no list."""
    if isinstance(values, Mapping):
        raise ModelError(f"{argument} takes a list, not a mapping")
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        values = () if values is None else [values]
    return list(map(spelling, values))


def _strings_by_bytes(array: pa.Array) -> tuple[Ints, Ints] | None:
    kind, size = array.type, len(array)
    if pa.types.is_string_view(kind):  # a string of up to 12 bytes lies within its view
        nulls, views = array.buffers()[:2]
        return _by_bytes(size, views, 16, None, nulls, array.offset)
    if size and (pa.types.is_string(kind) or pa.types.is_large_string(kind)):
        nulls, ends, data = array.buffers()
        offsets = _array(ends, np.int32 if pa.types.is_string(kind) else np.int64)
        return _by_bytes(size, data, 0, offsets, nulls, array.offset)
    return None


def _by_bytes(
    size: int,
    data: pa.Buffer | bytes,
    width: int,
    offsets: Ints | None = None,
    nulls: pa.Buffer = None,
    start: int = 0,
) -> tuple[Ints, Ints] | None:
    """Where each distinct cell first stands, and each cell's index; None if Arrow should do it."""
    if size < _WORTH_A_KERNEL or not TUNING.compiled or data is None or len(data) < 8:
        return None
    words = np.ndarray(len(data) - 7, "<u8", _array(data, np.uint8), strides=(1,))
    offsets = _array(None, np.int64) if offsets is None else offsets
    firsts, indices = np.empty(_FEW, np.int64), np.empty(size, np.int64)
    count = _number.compiled(words, offsets, width, _array(nulls, np.uint8), start, firsts, indices)
    return (firsts[:count], indices) if count else None


def _array(buffer: pa.Buffer | None, kind: type[np.generic]) -> NDArray[Any]:
    """Always read-only, since numba compiles anew for each kind of array."""
    view = memoryview(b"" if buffer is None else buffer).toreadonly()
    return np.frombuffer(view, kind, len(view) // np.dtype(kind).itemsize)


@jit.helper
def _word(words: _Words, at: int, length: int) -> Any:
    """Up to 8 bytes from any position. `words` has the 8 that start at each."""
    if at < len(words):
        word = words[np.uint64(at)]
    else:
        word = words[len(words) - 1] >> np.uint64(8 * (at - len(words) + 1) & 63)
    return word & _LOW_BYTES[min(np.uint64(length), np.uint64(8))]


@jit.helper
def _same_middle(words: _Words, one: int, other: int, length: int) -> bool:
    at = 8
    while at < length - 8 and words[one + at] == words[other + at]:
        at += 8
    return at >= length - 8


@jit.Kernel
def _number(
    words: _Words,
    offsets: Ints,
    width: int,
    valid: NDArray[np.uint8],
    start: int,
    firsts: Ints,
    indices: Ints,
) -> int:
    """Number the cells by their bytes, and return how many differ, or 0 if too many do.

    A hash table with linear probing, in which no branch depends on a cell's length. With Arrow's
    encoder instead, scoring alarm takes 1.3 times as long, or 2.6 on columns of Python objects.
    """
    heads, tails = np.empty(_SLOTS, np.uint64), np.empty(_SLOTS, np.uint64)
    lengths, numbers = np.full(_SLOTS, -1), np.empty(_SLOTS, np.int64)
    starts, count = np.empty(_SLOTS, np.int64), 0
    for i in range(len(indices)):
        cell = np.uint64(start + i)
        at = (start + i) * width if width else offsets[cell]
        length = width if width else offsets[cell + np.uint64(1)] - at
        if len(valid):
            length *= (valid[cell >> np.uint64(3)] >> ((start + i) & 7)) & 1
        head, tail = _word(words, at, length), _word(words, at + max(length - 8, 0), length)
        slot = (head + head + tail) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(54)
        while True:
            if (heads[slot] == head) & (tails[slot] == tail) & (lengths[slot] == length):
                if length <= 16 or _same_middle(words, at, starts[slot], length):
                    break
            elif lengths[slot] < 0:
                if count == len(firsts):
                    return 0
                heads[slot], tails[slot], lengths[slot] = head, tail, length
                starts[slot], numbers[slot], firsts[count] = at, count, i
                count += 1
                break
            slot = (slot + np.uint64(1)) % np.uint64(_SLOTS)
        indices[i] = numbers[slot]
    return count
