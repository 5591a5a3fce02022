"""A saved position counts batches, so it means the same only while the order does."""

import json
from pathlib import Path

import pytest

from tests.formats.orders import record


@pytest.mark.slow
def test_every_kind_of_source_gives_its_recorded_order(tmp_path):
    recorded = json.loads(Path(__file__).with_name("orders.json").read_text())
    assert record(tmp_path) == recorded
