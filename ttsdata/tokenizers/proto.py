"""As much of the protobuf wire format as reading and writing a SentencePiece model takes."""

import struct
from typing import Any

# Field numbers and enum values of sentencepiece_model.proto.
PIECES, TRAINER, NORMALIZER = range(1, 4)  # the model's fields
RULES_NAME, RULES, DUMMY_PREFIX, TRIM_SPACES, ESCAPE_SPACES = range(1, 6)  # the normaliser's
UNK_ID, BOS_ID, EOS_ID, PAD_ID = range(40, 44)  # the trainer's, as are the next two
MODEL_TYPE = 3
SPACE_AS_SUFFIX = 24
CHARACTER = 4  # a type of model
NORMAL, UNKNOWN, CONTROL, USER_DEFINED = range(1, 5)  # the types of piece


def field(number: int, value: int | float | bytes) -> bytes:
    if isinstance(value, bytes):
        return _varint(number << 3 | 2) + _varint(len(value)) + value
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    return _varint(number << 3) + _varint(value)


def piece(text: str, score: float, kind: int = NORMAL) -> bytes:
    """A vocabulary entry. Appended to a model's bytes, it takes the next id."""
    return field(PIECES, field(1, text.encode()) + field(2, score) + field(3, kind))


def fields(message: bytes) -> dict[int, Any]:
    """The last value of each field of a valid message: an integer, or else its bytes."""
    found: dict[int, Any] = {}
    at = 0
    while at < len(message):
        key, at = _read_varint(message, at)
        number = key >> 3
        wire_type = key & 7
        if wire_type == 0:
            found[number], at = _read_varint(message, at)
            continue
        size = 8 if wire_type == 1 else 4
        if wire_type == 2:
            size, at = _read_varint(message, at)
        found[number] = message[at : at + size]
        at += size
    return found


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 128:
        value |= (data[at] & 127) << shift
        at += 1
        shift += 7
    return value | data[at] << shift, at + 1
