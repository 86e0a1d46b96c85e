"""neuralforecast's NHITS on the Jena protocol, at its default size and steps."""

import logging

import pandas as pd
from neuralforecast import NeuralForecast
from neuralforecast.models import NHITS

import climatorch as ct


def nhits(data: pd.DataFrame, target: str, window: int, horizon: int) -> pd.DataFrame:
    logging.disable(logging.WARNING)
    hourly = data.set_index(data.columns[0]).asfreq("h").interpolate().rename_axis("ds")
    past = [name for name in hourly if name != target]
    hourly[past] = ct.scale_columns(hourly, past, reference=hourly[:"2014"])[past]
    table = ct.add_calendar(hourly.reset_index(), "ds", ["day", "year"])
    model = NHITS(
        horizon,
        window,
        hist_exog_list=past,
        futr_exog_list=[name for name in table if name.endswith(("_sin", "_cos"))],
        logger=False,
        enable_progress_bar=False,
        enable_checkpointing=False,
        enable_model_summary=False,
    )
    forecasts = NeuralForecast([model], "h").cross_validation(
        table.rename(columns={target: "y"}).assign(unique_id="jena"),
        n_windows=None,
        val_size=len(hourly["2015":"2015"]),
        test_size=len(hourly["2016":]),
    )
    return forecasts.rename(columns={"cutoff": "origin", "ds": "time"})[["origin", "time", "NHITS"]]
