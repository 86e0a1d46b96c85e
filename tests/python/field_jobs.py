"""The field models' problems for the contract suite."""

import pandas as pd
from field_helpers import make_field

import climatorch as ct


def numbers(model, field):
    table = model.predict(field).sort_values(["origin", "lead"], kind="stable")
    return table.filter(regex="prob_|prediction").select_dtypes("number").to_numpy()


def alter_test_maps(field, evaluation):
    return field.where(field.time < evaluation.predictions.origin.min(), 50 - field)


def field_jobs():
    field, index = make_field(96)

    def job(make, labels):
        return make, field, (labels,), None, numbers, alter_test_maps, lambda f: f[:2]

    places = pd.DataFrame({"a": index, "b": index.shift(2) * 3 + 9, "c": -index})
    short = ct.train_options(epochs=3, stop_iter=2)
    return {
        "field auto": job(ct.FieldClassifier, ct.enso_phase(index)),
        "field cnn": job(
            lambda: ct.FieldClassifier(model="cnn", window=2, training=short), ct.enso_phase(index)
        ),
        "field places": job(lambda: ct.FieldRegressor(span=2), places),
        "field linear": job(lambda: ct.FieldRegressor(model="linear", training=short), index),
    }


FIELD_JOBS = field_jobs()
