"""The compiled loops of a kernel bank.

They work on `LANES` series side by side, so that the processor's vectors are full however short the
series are.
"""

import numba
import numpy as np

TAPS = 9
KERNELS_IN_GROUP = 14
LANES = 16
# Steps are taken a few at a time, as one flat run of this many values.
STEPS_AT_ONCE = 8
RUN = LANES * STEPS_AT_ONCE
N_POOLED = 5


@numba.njit(cache=True, nogil=True, fastmath=True)
def _side_by_side(
    values: np.ndarray, offsets: np.ndarray, cases: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(channels, steps, lanes), and each lane's length. A series' last value is held to the end."""
    lengths = np.ones(LANES, np.int32)
    for lane, case in enumerate(cases):
        lengths[lane] = offsets[case + 1] - offsets[case]
    block = np.zeros((values.shape[1], lengths.max(), LANES), np.float32)
    for lane, case in enumerate(cases):
        for step in range(block.shape[1]):
            row = offsets[case] + min(step, lengths[lane] - 1)
            for channel in range(len(block)):
                block[channel, step, lane] = values[row, channel]
    return block, lengths


@numba.njit(cache=True, nogil=True, fastmath=True)
def _signals(
    block: np.ndarray, lengths: np.ndarray, differenced: bool, shape: np.ndarray, mix: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What a group convolves, padded with zeros, and the steps of each lane from and to which."""
    n_steps, width, reach = block.shape[1], shape[1], TAPS // 2 * shape[0]
    signal, sizes = np.zeros((n_steps, LANES), np.float32), lengths.copy()
    for channel in range(len(mix)):
        if mix[channel]:
            for step in range(n_steps):
                for lane in range(LANES):
                    signal[step, lane] += mix[channel] * block[channel, step, lane]
    if differenced and n_steps > 1:
        for step in range(n_steps - 1):
            for lane in range(LANES):
                change = signal[step + 1, lane] - signal[step, lane]
                signal[step, lane] = (
                    change if step + 1 < sizes[lane] else signal[max(step - 1, 0), lane]
                )
        sizes, n_steps = np.maximum(sizes - np.int32(1), np.int32(1)), n_steps - 1
    padded, totals, behind = (
        np.zeros((n_steps + 2 * reach + STEPS_AT_ONCE, LANES), np.float32),
        np.zeros(LANES),
        width // 2,
    )
    for step in range(-behind, width - behind):
        for lane in range(LANES):
            totals[lane] += signal[min(max(step, 0), n_steps - 1), lane]
    for step in range(n_steps):
        coming, going = min(step + width - behind, n_steps - 1), max(step - behind, 0)
        for lane in range(LANES):
            padded[reach + step, lane] = totals[lane] / width if step < sizes[lane] else 0
            totals[lane] += np.float64(signal[coming, lane]) - signal[going, lane]
    first = np.zeros(LANES, np.int32)
    for lane in range(LANES):
        first[lane] = 0 if shape[2] or sizes[lane] <= 2 * reach else reach
    return padded, first, sizes - first


@numba.njit(cache=True, nogil=True, fastmath=True, inline="always")
def _respond(flat: np.ndarray, apart: int, weights: np.ndarray, out: np.ndarray) -> None:
    """Fill (kernels, values) from the start of `flat`, whose taps lie so many values `apart`."""
    t0, t1, t2, t3, t4 = flat, flat[apart:], flat[2 * apart :], flat[3 * apart :], flat[4 * apart :]
    t5, t6, t7, t8 = t4[apart:], t4[2 * apart :], t4[3 * apart :], t4[4 * apart :]
    for kernel in range(len(out)):
        w0, w1, w2, w3, w4, w5, w6, w7, w8 = weights[kernel]
        # Written out, the nine taps compile to one vectorised pass.
        for i in range(out.shape[1]):
            early = w0 * t0[i] + w1 * t1[i] + w2 * t2[i] + w3 * t3[i] + w4 * t4[i]
            out[kernel, i] = early + w5 * t5[i] + w6 * t6[i] + w7 * t7[i] + w8 * t8[i]


@numba.njit(cache=True, nogil=True, fastmath=True)
def pool(
    values: np.ndarray,
    offsets: np.ndarray,
    order: np.ndarray,
    differenced: bool,
    shapes: np.ndarray,
    mixes: np.ndarray,
    weights: np.ndarray,
    thresholds: np.ndarray,
    margin: np.float32,
) -> np.ndarray:
    """How often each kernel passes each threshold, how strongly it wins, how often it is last.

    `order` sorts the series by length, so that those side by side are alike.
    """
    pooled = np.empty((len(order), len(shapes), KERNELS_IN_GROUP * N_POOLED), np.float32)
    for start in range(0, len(order), LANES):
        cases = order[start : start + LANES]
        block, lengths = _side_by_side(values, offsets, cases)
        for group in range(len(shapes)):
            padded, first, stop = _signals(block, lengths, differenced, shapes[group], mixes[group])
            found = _pool_group(
                padded,
                first,
                stop,
                len(cases),
                shapes[group, 0],
                weights[group],
                thresholds[group],
                margin,
            )
            for lane, case in enumerate(cases):
                for at in range(KERNELS_IN_GROUP * N_POOLED):
                    pooled[case, group, at] = found[at, lane]
    return pooled


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _pool_group(
    padded: np.ndarray,
    first: np.ndarray,
    stop: np.ndarray,
    n_cases: int,
    dilation: int,
    weights: np.ndarray,
    thresholds: np.ndarray,
    margin: np.float32,
) -> np.ndarray:
    sums, zero = np.zeros((KERNELS_IN_GROUP * N_POOLED, RUN), np.float32), np.float32(0)
    responses, flat = np.empty((KERNELS_IN_GROUP, RUN), np.float32), padded.ravel()
    highest, lowest, counts = (
        np.empty(RUN, np.float32),
        np.empty(RUN, np.float32),
        np.empty(RUN, np.float32),
    )
    for start in range(first[:n_cases].min(), stop[:n_cases].max(), STEPS_AT_ONCE):
        _respond(flat[start * LANES :], dilation * LANES, weights, responses)
        for later in range(STEPS_AT_ONCE):
            for lane in range(LANES):
                counts[later * LANES + lane] = (start + later >= first[lane]) & (
                    start + later < stop[lane]
                )
        for i in range(RUN):
            high, low = margin, -margin
            for kernel in range(KERNELS_IN_GROUP):
                high, low = max(high, responses[kernel, i]), min(low, responses[kernel, i])
            highest[i], lowest[i] = high, low
        for kernel in range(KERNELS_IN_GROUP):
            (limit0, limit1, limit2), at = thresholds[kernel], kernel * N_POOLED
            for i in range(RUN):
                response, count = responses[kernel, i], counts[i]
                sums[at, i] += count if response > limit0 else zero
                sums[at + 1, i] += count if response > limit1 else zero
                sums[at + 2, i] += count if response > limit2 else zero
                sums[at + 3, i] += count * response if response >= highest[i] else zero
                sums[at + 4, i] += count if response <= lowest[i] else zero
    for at in range(len(sums)):
        for lane in range(LANES):
            total = zero
            for later in range(STEPS_AT_ONCE):
                total += sums[at, later * LANES + lane]
            share = total / np.float32(stop[lane] - first[lane])
            sums[at, lane] = share if at % N_POOLED < 3 else np.sqrt(share)
    return sums


@numba.njit(cache=True, nogil=True, fastmath=True)
def sampled_responses(
    values: np.ndarray,
    offsets: np.ndarray,
    differenced: bool,
    shapes: np.ndarray,
    mixes: np.ndarray,
    weights: np.ndarray,
    cases: np.ndarray,
    places: np.ndarray,
) -> np.ndarray:
    """To the (groups, draws) `cases`, at (groups, kernels, draws) `places` from 0 to 1."""
    found = np.empty(places.shape, np.float32)
    response = np.empty((1, 1), np.float32)
    for group in range(len(shapes)):
        block, lengths = _side_by_side(values, offsets, cases[group])
        padded, first, stop = _signals(block, lengths, differenced, shapes[group], mixes[group])
        for kernel in range(KERNELS_IN_GROUP):
            for draw in range(cases.shape[1]):
                step = first[draw] + int(places[group, kernel, draw] * (stop[draw] - first[draw]))
                flat, apart = padded.ravel()[step * LANES + draw :], shapes[group, 0] * LANES
                _respond(flat, apart, weights[group, kernel:], response)
                found[group, kernel, draw] = response[0, 0]
    return found
