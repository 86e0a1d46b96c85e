import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import climatorch as ct
from climatorch.nets.cnn import average_into_bins

SERIES_NETS = [
    ct.net_cnn(),
    ct.net_cnn(filters=(4, 4), kernel_size=4, max_pool=3, pool_to=0),
    ct.net_cnn(filters=(4, 4), kernel_size=3, padding="valid", batch_norm=False),
    ct.net_rnn(),
    ct.net_lstm(layers=2, patch=4, pooling="mean"),
    ct.net_gru(patch=3),
]


@pytest.mark.parametrize("net", SERIES_NETS, ids=repr)
@given(length=st.integers(10, 39))
def test_padding_does_not_reach_the_output(net, length):
    torch.manual_seed(length)
    module = net.completed((2, 40)).build((2, 40), 3)
    batch = torch.randn(2, 2, 40)
    batch[0, :, length:] = 0
    module(batch + 1)  # Moves the batch statistics off zero.
    module.eval()
    together = module(batch, torch.tensor([length, 40]))
    torch.testing.assert_close(together[:1], module(batch[:1, :, :length]), atol=1e-5, rtol=1e-4)


@given(st.integers(1, 30), st.integers(1, 9))
def test_binned_means_equal_adaptive_pooling(size, n_bins):
    values = torch.linspace(0, 5, 6 * size).sin().reshape(2, 3, size)
    expected = torch.nn.functional.adaptive_avg_pool1d(values, n_bins)
    torch.testing.assert_close(average_into_bins(values, 2, n_bins, None), expected)


def test_an_mlp_has_exactly_the_layers_asked_for():
    module = ct.net_mlp(hidden_units=(64.0, 32.0)).completed((215,)).build((215,), 9)
    shapes = [tuple(weights.shape) for weights in module.parameters() if weights.ndim == 2]
    assert shapes == [(64, 215), (32, 64), (9, 32)]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ct.net_mlp(hidden_units=0), "`hidden_units` must be a whole number"),
        (lambda: ct.net_gru(dropout=1), "`dropout` must be a number of at least 0 and below 1"),
        (lambda: ct.net_lstm().completed((5,)), "LSTM takes series, but was given a table"),
        (lambda: ct.train_options(optimizer="lion"), "`optimizer` must be one of"),
        (lambda: ct.train_options(learn_rate=np.nan), "`learn_rate` must be a number"),
        (lambda: ct.train_options(device="gpu"), "`device` must be 'auto'"),
    ],
)
def test_bad_settings_name_their_cause(make, message):
    with pytest.raises(ct.InputError, match=message):
        make()
