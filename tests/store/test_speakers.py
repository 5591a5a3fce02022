import numpy as np
import pytest
import torch

from tests.clips import edit_row, voice
from tests.processes import result_of
from tests.tiny_models import tiny_model
from ttsdata import (
    Corpus,
    LogMel,
    SpeakerEncoder,
    Store,
    TTSDataError,
    TTSDataModule,
    TTSDataset,
    XVectorEncoder,
    load_audio,
    prepare,
    read_corpus,
)

EYE = np.eye(512, dtype=np.float32)
BY_SPEAKER = {f"s{number}": EYE[number] for number in range(3)}


def vectors_of(source, **options):
    data = TTSDataModule(source, val_size=0, batch_size=5, **options)
    return {
        name: vector.numpy()
        for batch in data.train_dataloader()
        for name, vector in zip(batch.utterance_ids, batch["speaker_embeddings"], strict=True)
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", ["arctic", "digits"])
def test_each_real_row_carries_its_speakers_vector(reference, tmp_path, name):
    corpus = read_corpus(reference / name / "manifest.jsonl")
    speakers = sorted({clip.speaker for clip in corpus})
    for speaker, path in zip(speakers, sorted(reference.glob("xvectors/*.npy")), strict=False):
        (tmp_path / f"{speaker}.npy").write_bytes(path.read_bytes())
    found = vectors_of(corpus, speaker_embeddings=tmp_path)
    for clip in corpus:
        np.testing.assert_array_equal(
            found[clip.id], np.load(tmp_path / f"{clip.speaker}.npy").ravel()
        )
    batch = next(iter(TTSDataModule(corpus, speaker_embeddings=tmp_path).train_dataloader()))
    model, losses = tiny_model(initializer_range=0.3), []
    for vectors in (
        batch["speaker_embeddings"],
        batch["speaker_embeddings"],
        -batch["speaker_embeddings"],
    ):
        torch.manual_seed(0)
        losses.append(model(**{**batch, "speaker_embeddings": vectors}).loss.item())
    assert losses[0] == losses[1] != losses[2]


def test_one_vector_a_mapping_and_files_by_id(corpus_folder, tmp_path):
    def numbers(given):
        found = vectors_of(corpus_folder, speaker_embeddings=given)
        return [int(found[name].argmax()) for name in sorted(found)]

    assert numbers(torch.from_numpy(EYE[7:8])) == [7] * 12
    assert numbers(BY_SPEAKER) == [0, 1, 2] * 4
    (tmp_path / "v").mkdir()
    for name, vector in {**BY_SPEAKER, "c001": EYE[9]}.items():
        np.save(tmp_path / "v" / f"{name}.npy", vector)
    assert numbers(tmp_path / "v") == [0, 9, 2] + [0, 1, 2] * 3


def test_an_encoder_runs_once_a_clip_and_no_spectrogram_again(corpus_folder, tmp_path):
    calls = []

    def encode(waveform):
        calls.append(len(waveform))
        return waveform[:512]

    prepare(corpus_folder, tmp_path / "store")
    for given in (encode, encode, SpeakerEncoder(encode, per_speaker=True)):
        assert prepare(corpus_folder, tmp_path / "store", speaker_embeddings=given).computed == 0
    assert len(calls) == 12 + 3 * 2  # the shortest and the longest clip again, at each start
    own = [load_audio(corpus_folder / f"c{number:03}.wav")[:512] for number in (1, 4, 7, 10)]
    np.testing.assert_allclose(
        vectors_of(Store(tmp_path / "store"))["c004"], np.mean(own, 0), atol=1e-6
    )
    for _ in range(2):
        np.testing.assert_array_equal(
            vectors_of(corpus_folder, speaker_embeddings=encode)["c004"], own[1]
        )
    assert len(calls) == 18 + 12 + 2 * 2


def test_other_weights_give_other_vectors(corpus_folder):
    def encoder(seed):
        torch.manual_seed(seed)
        models = {"layer": torch.nn.Linear(600, 512)}
        return lambda waveform: models["layer"](waveform[:600])

    first, second = (vectors_of(corpus_folder, speaker_embeddings=encoder(n)) for n in (0, 1))
    assert not np.allclose(first["c000"], second["c000"])


def test_the_encoder_gets_16_khz_whatever_the_mel(corpus_folder):
    dataset = TTSDataset(corpus_folder, mel=LogMel.hifigan(), speaker_embeddings=lambda w: [len(w)])
    assert dataset[0].speaker_embedding.item() == len(load_audio(corpus_folder / "c000.wav"))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"s0": EYE[0], "s1": EYE[1]}, "speaker 's2'"),
        (BY_SPEAKER | {"s1": EYE[1, :192]}, "'s1' is 192 wide"),
        ({name: v[:192] for name, v in BY_SPEAKER.items()}, "'s0' is 192 wide.*takes 512"),
        (BY_SPEAKER | {"s2": EYE[2] * np.nan}, "'s2' holds NaN"),
        (lambda waveform: EYE[0] * np.nan, "(?s)'c000'.*NaN"),
        ("nowhere", "no folder or .npy"),
    ],
)
def test_a_bad_vector_is_named_before_the_first_batch(corpus_folder, given, message):
    with pytest.raises(TTSDataError, match=message):
        TTSDataModule(corpus_folder, speaker_embeddings=given).setup()


