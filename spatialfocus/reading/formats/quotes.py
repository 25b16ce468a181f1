"""Where the records of a CSV end, though queries hold quotes that not all writers escape.

Arrow does the parsing, but cannot say where to cut a stream into blocks, and lets a stray quote
swallow rows. Finding those with the csv module would double the time to read a quoted file
(benchmarks/reading.py).
"""

import numpy as np

from spatialfocus.runtime.kernels import inline_kernel, kernel, lean_kernel

_QUOTE, _BACKSLASH, _NEWLINE, _RETURN, _SPACE, _ZERO, _NINE = b'"\\\n\r 09'
_STRAY, _UNFINISHED = -1, -2
_LONGEST_QUOTED = 8 << 20
_ONES, _LOW_BITS = np.uint64(0x0101010101010101), np.uint64(0x7F7F7F7F7F7F7F7F)
_SEVEN, _ONE_BYTE, _SEVEN_BYTES = np.uint64(7), np.uint64(8), np.uint64(56)


def last_record_end(data: bytes, delimiter: str, width: int) -> tuple[int, bool]:
    """Where the last whole record ends in data that may go on, and whether all is standard CSV."""
    words = np.frombuffer(data, "<u8", len(data) // 8)
    end = data.rfind(b"\n", 0, 8 * len(words)) + 1
    if end and _lines_are_standard(words, np.uint64(ord(delimiter))):
        return end, True
    end, odd = _scan(np.frombuffer(data, np.uint8), ord(delimiter), width, False)
    return end, not len(odd)


def repair_quotes(data: bytes, delimiter: str, width: int) -> bytes:
    """Whole records as standard CSV, so that an open quote cannot swallow the rows after it.

    >>> repair_quotes(b'"red sox,1\\n"red" sox,2\\n', ",", 2)
    b'\"""red sox",1\\n\"""red"" sox",2\\n'
    """
    fields = _scan(np.frombuffer(data, np.uint8), ord(delimiter), width, True)[1]
    parts, done = [], 0
    for start, end, backslashed in fields.tolist():
        field = data[start:end]
        if backslashed:
            field = b"\\".join(part.replace(b'\\"', b'"') for part in field[1:-1].split(b"\\\\"))
        parts += [data[done:start], b'"', field.replace(b'"', b'""'), b'"']
        done = end
    return b"".join([*parts, data[done:]]) if parts else data


@inline_kernel
def _equal_bytes(word: np.uint64, byte: int | np.uint64) -> np.uint64:
    """1 in each of the word's bytes that equals `byte`, and 0 in the others."""
    difference = word ^ (np.uint64(byte) * _ONES)
    return (~(((difference & _LOW_BITS) + _LOW_BITS) | difference) >> _SEVEN) & _ONES


@lean_kernel
def _lines_are_standard(words: np.ndarray, delimiter: np.uint64) -> bool:
    """Whether every quote opens, closes or escapes as it should, and none spans lines.

    That is the usual case, and eight bytes at a time without branches is far quicker than `_scan`.
    """
    faults = inside = closed = np.uint64(0)
    could_open = np.uint64(1)
    for word in words:
        quotes, newlines = _equal_bytes(word, _QUOTE), _equal_bytes(word, _NEWLINE)
        edges = quotes | newlines | _equal_bytes(word, delimiter)
        inside = ((quotes + (inside >> _SEVEN_BYTES)) * _ONES) & _ONES  # running parity
        closing = quotes & ~inside
        faults |= quotes & inside & ~(edges << _ONE_BYTE | could_open)
        faults |= (closing << _ONE_BYTE | closed) & ~(edges | _equal_bytes(word, _RETURN))
        faults |= newlines & inside
        could_open, closed = edges >> _SEVEN_BYTES, closing >> _SEVEN_BYTES
    return faults == 0


@lean_kernel
def _are_rows(data: np.ndarray, quote: int, stop: int, delimiter: int, width: int) -> bool:
    """Whether the lines from a quote's own up to `stop` are rows, rather than one text.

    Rows lie between one query's "red sox and another's 27". They have the header's width, no
    space after a delimiter as a sentence has, and other columns that are filled alike: all with
    digits, or all with words.
    """
    start = quote
    while start and data[start - 1] != _NEWLINE:
        start -= 1
    lines = rows = column = digits = words = own = 0  # the last three have a bit for each column
    always_digits = always_words = -1
    is_prose = False
    for at in range(start, stop + 1):
        byte, bit = data[at] if at < stop else _NEWLINE, 1 << min(column, 62)
        own |= bit * (at == quote)
        if byte == _NEWLINE:
            lines += column > 0 or (digits | words) > 0
            if column == width - 1 and not is_prose:
                rows += 1
                always_digits &= digits
                always_words &= words & ~digits
            column = digits = words = 0
            is_prose = False
        elif byte == delimiter:
            column += 1
            is_prose |= at + 1 < stop and data[at + 1] == _SPACE
        elif _ZERO <= byte <= _NINE:
            digits |= bit
        elif byte > _SPACE:
            words |= bit
    alike = 0
    for column in range(min(width, 63)):
        alike += ((always_digits | always_words) & ~own) >> column & 1
    enough = 2 * alike > min(width, 63) - 1 or (alike > 0 and rows > 3) or rows > 20
    return rows > 1 and 2 * rows > lines and enough


@lean_kernel
def _quoted_end(
    data: np.ndarray, start: int, delimiter: int, width: int, escape: int, final: bool
) -> int:
    """The end of the quoted field at `start`, if its closing quote is followed by a separator."""
    at, newlines, delimiters = start + 1, 0, 0
    while at < len(data) and at - start < _LONGEST_QUOTED:
        byte = data[at]
        if byte in (escape, _QUOTE):
            if at + 1 == len(data) and not final:
                return _UNFINISHED
            following = data[at + 1] if at + 1 < len(data) else _NEWLINE
            if byte == escape and following in (_QUOTE, escape):
                at += 1
            elif byte == _QUOTE:
                if following not in (delimiter, _NEWLINE, _RETURN):
                    return _STRAY
                if not (newlines and 2 * delimiters >= newlines * (width - 1) > 0):
                    return at + 1
                stop = at
                while stop < len(data) and data[stop] != _NEWLINE:
                    stop += 1
                if stop == len(data) and not final:
                    return _UNFINISHED
                return _STRAY if _are_rows(data, start, stop, delimiter, width) else at + 1
        newlines += byte == _NEWLINE
        delimiters += byte == delimiter
        at += 1
    return _STRAY if final or at < len(data) else _UNFINISHED


@kernel
def _scan(data: np.ndarray, delimiter: int, width: int, final: bool) -> tuple[int, np.ndarray]:
    """The end of the last whole record; and start, end and escaping of each non-standard field."""
    odd = np.empty((len(data) // 2 + 1, 3), np.int32)
    at = record_end = found = 0
    while at < len(data):
        byte = data[at]
        if byte == _NEWLINE:
            record_end = at + 1
        elif byte == _QUOTE and (at == record_end or data[at - 1] == delimiter):
            end = _quoted_end(data, at, delimiter, width, np.int64(_QUOTE), final)  # type: ignore[arg-type]
            if end == _STRAY:
                end = _quoted_end(data, at, delimiter, width, np.int64(_BACKSLASH), final)  # type: ignore[arg-type]
                odd[found, 0], odd[found, 2] = at, end >= 0
                if end == _STRAY:
                    end = at
                    while end < len(data) and data[end] != delimiter:
                        if data[end] == _NEWLINE or data[end] == _RETURN:
                            break
                        end += 1
                odd[found, 1] = end
                found += 1
            if end == _UNFINISHED:
                break
            at = end - 1
        at += 1
    return record_end, odd[:found]
