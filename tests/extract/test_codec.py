import pytest
import torch
import transformers

import ttsdata
from tests.clips import voice
from tests.models.hub import WAV2VEC2, downloaded
from tests.tiny_models import tiny_model
from ttsdata import Codec, TTSDataModule, TTSDataset
from ttsdata.audio.decode import Recording
from ttsdata.extract.extractor import ExtractorInput
from ttsdata.models.comparison import ErrorCounts, count_errors
from ttsdata.models.load import full_precision
from ttsdata.models.recognizers import load_recognizer

SMALL = {"hidden_size": 16, "codebook_size": 64, "codebook_dim": 16}
CONFIGS = {
    "mimi": lambda **options: transformers.MimiConfig(
        **SMALL,
        num_filters=2,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_key_value_heads=2,
        head_dim=8,
        intermediate_size=16,
        num_quantizers=6,
        vector_quantization_hidden_dimension=16,
        upsample_groups=16,
        **options,
    ),
    "encodec": lambda **options: transformers.EncodecConfig(
        **SMALL, num_filters=2, num_lstm_layers=1, target_bandwidths=[1.5, 3.0], **options
    ),
    "dac": lambda: transformers.DacConfig(
        encoder_hidden_size=2, decoder_hidden_size=16, codebook_size=64, n_codebooks=5
    ),
}


def saved(kind, folder, seed=0, **options):
    """A small codec with random weights, whose codes vary as a trained one's do."""
    torch.manual_seed(seed)
    model = transformers.AutoModel.from_config(CONFIGS[kind](**options)).eval()
    for name, value in model.state_dict().items():
        if name.endswith(("codebook.embed", "codebook.embed_sum")):
            value.copy_(torch.nn.functional.normalize(torch.randn_like(value)))
        elif name.endswith("bias"):
            value.normal_(0, 1e-3)
    model.save_pretrained(folder)
    return transformers.AutoModel.from_pretrained(folder).eval()


def samples_of(path, model):
    return torch.from_numpy(ttsdata.load_audio(path, model.config.sampling_rate))[None, None]


@pytest.mark.slow
@pytest.mark.parametrize("kind", CONFIGS)
def test_codes_are_the_models_own_for_each_clip_alone(corpus_folder, tmp_path, kind):
    model = saved(kind, tmp_path / kind)
    codec = Codec(tmp_path / kind, 4, batch_size=5, pad_value=-1)
    data = TTSDataModule(corpus_folder, extract={"codes": codec}, features=False, val_size=0)
    (batch,) = data.train_dataloader()
    codes, masks = batch.extras["codes"], batch.extras["codes_mask"]
    assert (codes[~masks] == -1).all()
    assert len(codes.unique()) > 5
    for id, row, mask in zip(batch.utterance_ids, codes, masks, strict=True):
        options = {"bandwidth": 3.0} if kind == "encodec" else {}
        alone = model.encode(samples_of(corpus_folder / f"{id}.wav", model), **options)
        assert torch.equal(row[mask], alone.audio_codes.squeeze()[:4].T)
    assert "labels" not in batch
    assert not data.train_dataset.table.stores[0].holds("features")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["encodec", "dac"])
def test_latents_are_the_encoders_output(corpus_folder, tmp_path, kind):
    model = saved(kind, tmp_path / kind)
    dataset = TTSDataset(corpus_folder, extract={"z": Codec(tmp_path / kind, latents=True)})
    expected = model.encoder(samples_of(corpus_folder / "c000.wav", model))[0].T
    torch.testing.assert_close(dataset[0].extras["z"], expected)


@pytest.mark.slow
@pytest.mark.parametrize("cores", [2], indirect=True)
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("mimi", {}),
        ("mimi", {"pad_mode": "replicate", "num_residual_layers": 3}),
        ("dac", {}),
    ],
)
def test_latents_do_not_depend_on_batch_mates(tmp_path, kind, options, device, cores):
    model = saved(kind, tmp_path, **options).to(device)
    sound = torch.from_numpy(voice(3, rate=24_000)).float()
    # Around the ends of the seconds in which Mimi's first layers run.
    clips = [sound[:length] for length in (23_999, 700, 48_001, 24_000, 24_121, 60_007, 47_880)]
    codec = Codec(tmp_path, latents=True, batch_size=4, device=device)
    codec.load()
    known = {"sample_rate": codec.sample_rate, "mel": ttsdata.LogMel(), "frames": 0}
    together = codec.extract([ExtractorInput(samples=clip, **known) for clip in clips])
    alone = []
    last = model.encoder
    if kind == "mimi":
        [last] = (part for name, part in model.named_modules() if name.endswith("downsample"))
    last.register_forward_hook(lambda part, inputs, output: alone.append(output[0].T.cpu()))
    for clip, latents in zip(clips, together, strict=True):
        with full_precision():
            model.encode(clip[None, None].to(device))
        size = float(latents.abs().max())
        torch.testing.assert_close(latents, alone[-1], atol=1e-4 * size, rtol=0)