def test_a_clip_without_a_speaker_is_named(corpus_folder):
    edit_row(corpus_folder, 3, speaker=None)
    with pytest.raises(TTSDataError, match="'c003', which names no speaker"):
        TTSDataModule(corpus_folder, speaker_embeddings=BY_SPEAKER).setup()


# The shape of SpeechBrain's released model, with a narrower network and random weights.
HYPERPARAMS = """
compute_features: !new:speechbrain.lobes.features.Fbank {n_mels: 24}
mean_var_norm: !new:speechbrain.processing.features.InputNormalization
    {norm_type: sentence, std_norm: False}
embedding_model: !new:speechbrain.lobes.models.Xvector.Xvector
    {in_channels: 24, tdnn_channels: [16, 16, 16, 16, 32], lin_neurons: 512}
modules:
    compute_features: !ref <compute_features>
    mean_var_norm: !ref <mean_var_norm>
    embedding_model: !ref <embedding_model>
    mean_var_norm_emb: !ref <mean_var_norm>
    classifier: !new:torch.nn.Identity
pretrainer: !new:speechbrain.utils.parameter_transfer.Pretrainer
    loadables: {embedding_model: !ref <embedding_model>}
"""


def save_x_vector_model(folder):
    from speechbrain.lobes.models.Xvector import Xvector

    network = Xvector(in_channels=24, tdnn_channels=[16, 16, 16, 16, 32], lin_neurons=512).eval()
    folder.mkdir()
    (folder / "hyperparams.yaml").write_text(HYPERPARAMS)
    torch.save(network.state_dict(), folder / "embedding_model.ckpt")
    return network


@pytest.mark.slow
def test_the_adapter_gives_speechbrains_x_vector_at_unit_length(corpus_folder, tmp_path):
    # In a process of its own: SpeechBrain's lazy modules trip up Hypothesis in later tests.
    error = result_of(lambda: compare_with_speechbrain(corpus_folder, tmp_path))
    assert error is None, error


def compare_with_speechbrain(corpus_folder, tmp_path):
    from speechbrain.lobes.features import Fbank

    network = save_x_vector_model(folder := tmp_path / "xvector")
    encoder = XVectorEncoder(str(folder), device="cpu")
    found = vectors_of(corpus_folder, speaker_embeddings=encoder)["c005"]
    features = Fbank(n_mels=24)(torch.from_numpy(load_audio(corpus_folder / "c005.wav"))[None])
    expected = network(features - features.mean(1)).detach().ravel()
    np.testing.assert_allclose(found, expected / expected.norm(), atol=2e-4)
    assert encoder(voice(0.04)).norm() == pytest.approx(1)
    with pytest.raises(TTSDataError, match="Cannot load the x-vector model"):
        XVectorEncoder(str(corpus_folder))(voice(1))


def test_a_name_that_is_a_speaker_and_an_id_means_the_speaker():
    rows = [
        {"id": n, "speaker": 1 + n % 2, "text": "a", "audio": (voice(0.1, seed=n), 16_000)}
        for n in (1, 2, 3)
    ]
    found = vectors_of(Corpus.from_records(rows), speaker_embeddings={1: EYE[1], 2: EYE[2]})
    assert {name: vector.argmax() for name, vector in found.items()} == {"1": 2, "2": 1, "3": 2}


def test_a_count_of_calls_is_no_new_encoder_but_a_new_setting_is(corpus_folder):
    class Encoder:
        def __init__(self):
            self.calls, self.scale = 0, 1

        def __call__(self, waveform):
            self.calls += 1
            return waveform[:512] * self.scale

    encoder = Encoder()
    for scale, calls in ((1, 14), (1, 16), (2, 30)):
        encoder.scale = scale
        TTSDataset(corpus_folder, speaker_embeddings=encoder)
        assert encoder.calls == calls


def test_clips_without_a_speaker_among_named_ones_keep_their_own_vectors(corpus_folder):
    for row in (0, 1):
        edit_row(corpus_folder, row, speaker=None)
    encoder = SpeakerEncoder(lambda waveform: waveform[:512], per_speaker=True)
    vectors = vectors_of(corpus_folder, speaker_embeddings=encoder)
    for id in ("c000", "c001"):
        np.testing.assert_array_equal(vectors[id], load_audio(corpus_folder / f"{id}.wav")[:512])
    np.testing.assert_array_equal(vectors["c004"], vectors["c007"])
