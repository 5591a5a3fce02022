"""Real Ray clusters on loopback, without dashboard or usage statistics."""

import os

import pytest

from tests.clips import write_corpus
from tests.processes import result_of
from ttsdata import Store, TTSDataset, prepare
from ttsdata.executors import _private_ray


def on_a_new_cluster(corpus, output):
    os.environ.pop("RAY_ADDRESS", None)
    return prepare(corpus, output, executor="ray", num_workers=1, max_skipped=0.1).computed


def on_a_running_cluster(corpus, output):
    with _private_ray():
        import ray
        from ray.cluster_utils import Cluster

        cluster = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False})
        try:
            cluster.add_node(num_cpus=1)
            os.environ["RAY_ADDRESS"] = cluster.address
            computed = prepare(corpus, output, executor="ray", max_skipped=0.1).computed
            assert not ray.is_initialized()
            ray.init()
            assert ray.get_runtime_context().get_job_id().startswith("02")  # ours was the first
            return computed
        finally:
            ray.shutdown()
            cluster.shutdown()


@pytest.mark.filterwarnings("ignore::ttsdata.TTSDataWarning")
@pytest.mark.parametrize("run", [on_a_new_cluster, on_a_running_cluster])
def test_ray_gives_the_features_of_the_local_pool(tmp_path, run):
    corpus = write_corpus(tmp_path / "corpus", 24, rate=22_050, seconds=(0.1, 0.3))
    (corpus / "c005.wav").write_bytes(b"broken")
    assert result_of(lambda: run(corpus, tmp_path / "ray")) == 23
    local = prepare(corpus, tmp_path / "local", num_workers=2, max_skipped=0.1)
    assert Store(tmp_path / "ray").problems == local.problems
    for ours, theirs in zip(TTSDataset(tmp_path / "ray")[:], TTSDataset(local)[:], strict=True):
        assert (ours.id, ours.features.tolist()) == (theirs.id, theirs.features.tolist())
