"""What becomes of rows that share an id."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.corpus.arrays import STRING, as_list, joined


def settle_ids(rows: pa.Table, subsets: Sequence[str]) -> pa.Table:
    """The `row` and `id` of those that change, with a `message` for each that is left out.

    `rows` has `row`, `subset`, `id`, `where` and `audio`, in the order of reading. The first row
    of an id is the clip. A later subset that gives the id to other audio gets its name in front.
    """
    firsts: list[pa.Table] = []
    changed = []
    for number, name in enumerate(subsets):
        own, repeats = _split_repeats(rows.filter(pc.field("subset") == number))
        firsts.append(_set_apart(own, name, firsts))
        changed.append(repeats)
    clips, repeats = _split_repeats(pa.concat_tables(firsts))
    before = rows["id"].take(pc.index_in(clips["row"], rows["row"]))
    renamed = clips.filter(pc.not_equal(clips["id"], before)).select(["row", "id"])
    renamed = renamed.append_column("message", pa.nulls(len(renamed), STRING))
    return pa.concat_tables([*changed, repeats, renamed]).sort_by("row").combine_chunks()


def _split_repeats(rows: pa.Table) -> tuple[pa.Table, pa.Table]:
    codes = rows["id"].combine_chunks().dictionary_encode().indices.to_numpy()
    first_rows = np.unique(codes, return_index=True)[1][codes]
    repeated = first_rows != np.arange(len(rows))
    later, first = rows.filter(repeated), rows["where"].take(first_rows[repeated])
    message = joined("the id '", later["id"], "' is already used at ", first, ".")
    return rows.filter(~repeated), later.select(["row", "id"]).append_column("message", message)


def _set_apart(rows: pa.Table, name: str, earlier: list[pa.Table]) -> pa.Table:
    if not earlier:
        return rows
    before = pa.concat_tables(earlier)
    twins = pc.index_in(rows["id"], before["id"]).combine_chunks()
    ids, taken, shared = as_list(rows["id"]), set(as_list(before["id"])), twins.is_valid()
    ours, theirs = rows["audio"].filter(shared), before["audio"].take(twins.drop_null())
    for at, own, other in zip(as_list(pc.indices_nonzero(shared)), ours, theirs, strict=True):
        if not own.equals(other):
            renamed = f"{name}/{ids[at]}"
            ids[at] = renamed if name and renamed not in taken else f"{len(earlier) + 1}/{ids[at]}"
    return rows.set_column(rows.column_names.index("id"), "id", pa.array(ids, STRING))
