"""A text as it is written and as it is said, with the way from one to the other."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from ttsdata.models.comparison import plain_words, spelled_out, word_forms
from ttsdata.models.edit_distance import opcodes
from ttsdata.segment.sentences import Break, Token, by_sentence

# A text without stops is spelled out in parts of this many tokens.
_LONGEST_SENTENCE = 200
_QUOTED = 120


class Script:
    """`tokens` are written, and `words` are said: "£5" is one token and two words.

    `words` are in plain letters, and `spellings` are the same in the language's own. `edges` maps
    each position among the words at which the text can be cut to its position among the tokens.
    """

    def __init__(self, tokens: list[Token], language: str) -> None:
        self.tokens = tokens
        self.words: list[str] = []
        self.spellings: list[str] = []
        self.edges = {0: 0}
        done = 0
        for sentence in by_sentence(tokens):
            for start in range(0, len(sentence), _LONGEST_SENTENCE):
                part = [token.text for token in sentence[start : start + _LONGEST_SENTENCE]]
                forms = word_forms(spelled_out("".join(part), language))
                said = [plain for _, plain in forms]
                self.edges |= {len(self.words) + w: done + t for w, t in _edges(part, said) if w}
                self.words += said
                self.spellings += [spelling for spelling, _ in forms]
                done += len(part)

    def tokens_of(self, words: range) -> range:
        """The fewest tokens that hold these words."""
        first = next(n for n in range(words.start, -1, -1) if n in self.edges)
        after = next(n for n in itertools.count(words.stop) if n in self.edges)
        return range(self.edges[first], self.edges[after])

    def written(self, words: range) -> str:
        return "".join(self.tokens[n].text for n in self.tokens_of(words))

    def quoted(self, words: range) -> str:
        """The words for a message, without the middle of a long passage."""
        text = self.written(words).strip()
        if len(text) > _QUOTED:
            text = f"{text[: _QUOTED // 2]} … {text[-_QUOTED // 2 :]}"
        return f'"{text}"'

    def line_of(self, word: int) -> int:
        return self.tokens[self.tokens_of(range(word, word + 1)).start].line

    def break_before(self, word: int) -> Break:
        if word not in self.edges:
            return Break.NONE
        return self.tokens[self.edges[word] - 1].after if word else Break.SENTENCE

    @cached_property
    def trigrams(self) -> dict[tuple[str, ...], list[int]]:
        """Where each run of three words starts."""
        places = defaultdict(list)
        for start in range(len(self.words) - 2):
            places[tuple(self.words[start : start + 3])].append(start)
        return dict(places)


def _edges(tokens: list[str], said: list[str]) -> Iterator[tuple[int, int]]:
    """(word, token) wherever a token's edge has one sure place among the words that are said."""
    words = [plain_words(token) for token in tokens]
    written = list(itertools.chain.from_iterable(words))
    places = defaultdict(set)
    for block in opcodes(written, said):
        if block.tag == "equal":
            for step in range(block.src_end - block.src_start + 1):
                places[block.src_start + step].add(block.dest_start + step)
    for token, position in enumerate(itertools.accumulate(map(len, words[:-1])), 1):
        if len(places[position]) == 1:
            [word] = places[position]
            if 0 < word < len(said):
                yield word, token
    yield len(said), len(tokens)
