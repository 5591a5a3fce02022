import threading

import pytest
import torch

from ttsdata.models.run import Runner, ahead, lanes_of

LENGTHS = [3, 9, 1, 7, 5, 2, 8, 4, 6]


def recording(batches):
    def network(batch):
        batches.append(batch)
        return [-length for length in batch]

    return lambda device: network


@pytest.mark.parametrize("cores", [1, 3], indirect=True)
@pytest.mark.parametrize("count", [0, 1, 2, 100])
def test_results_come_in_the_order_of_their_items(cores, count):
    lengths = [n * 7 % 11 for n in range(count)]
    results = Runner(recording([]), batch_size=2).map(lengths, float)
    assert list(results) == [-length for length in lengths]


@pytest.mark.parametrize("cores", [1], indirect=True)
def test_a_batch_holds_clips_of_like_length_within_its_seconds(cores):
    batches = []
    list(Runner(recording(batches), batch_size=3, batch_seconds=15).map([*LENGTHS, 20], float))
    assert batches == [[20], [9], [8], [7, 6], [5, 4, 3], [2, 1]]


@pytest.mark.parametrize("cores", [1], indirect=True)
def test_a_batch_that_runs_out_of_memory_is_halved_and_stays_so(cores, device):
    sizes = []

    def network(batch):
        sizes.append(len(batch))
        torch.empty(1 if len(batch) <= 2 else 1 << 50, device=device)
        return batch

    runner = Runner(
        lambda device: network, device="cuda:0" if device == "cuda" else device, batch_size=8
    )
    assert list(runner.map(range(16), float)) == list(range(16))
    assert sizes == [8, 4] + [2] * 8


def test_a_clip_that_does_not_fit_alone_is_an_error():
    runner = Runner(lambda device: lambda batch: torch.empty(1 << 50), batch_size=4)
    with pytest.raises(RuntimeError, match="allocate"):
        list(runner.map(LENGTHS, float))


@pytest.mark.parametrize("cores", [2], indirect=True)
def test_each_core_runs_a_batch_of_one_shared_network(cores):
    both = threading.Barrier(2, timeout=60)
    loaded = []

    def network(batch):
        both.wait()
        return [(torch.get_num_threads(), torch.is_grad_enabled())]

    runner = Runner(lambda device: loaded.append(device) or network)
    assert list(runner.map(range(4), float)) == [(1, False)] * 4
    assert loaded == ["cpu"]
    assert torch.get_num_threads() == 2


@pytest.mark.parametrize("cores", [2], indirect=True)
def test_a_network_that_is_not_thread_safe_stays_in_the_calling_thread(cores):
    runner = Runner(lambda device: lambda batch: [threading.get_ident()], is_thread_safe=False)
    assert set(runner.map(LENGTHS, float)) == {threading.get_ident()}


@pytest.mark.parametrize("cores", [1, 2], indirect=True)
def test_endless_items_are_read_only_a_little_ahead(cores):
    items = iter(range(10**9))
    results = Runner(recording([]), batch_size=2).map(ahead(abs, items, count=8), float)
    assert [next(results) for _ in range(3)] == [0, -1, -2]
    results.close()
    assert next(items) < 50


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_means_every_gpu():
    count = torch.cuda.device_count()
    every = threading.Barrier(count, timeout=60)

    def load(device):
        def network(batch):
            every.wait()
            return [torch.zeros(1, device=device).device.index]

        return network

    assert set(Runner(load, device="cuda").map(range(count), float)) == set(range(count))


def test_a_rank_that_no_launcher_named_keeps_to_its_gpu(tmp_path, monkeypatch):
    monkeypatch.delenv("LOCAL_RANK", raising=False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert lanes_of("cuda") == ["cuda:0", "cuda:1"]
    meeting = (tmp_path / "meeting").as_uri()
    torch.distributed.init_process_group("gloo", meeting, rank=0, world_size=1)
    try:
        assert lanes_of("cuda") == ["cuda"]
    finally:
        torch.distributed.destroy_process_group()


@pytest.mark.parametrize("cores", [1, 2], indirect=True)
def test_the_callers_autocast_does_not_reach_the_network(cores, device):
    ones = torch.ones(2, 2, device=device)
    runner = Runner(lambda own: lambda batch: [(ones @ ones).dtype], device=device)
    with torch.autocast(device):
        assert set(runner.map(range(3), float)) == {torch.float32}
