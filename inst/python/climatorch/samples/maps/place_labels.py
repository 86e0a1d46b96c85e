"""Numbers as the labels of a field model, at any number of places."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import quoted, whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.fields import assemble, axes, select
from climatorch.io.missing import READ_AS_MISSING, blank_codes
from climatorch.io.tables import clean_numbers, numbers, require_columns
from climatorch.samples.maps.labels import LEAD_COLUMN, DatedLabels, label_table, read_labels
from climatorch.samples.maps.places import Places
from climatorch.time.axis import TimeAxis


@dataclass(frozen=True)
class PlaceLabels(DatedLabels):
    """Each `value` numbers a row of `spans`, which lists the rows of `table` that it averages.

    So a large target is never copied. `columns` has each place's column of `table`, or -1.
    """

    places: Places
    table: np.ndarray
    spans: np.ndarray
    columns: np.ndarray

    def numbers(self, rows: np.ndarray, places: Any = slice(None)) -> np.ndarray:
        """(rows, places), with NaN where a row's number is."""
        is_absent, columns = np.isnan(rows), self.columns[places]
        spans = self.spans[np.where(is_absent, 0, rows).astype(int)]
        found: Any = sum(self.table[np.ix_(one, columns)] for one in spans.T) / float(self.span)
        found[is_absent], found[:, columns < 0] = np.nan, np.nan
        return found

    def at_places(self, places: Places) -> "PlaceLabels":
        """With the places of a fit, in its order."""
        found = self.places.names.get_indexer(places.names)
        if (found < 0).all():
            own, wanted = (
                "one series" if one.is_one else quoted(one.names) for one in (self.places, places)
            )
            raise InputError(f"The targets are for {own}, but the model was fitted to {wanted}.")
        return replace(self, places=places, columns=np.where(found < 0, -1, self.columns[found]))


@dataclass(frozen=True)
class TargetReader:
    """`key` and `target` name the columns of a long table's places and values."""

    key: Any = None
    target: Any = None
    span: Any = 1

    def __call__(
        self, y: Any, leads: Any, axis: TimeAxis, members: list[Any] | None, notes: Notes
    ) -> PlaceLabels:
        span = whole_number(self.span, "span")
        if _is_grid(y):
            name, places, table, dated = self._grid(y, notes)
        else:
            columns, dates, owners = label_table(_as_table(y))
            dated = pd.DataFrame({"date": dates} | ({} if owners is None else {"member": owners}))
            if self.key is None and self.target is not None:
                require_columns(columns, [self.target])
                columns = columns[[self.target]]
            is_by_origin = any(LEAD_COLUMN.fullmatch(str(name)) for name in columns)
            if is_by_origin and span > 1:
                raise InputError("`span` needs one series by date, not columns for each lead.")
            if self.key is None and (is_by_origin or columns.shape[1] < 2):
                given = dated.join(columns)
                return _spanned(
                    _one_series(read_labels(given, leads, axis, members, _read, notes)), span
                )
            read = _wide if self.key is None else self._long
            name, places, table, dated = read(columns, dated, notes)
        is_known = ~np.isnan(np.fmax.reduce(table, axis=1))
        dated = dated.assign(row=np.where(is_known, np.arange(len(table)), np.nan))
        rows = read_labels(dated, leads, axis, members, lambda row, _: row.to_numpy(), notes)
        return _spanned(_labels(name, rows.by_lead, places, table), span)

    def _grid(self, y: Any, notes: Notes) -> tuple[str, Places, np.ndarray, pd.DataFrame]:
        parts = assemble.split_channels(assemble.standard(y, notes))
        name = self._chosen(list(parts))
        field = parts[name]
        dated = pd.DataFrame({"date": select.require_dates(field)})
        if "member" in field.dims:
            dated = pd.DataFrame({"member": field["member"].values}).merge(dated, "cross")
        return name, Places.of_grid(field), field.values.reshape(len(dated), -1), dated

    def _long(
        self, columns: pd.DataFrame, dated: pd.DataFrame, notes: Notes
    ) -> tuple[str, Places, np.ndarray, pd.DataFrame]:
        require_columns(columns, [self.key])
        positions = {
            axis: name
            for name in columns
            for axis in ("lat", "lon")
            if str(name).lower() in axes.NAMES[axis] and name != self.target
        }
        name = self._chosen(list(columns.columns.drop([self.key, *positions.values()])))
        if (keys := columns[self.key]).isna().any():
            raise InputError(f"Column '{self.key}' has missing values, so some rows have no place.")
        codes, names = pd.factorize(keys.to_numpy(), sort=True)
        where = pd.DataFrame({axis: numbers(columns[one]) for axis, one in positions.items()})
        table = pd.DataFrame({"place": names})
        table = table.join(where.groupby(codes).last()) if len(positions) == 2 else table
        given = dated.assign(place=codes, value=numbers(columns[name])).dropna(subset="value")
        distinct = given.drop_duplicates()
        if (clash := distinct.duplicated([*dated, "place"])).any():
            first = distinct[clash].iloc[0]
            raise InputError(
                f"'{names[first['place']]}' has different values of '{name}' for {first['date']}. "
                "Give one for each place and step."
            )
        notes.add(len(given) - len(distinct), "label", "dropped for repeating another")
        wide = distinct.pivot(index=list(dated), columns="place", values="value")
        values = _cleaned(wide.reindex(columns=range(len(names))), name, notes)
        return str(name), Places(table), values, wide.index.to_frame(index=False)

    def _chosen(self, names: list[Any]) -> Any:
        if self.target in names or (self.target is None and len(names) == 1):
            return names[0] if self.target is None else self.target
        raise InputError(
            f"The targets hold {quoted(names) or 'no values'}. Name one of them as `target`."
        )


