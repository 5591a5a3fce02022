"""Language tags as people write them: "en-US", "pt_BR", "DE", "eng", "English"."""

import re
from typing import NamedTuple

from ttsdata.errors import UsageError, UsageTypeError

# A code, then its three-letter codes and English names.
_NAMES = """
af afr afrikaans; ak aka akan; am amh amharic; ar ara arb arabic; az aze azerbaijani;
be bel belarusian; bg bul bulgarian; bn ben bengali; bs bos bosnian; ca cat catalan; ccp chakma;
chr cherokee; cs cz ces cze czech; cy cym wel welsh; da dk dan danish; de deu ger german; ee ewe;
el gr ell gre greek; en eng english; eo epo esperanto; es sp spa spanish; et est estonian;
eu eus baq basque; fa fas per pes persian farsi; ff ful fulah; fi fin finnish;
fil tl tgl filipino tagalog; fo fao faroese; fr fra fre french; ga gle irish; gl glg galician;
gu guj gujarati; he iw heb hebrew; hi hin hindi; hr hrv croatian; hu hun hungarian;
hy hye arm armenian; id ind indonesian; is isl ice icelandic; it ita italian; ja jp jpn japanese;
ka kat geo georgian; kk kaz kazakh; kl kal greenlandic; km khm khmer; kn kan kannada;
ko kr kor korean; ky kir kyrgyz; lb ltz luxembourgish; lo lao; lt lit lithuanian; lv lav latvian;
mk mkd mac macedonian; ml mal malayalam; mr mar marathi; ms msa may zsm malay; mt mlt maltese;
my mya bur burmese; nb nob; ne nep nepali; nl nld dut dutch flemish; nn nno nynorsk;
no nor norwegian; pl pol polish; pt por portuguese; qu que quechua; ro ron rum romanian;
ru rus russian; se sme; sk slk slo slovak; sl slv slovenian slovene; sq sqi alb albanian;
sr srp serbian; su sun sundanese; sv swe swedish; sw swa swh swahili; ta tam tamil; te tel telugu;
th tha thai; tr tur turkish; uk ua ukr ukrainian; ur urd urdu; vec venetian; vi vn vie vietnamese;
yue cantonese; zh cn zho chi cmn chinese mandarin; zu zul zulu
"""
_CODES = {name: row[0] for row in map(str.split, _NAMES.split(";")) for name in row[1:]}
_TAGS = {"zh-yue": "yue", "mandarin chinese": "zh", "brazilian portuguese": "pt-br"}


class Tag(NamedTuple):
    """The parts of a tag, as in ("zh", "Hant", "TW"). A part that is absent is ""."""

    language: str
    script: str
    region: str

    @property
    def written_script(self) -> str:
        """The script that is named, or that the region implies, as "Hant" for zh-TW."""
        is_traditional = self.language == "zh" and self.region in ("TW", "HK", "MO")
        return self.script or ("Hant" if is_traditional else "")


def parse_tag(tag: str) -> Tag:
    if not isinstance(tag, str):
        raise UsageTypeError(
            f"The language must be a string such as 'en' or 'pt-BR', not {tag!r}."
            + (' In YAML, write Norwegian as "no", in quotes.' if tag is False else "")
        )
    # Tools wrap a code as "[ZH]" or "<|de|>".
    name = tag.strip().lower().strip("[]<|>")
    first, *rest = re.split(r"[-_.@]", _TAGS.get(name, name))
    script = next((part.title() for part in rest if len(part) == 4 and part.isalpha()), "")
    region = next((part.upper() for part in rest if len(part) == 2 or part == "419"), "")
    return Tag(_CODES.get(first, first), script, region)


def base_language(tag: str) -> str:
    """The language alone: "en" for "en-US", "eng" and "English". Unknown ones are lower-cased."""
    return parse_tag(tag).language


def check_language(tag: str) -> None:
    """Refuse what cannot name a language, such as a sentence. An unknown name passes."""
    if not base_language(tag) or is_sentence(tag):
        raise UsageError(f'The language must be a tag such as "en" or "pt-BR", not {tag!r:.60}.')


def is_sentence(value: str) -> bool:
    """Whether a language's cell holds a transcript, and not a name such as "Swiss German"."""
    words = len(value.split())
    return (
        len(value) > 50
        or (words > 3 and "(" not in value)
        or value.endswith(tuple("。！？।؟"))
        or (words > 1 and value.endswith(tuple(".!?")))
    )