@pytest.mark.slow
def test_codes_are_filed_under_the_weights_and_not_the_folder(corpus_folder, tmp_path):
    def computed(folder, **options):
        extract = {"codes": Codec(folder, 2, **options)}
        return ttsdata.prepare(
            corpus_folder, tmp_path / "store", extract=extract, features=False
        ).computed

    saved("dac", tmp_path / "one")
    assert computed(tmp_path / "one") == 12
    assert computed((tmp_path / "one").rename(tmp_path / "two"), batch_size=4) == 0
    saved("dac", tmp_path / "two", seed=1)
    assert computed(tmp_path / "two") == 12


@pytest.mark.slow
def test_a_model_that_cannot_serve_is_named(corpus_folder, tmp_path):
    tiny_model().save_pretrained(tmp_path / "voice")
    CONFIGS["encodec"](audio_channels=2).save_pretrained(tmp_path / "stereo")
    for name, words in [
        ("voice", "voice' is a speecht5 model, and no audio codec"),
        ("stereo", "stereo' takes stereo"),
        ("corpus", "Cannot load the codec '.*corpus'"),
        ("absent", "Cannot load the codec '.*absent'"),
    ]:
        with pytest.raises(ValueError, match=words):
            Codec(tmp_path / name)
    saved("dac", tmp_path / "dac")
    with pytest.raises(ValueError, match=r"has 5 codebook\(s\), not 8"):
        TTSDataset(corpus_folder, extract={"codes": Codec(tmp_path / "dac")})
    (tmp_path / "voice/model.safetensors").replace(tmp_path / "dac/model.safetensors")
    with pytest.raises(ValueError, match="dac' lacks weights"):
        TTSDataset(corpus_folder, extract={"codes": Codec(tmp_path / "dac", 2)})
    with pytest.raises(ValueError, match="codebooks must be at least 1"):
        Codec(tmp_path / "dac", 0)
    with pytest.raises(ValueError, match="device is such as"):
        Codec(tmp_path / "dac", device="gpu")


@pytest.mark.slow
def test_a_batch_of_mimis_codes_is_exact_and_decodes_to_speech(reference, device):
    folder, corpus = downloaded("kyutai/mimi"), ttsdata.read_corpus(reference / "ljspeech")
    extract = {"codes": Codec("kyutai/mimi", batch_size=4, device=device)}
    data = TTSDataModule(
        corpus.select(max_duration=2.6), extract=extract, features=False, val_size=0
    )
    (batch,), errors = data.train_dataloader(), ErrorCounts()
    mimi = transformers.MimiModel.from_pretrained(folder).to(device).requires_grad_(False)
    recognizer = load_recognizer(downloaded(WAV2VEC2))
    rows = batch.utterance_ids, batch.texts, batch.extras["codes"], batch.extras["codes_mask"]
    for id, text, codes, mask in zip(*rows, strict=True):
        codes = codes[mask].T[None].to(device)
        samples = samples_of(reference / f"ljspeech/wavs/{id}.wav", mimi).to(device)
        same = codes == mimi.encode(samples, num_quantizers=8).audio_codes
        assert same.all() if device == "cpu" else same[:, 0].float().mean() > 0.9
        speech = Recording(mimi.decode(codes).audio_values[0, 0].cpu().numpy(), 24_000)
        errors += count_errors(text, recognizer.transcribe(speech), "en")
    assert len(batch.texts) > 1
    assert errors.wer < 0.1


def test_a_training_scripts_rounding_is_off_for_codes_and_then_back():
    backends = torch.backends
    kinds = (backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul, backends.mkldnn.matmul)
    torch.set_float32_matmul_precision("medium")
    try:
        with full_precision():
            assert {kind.fp32_precision for kind in kinds} == {"ieee"}
        assert torch.get_float32_matmul_precision() == "medium"
        assert backends.cudnn.allow_tf32
    finally:
        torch.set_float32_matmul_precision("highest")
