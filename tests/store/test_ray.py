"""Real Ray clusters on loopback, without dashboard or usage statistics."""

import os
import threading

import pytest

from tests.clips import write_corpus
from tests.processes import result_of
from ttsdata import Extractor, Store, TTSDataset, prepare
from ttsdata.common.executors import _private_ray

HOME = os.path.expanduser("~")


def with_a_model(place):
    """An extractor that tells how its model was run, beside an encoder that cannot be pickled."""

    class Witness(Extractor):
        axis, batch_size, version, device = "clip", 4, 1, place

        def load(self):
            assert os.path.expanduser("~") == HOME  # where downloaded models are
            self._model, self._token = threading.Lock(), int.from_bytes(os.urandom(4))

        def extract(self, clips):
            gpus = len(os.environ.get("CUDA_VISIBLE_DEVICES", ""))
            return [[self._token, os.getpid(), len(clips), gpus]] * len(clips)

    lock = threading.Lock()
    return {
        "extract": {"witness": Witness()},
        "speaker_embeddings": lambda samples: samples[:2] + lock.locked(),
        "max_skipped": 0.1,
    }


def on_a_new_cluster(corpus, output):
    os.environ.pop("RAY_ADDRESS", None)
    return prepare(corpus, output, executor="ray", num_workers=1, **with_a_model("cpu")).computed


def on_a_running_cluster(corpus, output):
    with _private_ray():
        import ray
        from ray.cluster_utils import Cluster

        cluster = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False})
        try:
            cluster.add_node(num_cpus=1, num_gpus=1)  # Ray takes our word for the GPU
            os.environ["RAY_ADDRESS"] = cluster.address
            computed = prepare(corpus, output, executor="ray", **with_a_model("cuda")).computed
            assert not ray.is_initialized()
            ray.init()
            assert ray.get_runtime_context().get_job_id().startswith("02")  # ours was the first
            return computed
        finally:
            ray.shutdown()
            cluster.shutdown()


@pytest.mark.slow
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
    seen = [example.extras["witness"].tolist() for example in TTSDataset(tmp_path / "ray")[:]]
    tokens, workers, sizes, gpus = map(set, zip(*seen, strict=True))
    assert len(tokens) == len(workers) < 3  # one loading each, for three tasks
    assert max(sizes) == 4
    assert run is on_a_new_cluster or gpus == {1}


@pytest.mark.slow
def test_a_new_cluster_keeps_to_loopback_although_ray_was_imported_before():
    def run():
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "1"  # Linux's default
        from ray._private import services

        services.node_ip_address_from_perspective = lambda *_: "the network"
        with _private_ray():
            inside = services.get_node_ip_address()
        return inside, services.get_node_ip_address()

    assert result_of(run) == ("127.0.0.1", "the network")
