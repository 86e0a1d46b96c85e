import numpy as np
import pytest
import torch
from jobs import JOBS

import climatorch as ct
from climatorch.core.devices import available_devices
from climatorch.jobs.loading import from_bytes
from climatorch.training import loop

SOLVED_EXACTLY = ("series auto", "field auto", "field places", "regress auto")
NETWORK_JOBS = [name for name in JOBS if name not in SOLVED_EXACTLY]


def on_device(estimator, device):
    given = (estimator.training or ct.train_options()).given()
    return estimator.set_params(training=ct.train_options(**given | {"device": device}))


@pytest.mark.parametrize("device", available_devices())
@pytest.mark.parametrize("name", NETWORK_JOBS)
def test_a_job_trains_on_the_device_and_predicts_alike_on_the_cpu(name, device, monkeypatch):
    job, run_epoch, used = JOBS[name], loop._Trainer.run_epoch, set()

    def watched(trainer, *arguments):
        rows = torch.arange(2)
        tensors = [*trainer.data.inputs(rows, True), trainer.data.targets(rows)]
        used.update(
            t.device.type for t in [*tensors, *trainer.module.parameters()] if t is not None
        )
        assert all(t is None or t.dtype != torch.float64 for t in tensors), "MPS has no float64"
        # A "meta" tensor has no values, so a step that would wait for one raises an error.
        trainer.loss(*_without_values(trainer, rows))
        return run_epoch(trainer, *arguments)

    monkeypatch.setattr(loop._Trainer, "run_epoch", watched)
    model = on_device(job.make(), device).set_params(random_state=0).fit(job.data, *job.labels)
    assert used == {device}
    moved = on_device(from_bytes(model.to_bytes(), "It"), "cpu")
    np.testing.assert_allclose(
        job.predict(moved, job.data), job.predict(model, job.data), atol=1e-2
    )


def _without_values(trainer, rows):
    with torch.no_grad():
        outputs = trainer.module.eval()(*trainer.data.inputs(rows, False))
    return outputs.to("meta"), trainer.data.targets(rows).to("meta")
