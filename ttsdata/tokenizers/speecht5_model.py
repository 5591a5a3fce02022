"""SpeechT5's SentencePiece model, built from its list of characters.

The released model froze `nmt_nfkc` as SentencePiece defined it at the time. Today's rules differ
in a few characters, so those are put back, in the model itself: whatever library reads a saved
copy then gives the released ids too.
"""

import functools
import io
import struct
from itertools import chain

import sentencepiece

from ttsdata.tokenizers import proto

PIECES = (
    *("<s>", "<pad>", "</s>", "<unk>"),
    *"▁etaonihsrdlucmfwgy,pb.vk\"I'TASH;xW-B?CM!qjENPODLGRFYzJ:KUV)(QZ][X—/æé{}êœ\u0304",
)
MASK = "<mask>"
BLANK = "<ctc_blank>"

# The released rules read the zero-width joiner as a space, as all versions do the non-joiner.
_JOINER = "\u200d"
_NON_JOINER = "\u200c"
# They leave these alone: the Arabic letter mark, and letters that Unicode gained later.
_UNTOUCHED = (0x061C, *range(0xA7F1, 0xA7F5), 0x10783, 0x107A5, *range(0x1CCD6, 0x1CCF0), 0x1F16C)


def is_released(pieces: list[str]) -> bool:
    """Whether these are the released model's pieces, or those of an extension of it."""
    return tuple(pieces[: len(PIECES) + 2]) in (PIECES, (*PIECES, MASK, BLANK))


@functools.cache
def build_model() -> bytes:
    kinds = (proto.CONTROL, proto.CONTROL, proto.CONTROL, proto.UNKNOWN)
    pieces = chain(
        (proto.piece(text, 0.0, kind) for text, kind in zip(PIECES, kinds, strict=False)),
        (proto.piece(text, -1 - rank / 10) for rank, text in enumerate(PIECES[len(kinds) :])),
    )
    settings = {
        proto.MODEL_TYPE: proto.CHARACTER,
        proto.BOS_ID: 0,
        proto.PAD_ID: 1,
        proto.EOS_ID: 2,
        proto.UNK_ID: 3,
    }
    trainer = b"".join(proto.field(number, value) for number, value in settings.items())
    normalizer = proto.field(proto.RULES_NAME, b"nmt_nfkc") + proto.field(proto.RULES, _rules())
    return (
        b"".join(pieces)
        + proto.field(proto.TRAINER, trainer)
        + proto.field(proto.NORMALIZER, normalizer)
    )


def _rules() -> bytes:
    # Training is the one way to the compiled rules that every version of SentencePiece offers.
    today = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter("a"), model_writer=today, model_type="char", minloglevel=2
    )
    normalizer = proto.fields(today.getvalue())[proto.NORMALIZER]
    rules = _CompiledRules(proto.fields(normalizer)[proto.RULES])
    for code in _UNTOUCHED:
        rules.remove(chr(code))
    rules.copy(_NON_JOINER, _JOINER)
    return rules.to_bytes()


class _CompiledRules:
    """Edits compiled rules in place, since recompiling all 225,000 takes seconds.

    They are a size, a double-array trie over UTF-8 of that size, and the replacement strings.
    A node is 32 bits: its byte, whether a rule ends there (bit 8), and from bit 10 an offset
    (times 256 if bit 9 is set). Its child for a byte is at `position ^ offset ^ byte`.
    """

    _NO_NODE = 1 << 31

    def __init__(self, compiled: bytes) -> None:
        (size,) = struct.unpack_from("<I", compiled)
        self._nodes: list[int] = list(struct.unpack_from(f"<{size // 4}I", compiled, 4))
        self._replacements = compiled[4 + size :]
        self._shared = len(self._nodes)

    def remove(self, character: str) -> None:
        """Drop every rule that starts with `character`."""
        if (position := self._find(character)) is not None:
            self._nodes[position] = self._NO_NODE

    def copy(self, source: str, target: str) -> None:
        """Give `target` the rules of `source`, which differs only in its last byte."""
        if (position := self._find(source)) is not None:
            change = source.encode()[-1] ^ target.encode()[-1]
            self._put(position ^ change, self._nodes[position] ^ change, self._children(position))

    def to_bytes(self) -> bytes:
        count = len(self._nodes)
        return struct.pack(f"<{count + 1}I", 4 * count, *self._nodes) + self._replacements

    def _find(self, character: str) -> int | None:
        """The character's node, moved to where it and its siblings are safe to change."""
        position = 0
        for byte in character.encode():
            self._unshare_children(position)
            position = self._children(position) ^ byte
            if not self._holds(position, byte):
                return None
        return position

    def _unshare_children(self, position: int) -> None:
        old = self._children(position)
        new = len(self._nodes)
        if old >= self._shared:
            return
        self._nodes += [self._NO_NODE] * 256
        for byte in range(1, 256):
            if self._holds(old ^ byte, byte):
                self._put(new ^ byte, self._nodes[old ^ byte], self._children(old ^ byte))
        self._put(position, self._nodes[position], new)

    def _holds(self, position: int, byte: int) -> bool:
        return self._nodes[position] & (self._NO_NODE | 0xFF) == byte

    def _children(self, position: int) -> int:
        node = self._nodes[position]
        return position ^ (node >> 10 << (8 if node & 0x200 else 0))

    def _put(self, position: int, node: int, children: int) -> None:
        self._nodes[position] = node & 0x1FF | (position ^ children) << 10