def _is_grid(y: Any) -> bool:
    return hasattr(y, "coords") and len(set(y.dims) - {"member"}) > 2


def _as_table(y: Any) -> Any:
    """xarray's (time, place) is a table with a column for each place."""
    if (
        hasattr(y, "to_pandas")
        and hasattr(y, "coords")
        and "time" in y.dims
        and "member" not in y.dims
    ):
        return y.transpose("time", ...).to_pandas()
    return y


def _read(values: pd.Series, notes: Notes) -> np.ndarray:
    name = "target" if values.name is None else values.name
    return clean_numbers(values.to_frame(name), name, notes)


def _wide(
    columns: pd.DataFrame, dated: pd.DataFrame, notes: Notes
) -> tuple[str, Places, np.ndarray, pd.DataFrame]:
    if columns.columns.has_duplicates:
        twice = columns.columns[columns.columns.duplicated()]
        raise InputError(f"The targets have several columns named {quoted(twice)}.")
    if dated.duplicated().any():
        is_new = ~(dated.assign(row=pd.util.hash_pandas_object(columns, index=False))).duplicated()
        columns, dated = columns[is_new], dated[is_new]
        if dated.duplicated().any():
            raise InputError(
                f"The targets have different rows for {dated['date'][dated.duplicated()].iloc[0]}. "
                "If it is a long table, name its column of places as `key`."
            )
        notes.add((~is_new).sum(), "row", "dropped for repeating another")
    places = Places(pd.DataFrame({"place": list(columns.columns)}))
    return "target", places, _cleaned(columns, "target", notes), dated.reset_index(drop=True)


def _cleaned(wide: pd.DataFrame, name: Any, notes: Notes) -> np.ndarray:
    table, n_codes = np.empty(wide.shape), 0
    for at, (_, column) in enumerate(wide.items()):
        n_codes += blank_codes(values := numbers(column).copy(), None)
        table[:, at] = values
    notes.add(n_codes, "value", f"of '{name}' {READ_AS_MISSING}")
    return table


def _labels(name: str, by_lead: Any, places: Places, table: np.ndarray) -> PlaceLabels:
    spans, columns = np.arange(len(table))[:, None], np.arange(table.shape[1])
    return PlaceLabels(name, None, by_lead, places, table, spans, columns)


def _one_series(labels: DatedLabels) -> PlaceLabels:
    distinct = pd.concat(labels.by_lead.values()).drop_duplicates()
    rows = pd.MultiIndex.from_frame(distinct)
    by_lead = {
        lead: own.assign(value=rows.get_indexer(pd.MultiIndex.from_frame(own)).astype(float))
        for lead, own in labels.by_lead.items()
    }
    return _labels(labels.name, by_lead, Places.one(), distinct[["value"]].to_numpy(float))


def _spanned(labels: PlaceLabels, span: int) -> PlaceLabels:
    """A season with a step missing is missing."""
    if span == 1:
        return labels
    record = labels.record
    if span > len(record):
        raise InputError(f"`span` is {span:,} steps, but the targets have only {len(record):,}.")
    members, steps = record.member.to_numpy(), record.step.to_numpy()
    rows = np.column_stack([labels.at(members, steps + later) for later in range(span)])
    is_whole = ~np.isnan(rows).any(axis=1)
    spans, numbered = np.unique(rows[is_whole].astype(int), axis=0, return_inverse=True)
    record = record[is_whole].assign(value=numbered.ravel().astype(float))
    return replace(labels, by_lead=dict.fromkeys(labels.leads, record), spans=spans, span=span)
