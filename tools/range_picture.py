"""Draws the README's picture. `CLIMATORCH_SHARED` names the folder of the reference data."""

import os
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import climatorch as ct

DATA = Path(os.environ.get("CLIMATORCH_SHARED", "../shared")) / "data"
plt.rcParams["font.size"] = 8
figure, axes = plt.subplots(2, 2, figsize=(10, 4.8), layout="constrained", height_ratios=[2, 3])

weather = ct.example_data("nyc_weather").query("airport == 'JFK' and time < '2013-09-20 00:00Z'")
forecaster = ct.Forecaster("temp_c", "time", horizon=48, random_state=0).fit(weather[:-48])
ct.plot_forecast(forecaster.predict(weather[:-48]), weather[-150:], ax=axes[0, 0])

rivers = pd.read_csv(DATA / "runoff/france_daily.csv.gz")
river = rivers[rivers.basin == rivers.basin[0]].drop(columns="basin")
simulator = ct.Simulator("flow_mm", "date", random_state=0).fit(river[:-365])
ct.plot_simulation(simulator.predict(river)[-365:], river, ax=axes[0, 1])

sst = ct.read_field(DATA / "enso/ersst_pacific.nc", "sst", time=(1900, 1997))
rain = pd.read_csv(DATA / "rainfall/us_divisions.csv.gz").query("month < '1997'")
rain = rain.merge(pd.read_csv(DATA / "rainfall/us_division_centres.csv"), on="division")
outlook = ct.FieldRegressor(1, span=3, key="division", target="rain_mm", random_state=0)
ct.plot(outlook.fit(sst, rain).predict(sst[-2:], terciles=True), ax=axes[1, 0])

pixels = pd.read_csv(DATA / "landcover/sinop/samples.csv.gz").rename(columns={"label": "cover"})
cover = ct.SeriesClassifier(value="ndvi", key="sample", index="date", random_state=0)
with tempfile.TemporaryDirectory() as folder:
    cube = ct.read_field(DATA / "landcover/sinop/*.jp2")
    ct.plot(cover.fit(pixels, "cover").predict_map(cube, f"{folder}/map.tif"), ax=axes[1, 1])

titles = "Two days at JFK", "A French river", "US rain, January-March 1998", "Land cover at Sinop"
for ax, title in zip(axes.flat, titles, strict=True):
    ax.set_title("")
    ax.set_title(title, loc="left", weight="bold")
figure.savefig("man/figures/range.png", dpi=130)
