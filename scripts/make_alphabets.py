"""Write each language's letters and sentence marks, from the npm package cldr-misc-full.

python scripts/make_alphabets.py PACKAGE_FOLDER > ttsdata/frontend/alphabets.json
"""

import itertools
import json
import re
import sys
import unicodedata
from pathlib import Path

import regex


def members(unicode_set: str) -> str:
    """The characters of a set such as "[a b {ch} \\u200C]"."""
    text = re.sub(r"\\u([0-9A-F]{4})", lambda found: chr(int(found[1], 16)), unicode_set[1:-1])
    return "".join(sorted(set(text) - set("\\{} ")))


def with_ranges(characters: str) -> str:
    """As in "a-z", which keeps Korean's 11,172 syllables short."""
    runs = itertools.groupby(enumerate(characters), lambda pair: ord(pair[1]) - pair[0])
    texts = ("".join(character for _, character in run) for _, run in runs)
    return "".join(f"{text[0]}-{text[-1]}" if len(text) > 3 else text for text in texts)


def main(package: Path) -> None:
    version = json.loads((package / "package.json").read_bytes())["version"]
    every = "".join(map(chr, range(0x80, 0x20000)))
    found = {
        "source": f"Unicode CLDR {version}, © Unicode, Inc.: see alphabets.LICENSE",
        "sentence ends": "".join(regex.findall(r"\p{Sentence_Terminal}", every)),
    }
    for file in sorted(package.glob("main/*/characters.json")):
        tag = file.parent.name
        if not re.fullmatch("[a-z]+(-[A-Z][a-z]{3})?", tag):
            continue
        sets = json.loads(file.read_bytes())["main"][tag]["characters"]
        letters = [c for c in members(sets["exemplarCharacters"]) if regex.match(r"[\pL\pM]", c)]
        marks = regex.findall(r"[\p{Terminal_Punctuation}¿¡]", members(sets["punctuation"]))
        marks = [c for c in marks if not c.isascii() and unicodedata.is_normalized("NFKC", c)]
        if letters:
            found[tag] = with_ranges("".join(letters)) + "".join(marks)
    print(json.dumps(found, ensure_ascii=False, indent=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
