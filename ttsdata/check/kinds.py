"""The kinds of finding, in the order in which they are shown, and what to do about each."""

from typing import Literal

Severity = Literal["error", "warning"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning")

ADVICE = {
    "malformed_row": "Correct these rows of the manifest.",
    "damaged_store": (
        "Run `ttsdata prepare --verify` with its corpus, or `ttsdata copy --verify` from a sound "
        "copy."
    ),
    "damaged_shard": "Download these shards again. How many clips they lost is not known.",
    "missing_audio": "If the clips are elsewhere, pass --audio-root.",
    "unreadable_audio": "Download or convert these files again.",
    "wrong_duration": "Copy these files again, or correct the manifest's durations.",
    "empty_text": "Transcribe these clips, or leave them out.",
    "unusable_text": "Give each clip the words of one speaker.",
    "missing_time": "Fill in the start and the end of these slices.",
    "duplicate_id": "The first row with an id is used. Rename or remove the others.",
    "silent": "Record these again, or leave them out.",
    "too_short": "Look at how these were cut, or leave them out.",
    "too_long": "Cut these into clips with `ttsdata segment`.",
    "too_many_tokens": "Cut these into sentences, with their audio.",
    "transcript_mismatch": "Listen, and correct the text. The recogniser can be wrong too.",
    "speaking_rate": "The text may be another clip's, or a part may be missing. Listen to these.",
    "unknown_characters": "Correct the text, or add them with `ttsdata vocab extend`.",
    "uncertain_reading": "Listen, and write these parts out in words as they were spoken.",
    "duplicate_audio": "Keep one copy, or the same recording can be in training and validation.",
    "long_silence": "These teach a model not to stop. `ttsdata prepare --trim` cuts the ends.",
    "clipping": "The distortion will be learnt. Record at a lower level, or leave these out.",
    "low_bandwidth": "The voice will sound as muffled as these. Look for better copies.",
}
# A finding of one of these kinds says that a clip's text does not belong to its audio.
WRONG_TEXT_KINDS = (
    "empty_text",
    "too_short",
    "too_many_tokens",
    "transcript_mismatch",
    "speaking_rate",
)


def advice_for(kind: str) -> str:
    """A store can have skipped a clip for a reason that no check gives."""
    return ADVICE.get(kind, "Correct these clips, or leave them out.")
