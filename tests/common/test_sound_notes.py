import json

import pytest

from ttsdata import SpeechT5Tokenizer, TextFrontend, TextNormalizer, read_corpus
from ttsdata.common.sound_notes import without_notes

NOTES = [
    ("(sighs) Fine.", "Fine."),
    ("Fine. (Laughter)", "Fine."),
    ("It was, (laughs nervously), fine.", "It was, fine."),
    ("It was [inaudible 00:01:02] fine [laughs].", "It was fine."),
    ("(clears throat) Fine. [door creaks] Go.", "Fine. Go."),
    ("(DOOR SLAMS) Fine.", "Fine."),
    ("(tires screeching) Fine.", "Fine."),
    ("It is <sigh> fine <NOISE>", "It is fine"),
    ("It is<laugh>fine", "It is fine"),
    ('<i>Fine</i>, <break time="1s"/> go.', "Fine, go."),
    ("A <b>very</b>-long one, said <i>Ann</i>'s son.", "A very-long one, said Ann's son."),
    ("*coughs* Fine. *clears throat*", "Fine."),
    ("♪ Fine ♪", "Fine"),
    ("[Music] Fine {laugh} then.", "Fine then."),
    ("And then [door opens] we left.", "And then we left."),
    ("And then [a car passes by] we [phone buzzing] left.", "And then we left."),
    ("And then <door closes> we {papers rustling} left.", "And then we left."),
    ("So [uh] we [UM], [hmm] left [mm-hmm].", "So we, left."),
    ("So [speaks in a foreign language] we [mouth_noise] left.", "So we left."),
    ("[Tires skidding] We left. [Door Opens]", "We left."),
    ("[door opens]", ""),
    ("Gut (lacht) so.", "Gut so."),
    ("そうです（笑）ね。", "そうですね。"),
]
PROSE = [
    "He [Oswald] left (as we knew) at noon.",
    "[He] left, and she [sic] too.",
    "Her first love (music) never left her.",
    "The arts (music and painting) were taught.",
    "They heard it (the laughter of children) all day.",
    "(1) those awaiting trial; (a) The rest.",
    "(He said nothing.) We left.",
    "It is *really* so, as 2 * 3 * 4 shows.",
    "If x <y and z> w, press <Enter>.",
    "They [police officers] say that it [opens] at nine.",
    "He saw them [the phone records] by that door [the kitchen door].",
    "It is in there [Big Bangs], a medi[um] one of 5 [mm].",
    "[Last year] I paid 1 (um) real.",
    "The shop (door opens at nine) is shut.",
    "(He laughs at me still.) It works.",
    "Press <enter> or <ESC> to go on.",
    "Bring a coat (it rains).",
]


@pytest.mark.parametrize(("written", "said"), NOTES)
def test_a_note_of_a_sound_is_taken_out(written, said):
    assert without_notes(written) == said


@pytest.mark.parametrize("text", PROSE)
def test_an_aside_stays(text):
    assert without_notes(text) == text


@pytest.mark.parametrize("tokenizer", [None, "byte"])
def test_a_note_reaches_no_ids(tokenizer):
    frontend = TextFrontend(tokenizer)
    texts = ["(sighs) Oh <sigh> well.", "Oh well [laughs]."]
    assert frontend.read(texts).texts.to_pylist() == ["Oh well."] * 2
    assert frontend.read_batch(texts) == ["Oh well."] * 2


def test_a_vocabulary_keeps_the_notes_that_it_has_a_token_for():
    tokenizer = SpeechT5Tokenizer()
    tokenizer.add_tokens(["<sigh>", "[laughs]"])
    spoken = TextFrontend(tokenizer).spoken("Oh <sigh> 2 <yawn> more [laughs]")
    assert spoken == "Oh <sigh> two more [laughs]"


def test_a_normaliser_may_give_a_note_a_reading_and_none_changes_nothing():
    for normalizer in (
        TextNormalizer(replacements={"[laughs]": "ha"}),
        lambda text: text.replace("[laughs]", "ha"),
    ):
        assert TextFrontend(normalizer=normalizer).spoken("So [laughs] (sighs)") == "So ha"
    assert TextFrontend("byte", normalizer=None).spoken("So <sigh>") == "So <sigh>"


def test_a_text_that_is_only_a_note_is_blank():
    assert TextFrontend().read(["(laughs)", "Ha."]).is_blank.tolist() == [True, False]


def test_the_notes_in_a_manifest_are_not_trained(tmp_path):
    notes = ["[door opens]", "[inaudible 00:12]", "<breath>", "[uh]"]
    rows = [
        {"audio_filepath": f"{n}.wav", "text": f"So {note} we go."} for n, note in enumerate(notes)
    ]
    (tmp_path / "manifest.jsonl").write_text("\n".join(map(json.dumps, rows)))
    corpus = read_corpus(tmp_path / "manifest.jsonl", require_audio=False)
    assert TextFrontend().read(corpus.table["text"]).texts.to_pylist() == ["So we go."] * 3
    # Something is said there that the text lacks.
    assert [problem.id for problem in corpus.problems] == ["1"]
