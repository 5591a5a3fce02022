"""What `Corpus.origin` says of where a corpus came from."""

import ast


def places_of(origin: str | None) -> list[str]:
    """The paths, URLs and datasets' fingerprints that a corpus of this origin was read from."""
    try:
        return list(ast.literal_eval((origin or "").partition("] read with ")[0] + "]"))
    except SyntaxError:  # it was not read from files
        return []
