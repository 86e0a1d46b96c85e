"""The networks. Each is an encoder, which suits its inputs, and a linear head."""

from typing import Any

from climatorch.core.checks import one_of
from climatorch.nets.backbones import ResNet18, Timm
from climatorch.nets.base import Net
from climatorch.nets.cnn import CNN
from climatorch.nets.custom import Custom
from climatorch.nets.mlp import MLP, Linear
from climatorch.nets.recurrent import GRU, LSTM, RNN

NETS: dict[str, type[Net]] = {
    "linear": Linear,
    "mlp": MLP,
    "cnn": CNN,
    "rnn": RNN,
    "lstm": LSTM,
    "gru": GRU,
    "resnet18": ResNet18,
}
net_linear, net_mlp, net_cnn, net_rnn, net_lstm, net_gru = Linear, MLP, CNN, RNN, LSTM, GRU
net_resnet18, net_timm = ResNet18, Timm


def as_net(model: Any) -> Net | None:
    """Resolve a `model` argument. None stands for "auto", which each job defines."""
    if isinstance(model, Net):
        return model
    if callable(model):
        return Custom.of(model)
    name = one_of(model, "model", ["auto", *NETS])
    return None if name == "auto" else NETS[name]()
