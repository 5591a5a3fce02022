"""Tell a note of a sound, such as (sighs) or <laugh>, from an aside that is read aloud."""

import functools
import re
from collections.abc import Container

# Every text with a note holds one of these, so that most texts need no closer look.
NOTE_MARKS = "[(<*{♪♫（【"

_BRACKETED = re.compile(
    r"\[[^\[\]]{1,200}\]|\([^()]{1,200}\)|<[^<>]{1,200}>|\{[^{}]{1,60}\}|（[^（）]{1,60}）"
    r"|【[^【】]{1,60}】|\*{1,2}[^*\s][^*]{0,60}\*{1,2}|[♪♫]+"
)
# Orpheus's <sigh>, Kaldi's <NOISE>, Whisper's <|en|>, and the tags of HTML and SSML.
_TAG = re.compile(r"""</?([a-z][a-z_-]*|[A-Z][A-Z_-]+)(\s+[\w:-]+=[^<>]+)?\s*/?>|<\|[^|]+\|>""")
_KEY = re.compile(r"(?i)<(enter|return|tab|esc|escape|shift|ctrl|alt|delete|backspace)>")
_SENTENCE_END = re.compile(r"""(^|[.!?…。！？:\])*>♪-]["'”’]?)\s*$""")
_SENTENCE_START = re.compile(r"\s*($|[^\s,;:.!?])")
# Words that prose does not put in brackets by themselves.
_NOTE_WORD = re.compile(
    r"(laugh|sigh|cough|gasp|groan|grunt|moan|sniff|snort|scoff|yawn|sob+|gulp|scream|whisper"
    r"|mutter|stammer|stutter|whimper|clap+|cheer|shout|yell|pant|burp|hiccup|smack)(s|ing|ed)?"
    r"|(chuckl|giggl|sniffl|sneez|inhal|exhal|mumbl|breath|whistl)(es?|ing)|cries|crying|clears"
    r"|laughter|applause|inaudible|unintelligible|indistinct(ly)?|indiscernible|crosstalk|pauses"
    r"|lacht|lachen|gelächter|seufzt|hustet|räuspert|applaus|beifall|unverständlich"
    r"|rires?|soupirs?|soupire|tousse|applaudissements|risas?|ríe|suspir[ao]s?|aplausos"
    r"|risos|risadas?|ride|risat[ae]|sospira|applausi|gelach|zucht|śmiech|oklaski"
    r"|сме[её]тся|смех|вздыхает|кашляет|аплодисменты|неразборчиво"
    r"|笑い?声?|笑声|拍手|掌声|咳払い|咳嗽?|ため息|叹气|웃음|박수|한숨|기침"
)
# Words that an aside may hold too, as in "her first love (music) never left her".
_SOUND_WORD = re.compile(
    r"music|musik|musique|m[uú]sica|muziek|музыка|音楽|音乐|음악|noises?|silence|pause|breath"
    r"|static|beep(s|ing)?|bleep|sings|singing|hums|humming|chatter|throat|foreign|blank|speaks"
    r"|speaking|overlapping|unclear|phonetic|lipsmack|click|rings|ringing|slams|knock(s|ing)"
    r"|barks|barking|footsteps|thunder|gunshots?|sil|spn|happy|sad|angry|excited|neutral"
)
# What follows is a note in any brackets but round ones, in which prose has its asides.
_HESITATION = r"u+h+m*|u+m+|erm|a+h+|e+h+m*|ä+h+m*|euh|h+m+|mhm+|mmm+|(uh|mm) (huh|hm+|uh)"
_ANNOTATION = r"unk|unintel|xxx+|spk|nsn|lipsmacks?|tsk|hesitation|filler|interruption"
_NOISE = (
    r"(creak|squeak|screech|bang|thud+|clank|clang|clink|clatter|chirp|growl|howl|meow"
    r"|roar|honk|buzz|hiss|splash|revv|shatter|bleep|slurp|chew|shriek|squeal|wail)"
    r"(e?s|ing)|(rustl|rumbl|rattl|crackl|jingl|chim|blar|snor|wheez|sizzl|shuffl)(es|ing)"
)
_SOURCE = (
    r"(door|window|gate|drawer|(cell|tele)?phone|bell|doorbell|alarm|siren|horn|engine|car|truck"
    r"|train|plane|traffic|dog|cat|bird|baby|crowd|audience|glass|chair|paper|page|keyboard|water"
    r"|wind|rain|song|piano|guitar|radio|tv|tape|audio|recording|mic|microphone)s?"
)
_ACTION = (
    r"(open|shut+|start|stop+|end|pass|approach|play|turn|fall|drop+|break|blow|run+|cut+|crash"
    r"|click|tap+|unlock|ring|slam+|bark|talk|sound|bump)(e?s|ing)?|(clos|mov|fad|vibrat|typ)(es?|ing)"
)
# An editor's insertion, as in "they [the police] left" or "it [opens] at nine", matches none.
_SOUND_EVENT = re.compile(
    rf"{_HESITATION}|{_ANNOTATION}|(?!the )(\w+ ){{0,2}}({_NOISE})( \w+){{0,3}}"
    rf"|((an?|the) )?(\w+ )?{_SOURCE} ({_ACTION}|{_NOISE})( \w+){{0,3}}"
    r"|(inaudible|unintelligible|indistinct|crosstalk|laughs|laughter|sighs|coughs|speaks)( \w+)+"
)
_LABEL = re.compile(r"[a-z]{2,}(_[a-z]{2,})+")
_PROSE_WORD = re.compile(
    r"the|an?|i|me|we|us|you|it|is|was|are|were|not|no|of|or|as|to|which|who|that"
)
_STAGE_DIRECTION = re.compile(r"[a-z ]{3,}(s|ing|ly)|[A-Z ]{3,}(S|ING|LY)")
_MOST_WORDS = 5


