"""Another speaker saying the same, for voice conversion."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.common.arrays import Ints
from ttsdata.common.languages import base_language
from ttsdata.common.type_checks import check_type
from ttsdata.dataset.table import ClipTable
from ttsdata.transforms.other_clips import OtherClips, unknown_speakers
from ttsdata.transforms.reference import Reference
from ttsdata.transforms.steps import changed_options

_MARKS = r"""[.,;:!?…"'¿¡。、\x{FF01}\x{FF0C}\x{FF1F}\p{Pi}\p{Pf}\p{Ps}\p{Pe}]*"""
# Only at a word's edge. Inside one, a mark tells "1.5" from "15", and "we're" from "were".
_WORD_EDGE = rf"^{_MARKS}|{_MARKS}(?:\s+{_MARKS})+|{_MARKS}$"


class Pair(Reference):
    """For `transforms=`: add `extras["source"]`, from another speaker saying the same.

    The partner is of the same split, is drawn anew in each epoch, and is not augmented. A clip
    that has none is left out as "no_partner". `val_size` holds partners out together.

    Args:
        by: "text", whatever its case and punctuation, or a kept column that names the sentence.
        of: "waveform", "features", or the name of an extracted extra.
        name: of the extra.
        columns: of the partner, such as "speaker" or "id", to add as `source_speaker` and so on.
    """

    def __init__(
        self,
        by: str = "text",
        *,
        of: str = "waveform",
        name: str = "source",
        columns: Sequence[str] = (),
    ) -> None:
        check_type("by", by, str)
        super().__init__(of, name=name, columns=columns)
        self.by = by

    def partner_groups(self, table: ClipTable) -> Ints:
        """Internal: a number that each clip shares with its partners, or -1 if it has none."""
        table.check_all_at_hand("Pair", "Prepare a store of those that several speakers say.")
        sentences = self._sentences(table)
        speakers = table.column("speaker")
        is_known = ~np.asarray(pc.is_in(speakers, unknown_speakers(table)))
        is_known &= np.asarray(pc.not_equal(sentences, "").fill_null(False))
        groups = _numbered(sentences)
        voices = np.unique(np.stack([groups, _numbered(speakers)])[:, is_known], axis=1)
        counts = np.bincount(voices[0], minlength=len(table))
        return np.where(is_known & (counts[groups] > 1), groups, -1)

    def _sentences(self, table: ClipTable) -> pa.ChunkedArray:
        if self.by != "text":
            return table.column(table.full_name(self.by)).cast(pa.large_string())
        texts = pc.utf8_lower(pc.utf8_normalize(table.column("text"), "NFC"))
        texts = pc.replace_substring(texts, "\u2019", "'")
        texts = pc.replace_substring_regex(texts, _WORD_EDGE, " ")
        tags = table.column("language").fill_null("en")
        names = tags.unique()
        languages = pa.array(map(base_language, names.to_pylist()), pa.large_string())
        parts = (languages.take(pc.index_in(tags, names)), pc.utf8_trim_whitespace(texts))
        return pc.binary_join_element_wise(*parts, pa.scalar(" ", pa.large_string()))

    def _other_clips(self, table: ClipTable) -> OtherClips:
        groups = pa.array(self.partner_groups(table)).cast(pa.large_string())
        return OtherClips(table.with_columns(sentence=groups), same="sentence", other="speaker")

    def __repr__(self) -> str:
        options = changed_options(self, of="waveform", name="source", columns=())
        return f"Pair(by={self.by!r}{options})"


def _numbered(column: pa.ChunkedArray) -> Ints:
    return np.asarray(pc.index_in(column, column.unique()), np.int64)
