"""What `Corpus.origin` says of where a corpus came from."""

import ast

# After the list of places, and before the options that they were read with.
RECORD_MARK = " read with "


def places_of(origin: str | None) -> list[str]:
    """The paths, URLs and datasets' fingerprints that a corpus of this origin was read from."""
    places = (origin or "").partition("]" + RECORD_MARK)[0].removesuffix("]")
    try:
        return list(ast.literal_eval(places + "]"))
    except (SyntaxError, ValueError):  # it was not read from files
        return []