def without_notes(text: str, *, is_caption: bool = False, kept: Container[str] = ()) -> str:
    """The text without its notes, except those in `kept`. Line ends stay.

    A caption holds only what is heard, so more of its brackets are taken for notes.
    """
    said = ""
    done = 0
    for match in _BRACKETED.finditer(text):
        if match[0] in kept or not _is_note(match, is_caption):
            continue
        said = _closed_up(said, text[done : match.start()]) + "\n" * match[0].count("\n")
        done = match.end()
    return _closed_up(said, text[done:]).strip(" ") if done else text


@functools.lru_cache(maxsize=1 << 12)  # a collator asks again in every epoch
def has_notes(text: str) -> bool:
    return without_notes(text) != text


def names_sound(words: str) -> bool:
    """Whether these words, found in brackets, tell of a sound."""
    found = _words(words)
    return any(_NOTE_WORD.fullmatch(word) or _SOUND_WORD.fullmatch(word) for word in found)


def _is_note(match: re.Match[str], is_caption: bool) -> bool:
    written = match[0]
    mark = written[0]
    if _KEY.fullmatch(written):
        return False
    if mark in "♪♫" or _TAG.fullmatch(written) or (is_caption and mark in "[【"):
        return True
    inside = written[1:-1].strip("* ")
    words = _words(inside)
    stands_apart = _stands_apart(match)
    is_sentence = len(words) > 2 and inside.endswith(tuple(".!?。"))
    if is_caption and mark in "(（" and stands_apart and not is_sentence:
        return bool(words) and (len(words) <= _MOST_WORDS or names_sound(inside))
    if mark == "[" and words[:1] in (["sound"], ["sounds"]):
        return True
    if mark in "[<{【" and _is_sound_event(match, words):
        return True
    if not 0 < len(words) <= _MOST_WORDS or any(map(_PROSE_WORD.fullmatch, words)):
        return False
    if any(map(_NOTE_WORD.fullmatch, words)):
        return True
    if names_sound(inside):
        return stands_apart or mark not in "(（*"
    if not stands_apart or is_sentence or written == match.string:
        return False
    if mark == "[" and (inside.islower() or inside.isupper()):
        return len(inside) > 3 and inside.isascii()
    if mark == "[" and len(words) > 1:
        return bool(_STAGE_DIRECTION.fullmatch(inside[0].lower() + inside[1:]))
    return mark == "(" and bool(_STAGE_DIRECTION.fullmatch(inside))


def _is_sound_event(match: re.Match[str], words: list[str]) -> bool:
    """Whether it reads like [uh] or [a door opens], and is no part of a word or a name."""
    inside = match[0][1:-1]
    before = match.string[: match.start()][-1:]
    after = match.string[match.end() :][:1]
    if any(side.isascii() and side.isalpha() for side in (before, after)) and len(words) == 1:
        return False
    is_name = len(words) > 1 and inside.istitle() and not _stands_apart(match)
    return not is_name and bool(_LABEL.fullmatch(inside) or _SOUND_EVENT.fullmatch(" ".join(words)))


def _stands_apart(match: re.Match[str]) -> bool:
    """Whether the brackets are between sentences, and not within one."""
    before = match.string[max(match.start() - 20, 0) : match.start()]
    after = _SENTENCE_START.match(match.string, match.end())
    return bool(_SENTENCE_END.search(before) and after and not after[1].islower())


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.lower())


def _closed_up(before: str, after: str) -> str:
    """Join what stood on either side of a note."""
    is_spaced = before.endswith(" ") or after.startswith(" ")
    before = before.rstrip(" ")
    after = after.lstrip(" ")
    if not before or before[-1] in ",.!?":
        after = re.sub(r"^[,.](?!\S) *", "", after)
    if not before or re.match(r"[,.;:!?](?!\w)", after):
        return before + after
    is_between_words = re.fullmatch(r"[!-~][A-Za-z]", before[-1] + after[:1])
    return f"{before} {after}" if is_spaced or is_between_words else before + after
