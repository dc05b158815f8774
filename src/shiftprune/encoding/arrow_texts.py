"""The distinct texts of a long column that Arrow holds, found by comparing eight bytes at a time."""

import numpy as np
import pandas as pd
import pyarrow as pa

from shiftprune.runtime.kernel import borrowing_kernel

_TABLE_BITS, _MOST_TEXTS = 14, 4096
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_word = np.uint64
_FIRST_BYTES = np.array([(1 << 8 * n_bytes) - 1 for n_bytes in range(8)], _word)


def distinct_texts(values: pd.Series) -> tuple[np.ndarray, list[str]] | None:
    """Like `distinct`, with '' if missing. None unless Arrow holds the texts, and few differ."""
    if not isinstance(values.array, pd.arrays.ArrowExtensionArray):
        return None
    texts = pa.array(values.array)
    if texts.type not in (pa.string(), pa.large_string()) or not len(texts):
        return None
    texts = texts.cast(pa.large_string())
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()
    _, offset_buffer, byte_buffer = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(texts) + 1, 8 * texts.offset)
    # The last text is read in whole words too.
    data = b"".join([memoryview(byte_buffer or b"")[offsets[0] : offsets[-1]], bytes(8)])
    starts, lengths = offsets[:-1] - offsets[0], np.diff(offsets)
    if texts.null_count:
        lengths *= texts.is_valid().to_numpy(zero_copy_only=False)
    codes, firsts = np.empty(len(texts), np.int16), np.empty(_MOST_TEXTS, np.int64)
    table, keys = np.full(1 << _TABLE_BITS, -1, np.int16), np.empty(_MOST_TEXTS, _word)
    spans = starts.view(_word), lengths.view(_word)
    n_found = _number_texts(np.frombuffer(data, np.uint8), *spans, table, keys, firsts, codes)
    if n_found < 0:
        return None
    found = zip(starts[firsts[:n_found]].tolist(), lengths[firsts[:n_found]].tolist(), strict=True)
    return codes, [data[start : start + length].decode() for start, length in found]


@borrowing_kernel
def _number_texts(
    data: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    table: np.ndarray,
    keys: np.ndarray,
    firsts: np.ndarray,
    codes: np.ndarray,
) -> int:
    """Number the texts in the order in which they first occur. Return their count, or -1 if too many."""
    n_found, eight = 0, _word(8)
    for row in range(len(codes)):
        start, length = starts[row], lengths[row]
        # The key of a short text is the text itself, with its length in the top byte.
        tail = length & _word(7)
        key = (_load(data, start + length - tail) & _FIRST_BYTES[tail]) | (tail << _word(56))
        done = _word(0)
        while done + eight <= length:
            key = ((key ^ (key >> _word(29))) * _MIXER + _load(data, start + done)) | _word(1 << 63)
            done += eight
        place = (key * _MIXER) >> _word(64 - _TABLE_BITS)
        code = table[place]
        while code >= 0:
            if keys[code] == key and (length < eight or _are_equal(data, starts, lengths, row, firsts[code])):
                break
            place = (place + _word(1)) & _word(len(table) - 1)
            code = table[place]
        if code < 0:
            if n_found == len(keys):
                return -1
            table[place], keys[n_found], firsts[n_found] = n_found, key, row
            n_found += 1
        codes[row] = table[place]
    return n_found


@borrowing_kernel
def _are_equal(data: np.ndarray, starts: np.ndarray, lengths: np.ndarray, row: int, other: int) -> bool:
    """For texts of eight bytes or more."""
    if lengths[row] != lengths[other]:
        return False
    done, last = _word(0), lengths[row] - _word(8)
    while done < last:
        if _load(data, starts[row] + done) != _load(data, starts[other] + done):
            return False
        done += _word(8)
    return bool(_load(data, starts[row] + last) == _load(data, starts[other] + last))


@borrowing_kernel
def _load(data: np.ndarray, at: np.uint64) -> np.uint64:
    """Eight bytes as one little-endian word. The compiler makes this a single load."""
    word = _word(0)
    for byte in range(8):
        word |= _word(data[at + _word(byte)]) << _word(8 * byte)
    return word
