import copy

import numpy as np
import pytest
import torch
from torch import nn

import climatorch as ct
from climatorch.core.devices import available_devices
from climatorch.training.batches import ArrayBatches
from climatorch.training.loop import mean_loss, train

LOSS = nn.functional.cross_entropy
CPU = torch.device("cpu")


def noise(n, seed=0, device=CPU):
    rng = np.random.default_rng(seed)
    return ArrayBatches(rng.normal(size=(n, 8)), rng.integers(3, size=n), device)


def network():
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Linear(8, 32), nn.BatchNorm1d(32, affine=False), nn.ReLU(), nn.Linear(32, 3)
    )


def options(**given):
    return ct.train_options(**{"optimizer": "adam", "learn_rate": 0.01} | given).completed(
        epochs=200, batch_size=16
    )


@pytest.mark.parametrize("device", available_devices())
@pytest.mark.parametrize(
    ("name", "reference", "extra"),
    [
        ("adam", torch.optim.Adam, {}),
        ("adamw", torch.optim.AdamW, {}),
        ("sgd", torch.optim.SGD, {}),
        ("sgd", torch.optim.SGD, {"momentum": 0.9}),
    ],
)
def test_the_loop_takes_the_same_steps_as_torch(name, reference, extra, device):
    data = noise(40, device=torch.device(device))
    ours = nn.Sequential(nn.Linear(8, 5), nn.Tanh(), nn.Linear(5, 3)).to(device)
    theirs = copy.deepcopy(ours)
    train(
        ours,
        data,
        None,
        LOSS,
        options(optimizer=name, epochs=3, penalty=0.1, shuffle=False, **extra),
    )
    optimizer = reference(theirs.parameters(), lr=0.01, weight_decay=0.1, **extra)
    for rows in 3 * torch.arange(40).split(16):
        optimizer.zero_grad()
        LOSS(theirs(*data.inputs(rows, True)), data.targets(rows)).backward()
        optimizer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-5, rtol=1e-4)


def test_early_stopping_restores_the_best_weights():
    module, validation = network(), noise(40, seed=1)
    history = train(module, noise(40), validation, LOSS, options(stop_iter=4))
    best = history.validation_loss.idxmin()
    assert history.kept.tolist() == [epoch == best for epoch in range(best + 5)]
    assert mean_loss(module, validation, LOSS) == pytest.approx(history.validation_loss[best])


def test_fixed_epochs_keep_the_last_weights():
    history = train(network(), noise(40), noise(40, seed=1), LOSS, options(epochs=30))
    assert history.epoch[history.kept].tolist() == [30]
    assert history.validation_loss.idxmin() < 29


@pytest.mark.parametrize("n", [65, 5])
def test_awkward_last_batches_train(n):
    history = train(network(), noise(n), None, LOSS, options(epochs=10, batch_size=64))
    assert history.train_loss.iloc[-1] < history.train_loss.iloc[0]


def loss_that_fails_after(n_calls):
    calls = iter(range(10**6))
    return lambda outputs, targets: (
        LOSS(outputs, targets) * (1 if next(calls) < n_calls else np.nan)
    )


def test_a_loss_that_stops_being_finite_keeps_the_best_weights():
    module = network()
    with pytest.warns(ct.ClimatorchWarning, match="epoch 3, so the weights of epoch 2 are kept"):
        train(module, noise(16), None, loss_that_fails_after(2), options())
    assert all(weights.isfinite().all() for weights in module.parameters())


def test_a_loss_that_is_never_finite_is_an_error():
    with pytest.raises(ct.TrainingError, match=r"`learn_rate` below 0\.01"):
        train(network(), noise(16), None, loss_that_fails_after(0), options())


def test_a_named_optimizer_is_plain_and_named_epochs_are_exact():
    tuned = {"optimizer": "adamw", "schedule": "one_cycle", "penalty": 0.1, "stop_iter": 5}
    assert ct.train_options().completed(**tuned).given().items() >= tuned.items()
    plain = ct.train_options("sgd", epochs=7).completed(**tuned)
    assert (plain.schedule, plain.penalty, plain.momentum) == ("constant", 0, 0)
    assert (plain.stop_iter, plain.validation) == (None, 0)


def test_a_schedule_lowers_the_last_steps():
    def last_change(schedule):
        history = train(network(), noise(16), None, LOSS, options(epochs=20, schedule=schedule))
        return abs(history.train_loss.diff().iloc[-1])

    assert max(last_change("cosine"), last_change("one_cycle")) < last_change("constant") / 3


def test_progress_shows_only_when_wanted(capsys, monkeypatch):
    monkeypatch.setattr("climatorch.core.progress.SECONDS_BEFORE_SHOWING", 0)
    train(network(), noise(16), None, LOSS, options(epochs=2))
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("climatorch.core.progress._wanted", True)
    train(network(), noise(16), None, LOSS, options(epochs=2))
    assert "Training" in capsys.readouterr().err
