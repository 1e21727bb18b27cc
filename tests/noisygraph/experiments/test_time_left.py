from types import SimpleNamespace

from noisygraph.experiments.time_left import TimeLeft


def cell(model, dataset):
    return SimpleNamespace(
        model=SimpleNamespace(label=model), dataset=SimpleNamespace(label=dataset)
    )


def test_each_model_is_timed_apart():
    quick, slow = cell("quick", "a"), cell("slow", "a")
    time_left = TimeLeft([quick] * 3 + [slow] * 2 + [cell("slow", "b"), cell("new", "a")])
    for each, seconds in ((quick, 2), (slow, 100)):
        time_left.spend(each, seconds)
        time_left.finish(each)
    assert time_left.seconds(slots=2) == (2 * 2 + 100 + 100 + 51) / 2
