"""The simulator: what it may read, its places, its gaps and its networks."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import make_rivers, simulator

import climatorch as ct
from climatorch.jobs.simulate import members
from climatorch.jobs.simulate.donors import with_donors
from climatorch.nets.stepwise import Stepwise
from climatorch.training.trained import TrainedNet

RIVERS = make_rivers()
VALUES = ["prediction", "lower", "upper"]


@pytest.fixture(scope="module")
def fit():
    return simulator("auto", members=2).fit(make_rivers(1200))


def reasons(model):
    return " ".join(model.notes_.reason)


def coverage(table, actual):
    return pd.Series(np.asarray(actual), table.index).between(table.lower, table.upper)


def test_it_beats_the_regression_with_intervals_that_grow_with_the_flow(fit):
    later = make_rivers(1500, seed=1)
    linear = simulator().fit(make_rivers(1200))
    assert fit.score(later) > max(0.9, linear.score(later) + 0.03)
    table = fit.predict(later.drop(columns="flow"))
    assert list(table) == ["basin", "variable", "time", *VALUES, "is_warm"]
    is_covered, is_high = coverage(table, later.flow), table.prediction.rank(pct=True) > 0.8
    assert 0.85 < is_covered[table.is_warm].mean() < 0.98
    assert is_covered[is_high].mean() > 0.8
    widths = table.upper - table.lower
    assert widths[is_high].mean() > 2 * widths[~is_high].mean()
    assert table.lower.min() >= 0


@pytest.mark.parametrize("model", ["linear", "lstm", "gru", "rnn", "cnn", "mlp"])
def test_neither_the_response_nor_a_later_driver_is_read(model):
    gappy = RIVERS.assign(temp=RIVERS.temp.mask(RIVERS.index % 50 > 44))
    fit, is_later = simulator(model, 1).fit(gappy), gappy.date >= "2000-12-13"
    changed = gappy.assign(flow=0.0, rain=gappy.rain + 9 * is_later, temp=gappy.temp - 3 * is_later)
    before, after = fit.predict(gappy)[VALUES], fit.predict(changed)[VALUES]
    np.testing.assert_allclose(after[~is_later], before[~is_later], atol=1e-5)
    assert not np.allclose(after[is_later], before[is_later])


def test_a_module_of_ones_own_is_trained_unless_it_looks_ahead():
    def causal(n_inputs, n_outputs):
        pad = torch.nn.ConstantPad1d((7, 0), 0)
        return torch.nn.Sequential(pad, torch.nn.Conv1d(n_inputs, n_outputs, 8))

    assert simulator(causal).fit(RIVERS).score(RIVERS) > 0.5
    with pytest.raises(ct.InputError, match="reads later steps"):
        simulator(lambda n, k: torch.nn.Conv1d(n, k, 3, padding=1), 1).fit(RIVERS)
    with pytest.raises(ct.InputError, match="must return shape"):
        simulator(lambda n, k: torch.nn.Conv1d(n, k, 3), 1).fit(RIVERS)


@pytest.mark.parametrize("step", ["h", "MS", None])
def test_a_linear_relation_is_found_at_any_step(step):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    data["y"] = 280 + 2 * data.a - data.b.shift(1) + rng.normal(0, 0.1, 400)
    data["t"] = pd.date_range("1950", periods=400, freq=step) if step else range(400)
    scores = ct.evaluate(ct.Simulator("y", "t", random_state=0), data).scores
    errors = scores[scores.metric == "rmse"].set_index("model").estimate
    assert errors["model"] <= 1.02 * errors["linear regression"] < 0.13


def test_the_warm_up_is_marked_and_starts_again_after_a_long_break():
    fit, one = simulator(warm_up=20).fit(RIVERS), RIVERS[:500].drop(index=[100, *range(200, 260)])
    with pytest.warns(ct.DataNote, match="40 steps in the warm-up"):
        table = fit.predict(one)
    assert table.time.tolist() == one.date.tolist()
    assert one.index[~table.is_warm].tolist() == [*range(20), *range(260, 280)]


def test_a_missing_driver_is_estimated_flagged_and_widens_the_interval(fit):
    is_gap = RIVERS.index.isin(range(300, 310))
    with pytest.warns(ct.DataNote, match="10 driver values missing.*rain"):
        table = fit.predict(gappy := RIVERS.assign(rain=RIVERS.rain.mask(is_gap)))
    widths = table.upper - table.lower
    assert widths[is_gap].mean() > 1.5 * widths[~is_gap].mean()
    kinds = [one.kind for one in simulator().fit(gappy).layout_.channels]
    assert kinds.count("gap") == 1


def test_a_gap_in_one_neighbour_is_bridged_by_the_others():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(600, 1)) + rng.normal(0, 0.2, (600, 4)), columns=[*"abcy"])
    data = data.assign(t=range(600), a=data.a.mask(rng.random(600) < 0.4))
    assert ct.evaluate(ct.Simulator("y", "t", model="linear"), data).summary.nse.item() > 0.9


def test_drivers_far_outside_the_training_range_are_reported(fit):
    with pytest.warns(ct.DataNote, match="1 driver value far outside.*rain"):
        fit.predict(RIVERS.assign(rain=RIVERS.rain.mask(RIVERS.index == 200, 200)))
    with pytest.warns(ct.ClimatorchWarning, match="'temp'.*Check the units"):
        fit.predict(RIVERS.assign(temp=RIVERS.temp + 273))


def test_default_drivers_leave_out_a_copy_of_the_target_and_move_attributes():
    fit = simulator(static=None).fit(RIVERS.eval("cubic = flow * slope * 11"))
    assert (fit.layout_.drivers, fit.layout_.roles.static) == (["rain", "temp"], ["slope"])
    assert "copying a target" in reasons(fit)


def test_a_new_place_is_sized_by_its_attributes():
    rivers = make_rivers(400, 16)
    areas = np.repeat(np.random.default_rng(0).permutation(np.geomspace(1, 3000, 16)), 400)
    rivers = rivers.assign(area=areas, flow=rivers.flow * areas)
    result = ct.evaluate(simulator(static=["slope", "area"]), rivers, groups="basin", folds=4)
    assert result.summary.nse.item() > 0.6
    assert 0.83 < result.summary.coverage.item() < 0.98
    assert result.predictions.groupby("basin").fold.nunique().tolist() == [1] * 16


def test_held_out_places_reach_nothing_that_is_fitted():
    rivers = make_rivers(300, 12)
    altered = rivers.copy()
    altered.loc[rivers.basin == "b03", ["flow", "rain", "slope"]] *= 1.3
    fits = [
        ct.evaluate(simulator("auto", 1, members=2), data, groups="basin", test=["b03"]).model
        for data in (rivers, altered)
    ]
    with pytest.warns(ct.DataNote, match="1 place simulated as never gauged: 'b03'"):
        pd.testing.assert_frame_equal(*(one.predict(rivers) for one in fits))
    assert ct.input_importance(fits[0], rivers).input[0] == "rain"


def test_several_targets_have_their_own_gaps_and_scores():
    water = RIVERS.temp - 9 + np.random.default_rng(0).normal(0, 0.3, len(RIVERS))
    rivers = RIVERS.assign(water=water.where(RIVERS.index % 7 == 0))
    rivers.loc[rivers.basin == "b02", "water"] = np.nan
    result = ct.evaluate(simulator("auto", 2, target=["flow", "water"], members=2), rivers)
    own = result.by_series[result.by_series.model == "model"]
    assert own.groupby("variable").n.sum().to_dict() == {"flow": 300, "water": 28}
    assert result.summary.nse.iloc[1] > 0.8
    assert np.isfinite(result.predictions[VALUES]).all().all()


def test_filling_keeps_what_was_measured_and_beats_both_simple_ways(fit):
    whole = make_rivers(1500, seed=2)
    # A gauge that reads high for months, which only the values beside a gap can tell.
    whole["flow"] *= 1 + 0.3 * np.sin(np.arange(len(whole)) / 60)
    is_gap = np.arange(len(whole)) % 25 > 21
    gappy = whole.assign(flow=whole.flow.mask(is_gap, -9999)).sample(frac=1, random_state=0)
    model = simulator("auto", members=2).fit(gappy)
    filled = model.fill(gappy)
    assert filled.index.equals(gappy.index)
    filled = filled.sort_index()
    pd.testing.assert_frame_equal(filled.loc[~is_gap, list(whole)], whole[~is_gap])
    assert filled.flow_filled.tolist() == is_gap.tolist()
    rivals = filled.flow, model.predict(whole).prediction, whole.flow.mask(is_gap).interpolate()
    errors = [(one - whole.flow)[is_gap].abs().mean() for one in rivals]
    assert errors[0] < 0.9 * min(errors[1:])
    assert 0.82 < whole.flow.between(filled.flow_lower, filled.flow_upper)[is_gap].mean() < 0.98
    with pytest.raises(ct.InputError, match="already has a column 'flow_filled'"):
        model.fill(filled)


def test_training_further_on_one_place_leaves_the_others_as_they_were(fit, tmp_path):
    new = make_rivers(1000, 1, seed=3).assign(basin="new").eval("flow = 1.8 * flow")
    fit.save(tmp_path / "model")
    further = ct.load(tmp_path / "model").continue_training(new[:600])
    further.save(tmp_path / "model")
    further = ct.load(tmp_path / "model")
    assert further.score(new[450:]) > max(0.85, fit.score(new[450:]) + 0.05)
    both = further.predict(pd.concat([RIVERS, new]))
    np.testing.assert_allclose(both[VALUES][: len(RIVERS)], fit.predict(RIVERS)[VALUES], atol=1e-5)


def test_a_checkpoint_resumes_every_member(tmp_path):
    model = simulator("lstm", members=2, training=ct.train_options(epochs=2, checkpoint=tmp_path))
    first = model.fit(RIVERS).predict(RIVERS)
    assert len(list(tmp_path.iterdir())) == 2
    with pytest.warns(ct.DataNote, match="resumed"):
        model.fit(RIVERS)
    pd.testing.assert_frame_equal(model.predict(RIVERS), first)


def test_workers_train_the_same_members(monkeypatch):
    model, asked = simulator("cnn", members=2), []
    here = model.fit(RIVERS[:300]).predict(RIVERS[:300]).prediction
    monkeypatch.setattr(members, "BATCHES_THAT_REPAY_WORKERS", 1)
    monkeypatch.setattr(members, "usable_workers", lambda: asked.append(2) or 2)
    np.testing.assert_allclose(
        model.fit(RIVERS[:300]).predict(RIVERS[:300]).prediction, here, atol=0.02
    )
    assert asked


@pytest.mark.parametrize(
    ("data", "settings", "cause"),
    [
        (RIVERS[["basin", "date", "slope", "flow"]], {}, "needs a driver"),
        (RIVERS.assign(flow=np.nan), {}, "no measured value"),
        (RIVERS[:12], {}, "A simulator needs 15"),
        (RIVERS, {"warm_up": 900}, "the longest record has 500"),
        (RIVERS, {"drivers": ["rain", "flow"]}, "more than one role"),
        (RIVERS, {"static": "temp"}, "changes within series"),
        (RIVERS, {"key": None, "static": None}, "occurs more than once"),
        (RIVERS, {"model": ct.net_lstm(patch=4)}, "patch"),
    ],
)
def test_bad_input_names_its_cause(data, settings, cause):
    with pytest.raises(ct.InputError, match=cause):
        simulator(**settings).fit(data)


def test_a_new_place_borrows_the_code_of_those_that_resemble_it():
    rng = np.random.default_rng(0)
    static = rng.normal(size=(80, 2)).astype("f4")
    codes = np.column_stack([np.sin(2 * static[:, 0]), np.abs(static[:, 1])]).astype("f4")
    net = Stepwise(ct.net_mlp(4), 2, 80, 2, (False,)).completed((1, 5))
    weights = {name: one.numpy() for name, one in net.build((1, 5), 1).state_dict().items()}
    weights |= {"attributes": np.eye(2, dtype="f4"), "codes": np.vstack([0 * codes[:1], codes])}
    trained = TrainedNet(net, (1, 5), 1, ct.train_options(), weights, pd.DataFrame())
    module = with_donors(trained, static, np.arange(60)).module(torch.device("cpu"))
    borrowed = module.borrowed(torch.tensor(static[60:])).numpy()
    assert np.square(borrowed - codes[60:]).mean() < 0.25 * codes[60:].var(axis=0).mean()
    assert with_donors(trained, static, np.arange(5)) is trained
