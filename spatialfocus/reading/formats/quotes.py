"""Where the records of a CSV end, though queries hold quotes that not all writers escape."""

import numpy as np

from spatialfocus.parallel import kernel

_QUOTE, _BACKSLASH, _NEWLINE, _RETURN, _TAB = b'"\\\n\r\t'
_STRAY, _UNFINISHED = -1, -2
_LONGEST_QUOTED = 8 << 20


def last_record_end(data: bytes, delimiter: str, width: int) -> int:
    """Where the last whole record ends, in data that starts with a record and may go on."""
    return _scan(np.frombuffer(data, np.uint8), ord(delimiter), width, False)[0]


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


@kernel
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
                # Whole rows of tabs lie between one query's "red sox and another's 27".
                rows = delimiter == _TAB and delimiters == newlines * (width - 1) > 0
                closed = following in (delimiter, _NEWLINE, _RETURN)
                return at + 1 if closed and not rows else _STRAY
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
