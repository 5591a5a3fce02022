"""What to make of every clip: the extractors, each under its name and its key."""

import graphlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.common.code_keys import keeping_key
from ttsdata.common.hashing import digest
from ttsdata.common.type_checks import OptionGroup, check_type, positive
from ttsdata.errors import UsageError
from ttsdata.extract import Extractor, ExtraLayout
from ttsdata.extract.attributes import keeping_attributes
from ttsdata.extract.basic import Length, Spectrogram, Waveform
from ttsdata.extract.extractor import Axis
from ttsdata.extract.speakers import SpeakerVector
from ttsdata.frontend import TextFrontend

# No extra's name begins with a colon.
LENGTH, SPEAKER = ":length", ":speaker"
_TAKEN = ("features", "waveform", "waveform_mask")


@dataclass(frozen=True, kw_only=True)
class ContentOptions(OptionGroup):
    """What a store is to hold. `language` overrides each clip's, for extractors that use text."""

    mel: LogMel | None = None
    cleaning: Cleaning | None = None
    dtype: Literal["float32", "float16"] = "float32"
    features: bool = True
    waveforms: bool | None = False
    extract: Mapping[str, Extractor | Callable[..., Any]] | None = None
    speaker_embeddings: Any = None
    frontend: TextFrontend | None = field(default=None, repr=False)
    language: str | None = None


@dataclass(frozen=True)
class StoredProduct:
    """One array for each clip, in the shards whose names begin with `prefix`."""

    prefix: str
    axis: str = "own"
    pad_value: float = 0
    counts_frames: bool = False

    @property
    def layout(self) -> ExtraLayout:
        return ExtraLayout(self.axis, self.pad_value, self.counts_frames)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Product:
    """An extractor as a store knows it. `prefix` begins the names of its shards."""

    name: str
    extractor: Extractor
    prefix: str
    needs: tuple[str, ...] = ()

    @property
    def uses_text(self) -> bool:
        return reads_text(self.extractor)

    @property
    def is_trusted(self) -> bool:
        """Whether its key is sure to change when its results do."""
        return self.extractor._unversioned_code is None

    @property
    def layout(self) -> ExtraLayout:
        return self.extractor._layout

    @property
    def stored(self) -> StoredProduct:
        return StoredProduct(self.prefix, **vars(self.layout))


@dataclass(frozen=True)
class Job:
    """The length comes first among the products, and each comes after those that it needs."""

    mel: LogMel
    cleaning: Cleaning
    dtype: str
    products: dict[str, Product]
    frontend: TextFrontend | None  # None if no product uses the text
    language: str | None

    def only(self, names: Collection[str]) -> "Job":
        """For another process, which should get no model or frontend that it does not run."""
        products = {name: one for name, one in self.products.items() if name in names}
        uses_text = any(product.uses_text for product in products.values())
        return replace(self, products=products, frontend=self.frontend if uses_text else None)

    @contextmanager
    def running(self) -> Iterator[None]:
        """What running users' code changes in it, such as a count of calls, keeps its key."""
        with ExitStack() as stack:
            stack.enter_context(keeping_attributes(self.mel, base=LogMel))
            for product in self.products.values():
                stack.enter_context(keeping_attributes(product.extractor, base=Extractor))
                if not product.is_trusted:
                    stack.enter_context(keeping_key(product.extractor._unversioned_code))
            yield


def make_job(options: ContentOptions) -> Job:
    mel, cleaning = options.mel or LogMel(), options.cleaning or Cleaning()
    extractors: dict[str, Extractor] = {LENGTH: Length()}
    if options.features:
        extractors["features"] = Spectrogram(mel, options.dtype)
    if options.waveforms:
        extractors["waveform"] = Waveform()
    if callable(options.speaker_embeddings):
        extractors[SPEAKER] = SpeakerVector(options.speaker_embeddings)
    extras = as_extractors(options.extract)
    needs = {name: tuple(one.needs(extras)) for name, one in extras.items()}
    extractors |= {name: extras[name] for name in _in_order(needs)}
    frontend = None
    if any(map(reads_text, extras.values())):
        frontend = options.frontend or TextFrontend()
    products: dict[str, Product] = {}
    for name, extractor in extractors.items():
        key = extractor._key(name, mel, cleaning)
        inputs = [products[needed].prefix for needed in needs.get(name, ())]
        if frontend is not None and reads_text(extractor):
            inputs.append(frontend.settings_key)
        prefix = f"{extractor._stem}-{digest(key, inputs) if inputs else key}"
        products[name] = Product(name, extractor, prefix, needs.get(name, ()))
    return Job(mel, cleaning, options.dtype, products, frontend, options.language)


def as_extractors(given: Mapping[str, Any] | None) -> dict[str, Extractor]:
    """A bare function stands for `Extractor(function)`."""
    extractors = {}
    for name, one in (given or {}).items():
        if name in _TAKEN or not name or name.startswith(":"):
            raise UsageError(f"extract= cannot use the name {name!r}. Choose another.")
        if isinstance(one, type):
            raise UsageError(f"extract= takes an object for {name!r}, such as {one.__name__}().")
        if type(one).__module__.startswith("ttsdata.transforms"):
            raise UsageError(f"{one!r} goes in transforms= or augment=, not in extract=.")
        extractors[name] = one = one if isinstance(one, Extractor) else Extractor(one)
        check_type(f"The axis of {name!r}", one.axis, Axis)
        if type(one.batch_size) is not int or one.batch_size < 1:
            one.batch_size = positive(f"The batch_size of {name!r}", one.batch_size, int)
    return extractors


def reads_text(extractor: Extractor) -> bool:
    return extractor.uses_text or extractor.axis == "tokens"


def _in_order(needs: dict[str, tuple[str, ...]]) -> list[str]:
    for name, needed in needs.items():
        if absent := [other for other in needed if other not in needs]:
            raise UsageError(f"The extractor {name!r} needs {absent[0]!r}. Add it to extract=.")
    try:
        return list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        raise UsageError(f"The extractors {error.args[1][1:]} need each other.") from None
