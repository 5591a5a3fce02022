"""Turn a sentence into a WAV file with the model that `ttsdata fit` wrote."""

import argparse
import sys

import soundfile

from ttsdata import TTSDataError, Voice


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="the model's folder")
    parser.add_argument("text")
    parser.add_argument("output", help="the WAV file to write")
    parser.add_argument("--speaker", help="a name from the corpus; the default is the first")
    parser.add_argument("--vocoder", default="microsoft/speecht5_hifigan", help="hub id or folder")
    args = parser.parse_args()
    try:
        voice = Voice(args.model, vocoder=args.vocoder)
        samples = voice.speak(args.text, speaker=args.speaker)
        soundfile.write(args.output, samples, voice.sample_rate, format="WAV")
    except (TTSDataError, soundfile.LibsndfileError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
