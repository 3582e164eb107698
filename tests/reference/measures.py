"""Each measure of irreversibility, written slowly from its definition. NaN marks a gap."""

from collections import Counter
from itertools import combinations, groupby
from math import log

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist, jensenshannon


def standardize(x):
    return (x - np.nanmean(x, axis=0)) / np.nanstd(x, axis=0)


def list_windows(x, length, lag=1):
    spans = (x[t : t + (length - 1) * lag + 1] for t in range(len(x) - (length - 1) * lag))
    return np.array([span[::lag] for span in spans if not np.isnan(span).any()])


def compute_increments(x, lag=1):
    return np.diff(list_windows(x, 2, lag))[:, 0]


def ramsey_rothman(x, lag=1):
    return abs(np.mean([b * b * a - b * a * a for a, b in list_windows(standardize(x), 2, lag)]))


def product_of_powers(x, lag=1, powers=(1, 3)):
    p, q = powers
    return abs(np.mean([a**p * b**q - a**q * b**p for a, b in list_windows(standardize(x), 2, lag)]))


def pomeau(x, lag=1):
    return abs(np.mean([a * c * d - a * b * d for a, b, c, d in list_windows(standardize(x), 4, lag)]))


def skewness(x, lag=1):
    return abs(np.mean(compute_increments(x, lag) ** 3)) / np.mean(compute_increments(x, lag) ** 2) ** 1.5


def ehlers(x, lag=1):
    return abs(np.sum(compute_increments(x, lag) ** 3)) / np.sum(compute_increments(x, lag) ** 2) ** 1.5


def porta(x, lag=1):
    return abs(100 * np.sum(compute_increments(x, lag) < 0) / np.sum(compute_increments(x, lag) != 0) - 50)


def guzik(x, lag=1):
    d = compute_increments(x, lag)
    return abs(100 * np.sum(d[d > 0] ** 2) / np.sum(d**2) - 50)


def casali(x, dimension=4):
    return max(porta(x, lag) for lag in range(1, dimension))


def costa(x, scales=10):
    return abs(
        sum(
            np.mean(compute_increments(x, k) < 0) - np.mean(compute_increments(x, k) > 0)
            for k in range(1, scales + 1)
        )
    )


def count_patterns(forward, backward):
    forward, backward = Counter(forward), Counter(backward)
    return np.array([(forward[pattern], backward[pattern]) for pattern in forward | backward], float).T


def jensen_shannon(forward, backward):
    return jensenshannon(*count_patterns(forward, backward), base=2) ** 2


def kullback_leibler(forward, backward):
    f, b = count_patterns(forward, backward)
    divergences = [
        sum(p * log((p + 0.5) / (q + 0.5)) for p, q in zip(u, v, strict=True)) for u, v in ((f, b), (b, f))
    ]
    return np.mean(divergences) / np.mean([f.sum(), b.sum()])


def kolmogorov_smirnov(forward, backward):
    forward, backward = np.array(forward), np.array(backward)
    both = np.sort(np.r_[forward, backward])
    limits = [both[k * len(both) // 64] + 1e-6 for k in range(1, 64)]
    return max(abs(np.mean(forward <= limit) - np.mean(backward <= limit)) for limit in limits)


def ordinal(x, length=3, lag=1):
    patterns = [tuple(stats.rankdata(window, "dense")) for window in list_windows(x, length, lag)]
    return jensen_shannon(patterns, [pattern[::-1] for pattern in patterns])


def continuous_ordinal(x, pattern=(-1, 1, 0), lag=1):
    def rescale(w):
        return 2 * (w - np.min(w)) / np.ptp(w) - 1 if np.ptp(w) else 0 * w

    def compute_distances(series):
        windows = list_windows(series, len(pattern), lag)
        return [np.sum(abs(rescale(w) - rescale(np.array(pattern)))) / (2 * len(pattern)) for w in windows]

    return kolmogorov_smirnov(compute_distances(x), compute_distances(x[::-1]))


def ternary(x, length=3, quantile=1 / 3):
    sizes = np.sort(abs(compute_increments(x)))

    def list_words(series):
        d = np.diff(series)
        return map(tuple, list_windows(np.sign(d) * (abs(d) > sizes[int(quantile * len(sizes))]), length))

    return jensen_shannon(list_words(x), list_words(x[::-1]))


def symbolize(x, symbols):
    if len(np.unique(x[~np.isnan(x)])) <= symbols:
        return x
    return (2 * stats.rankdata(x, nan_policy="omit") - 1) * symbols // (2 * np.sum(~np.isnan(x)))


def list_words_in_both_directions(x, symbols, length, lag):
    return [
        list(map(tuple, list_windows(symbolize(x, symbols)[::direction], length, lag)))
        for direction in (1, -1)
    ]


def daw_finney_kennel(x, symbols=3, length=3, lag=1):
    p, q = (
        counts / counts.sum()
        for counts in count_patterns(*list_words_in_both_directions(x, symbols, length, lag))
    )
    return np.sum((p - q) ** 2 / (p + q))


def gaspard(x, symbols=3, length=3, lag=1):
    return kullback_leibler(*list_words_in_both_directions(x, symbols, length, lag)) / (length - 1)


def detailed_balance(x, symbols=None, lag=1):
    from statsmodels.stats.contingency_tables import SquareTable

    symbols = symbols or (32 if len(np.unique(x[~np.isnan(x)])) <= 32 else 4)
    pairs = list_windows(symbolize(x, symbols), 2, lag)
    codes = np.unique(pairs, return_inverse=True)[1].reshape(pairs.shape)
    table = np.zeros((codes.max() + 1,) * 2)
    np.add.at(table, tuple(codes.T), 1)
    return SquareTable(table + 1e-12, shift_zeros=False).symmetry().statistic / len(pairs)


def build_adjacency_matrix(x, graph, horizon=500):
    """The upper triangle of the adjacency matrix."""
    adjacency = np.zeros((len(x), len(x)), bool)
    for i, j in combinations(range(len(x)), 2):
        line = min(x[i], x[j]) if graph == "horizontal" else np.linspace(x[i], x[j], j - i + 1)[1:-1] - 1e-9
        adjacency[i, j] = j - i <= horizon and not np.isnan(x[i] + x[j]) and np.all(x[i + 1 : j] < line)
    return adjacency


def compute_degree_divergence(x, adjacency):
    return kullback_leibler(adjacency.sum(axis=1)[~np.isnan(x)], adjacency.sum(axis=0)[~np.isnan(x)])


def horizontal_visibility(x):
    return compute_degree_divergence(x, build_adjacency_matrix(x, "horizontal", len(x)))


def natural_visibility(x, horizon=500):
    return compute_degree_divergence(x, build_adjacency_matrix(x, "natural", horizon))


def local_clustering(x, graph="horizontal", horizon=500):
    adjacency = build_adjacency_matrix(x, graph, horizon)

    def compute_coefficients(rows):
        pairs = (list(combinations(np.flatnonzero(row), 2)) for row in rows[~np.isnan(x)])
        return [
            np.mean([adjacency[indices] for indices in neighbour_pairs] or 0) for neighbour_pairs in pairs
        ]

    return kolmogorov_smirnov(compute_coefficients(adjacency), compute_coefficients(adjacency.T))


def diks(x, length=3, lag=1, bandwidth=1.0):
    v = list_windows(standardize(x), length, lag) / bandwidth
    return np.mean(np.exp(-cdist(v, v, "sqeuclidean")) - np.exp(-cdist(v, v[:, ::-1], "sqeuclidean")))


def micro_trends(x, length=3, degree=1, spread=None):
    def fit_leading_coefficients(z):
        z = z if spread is None else np.array([z[t : t + spread].std() for t in range(len(z) - spread + 1)])
        return [np.polyfit(np.linspace(-1, 1, length), w, degree)[0] for w in list_windows(z, length)]

    return kolmogorov_smirnov(
        fit_leading_coefficients(standardize(x)), fit_leading_coefficients(standardize(x)[::-1])
    )


def trend_lengths(x):
    runs = [(sign, len(list(run))) for sign, run in groupby(np.sign(np.diff(x)))]
    return kullback_leibler(
        *([length for sign, length in runs if sign == direction] for direction in (1, -1))
    )


def zumbach(x, short=2, long=10, returns=False):
    windows = list_windows(standardize(x) if returns else np.diff(x), 2 * long)

    def compute_volatilities(horizon):
        both = np.sqrt([np.mean(windows[:, a : a + horizon] ** 2, axis=1) for a in (long - horizon, long)])
        return (both - both.mean()) / both.std()

    (long_past, long_future), (short_past, short_future) = (
        compute_volatilities(long),
        compute_volatilities(short),
    )
    return abs(np.mean(long_past * short_future) - np.mean(short_past * long_future))


def insideout(x, lag=1):
    def compute_mutual_information(z):
        before, after = list_windows(z, 2, lag).transpose(1, 0, 2)
        deviation = np.sqrt(np.mean(np.r_[before, after] ** 2, axis=0))
        return -np.log(1 - (before.T @ after / len(before) / np.outer(deviation, deviation)) ** 2) / 2

    return np.mean(
        (compute_mutual_information(standardize(x)) - compute_mutual_information(standardize(x)[::-1])) ** 2
    )


def entropy_production(x, states=8, lag=1):
    z = standardize(x)
    labels = 0 * z.sum(axis=1)
    for new in range(1, states):
        parts = [z[labels == label] - z[labels == label].mean(axis=0) for label in range(new)]
        widest = np.argmax([np.linalg.norm(part, 2) for part in parts])
        labels[labels == widest] = np.where(
            parts[widest] @ np.linalg.svd(parts[widest])[2][0] > 0, new, widest
        )
    return kullback_leibler(*list_words_in_both_directions(labels, states, 2, lag))


def compute_omnibus_basis(z, residuals):
    """Return directions x basis functions x time, in the series' own order, with zero where undefined."""

    def orthonormalize(columns):
        is_valid = ~np.isnan(columns[0])
        q, r = np.linalg.qr(np.column_stack([np.ones(is_valid.sum()), *(c[is_valid] for c in columns)]))
        functions = np.zeros((len(columns), *is_valid.shape))
        functions[:, is_valid] = (q * np.sign(r.diagonal()) * len(q) ** 0.5).T[1:]
        return list(functions)

    def compute_polynomials(values, width, degree):
        return orthonormalize([(values / np.hypot(1, values / width)) ** k for k in range(1, degree + 1)])

    def sum_earlier(values, is_gap, horizon):
        sums = np.zeros(len(values))
        for t in range(1, len(values)):
            sums[t] = 0 if is_gap[t - 1] else sums[t - 1] * (1 - 2 / horizon) + values[t - 1]
        return sums

    e, x = compute_polynomials(residuals, 2.5, 6), compute_polynomials(np.array([z, z]), 1.6, 3)
    peak, pairs, rises = orthonormalize([residuals**2, np.sqrt(0.1 + residuals**2)])[1], [], []
    for lag in (1, 2):
        gap_marker = 0 * np.lib.stride_tricks.sliding_window_view(z, lag + 1).sum(axis=1)
        products, d = x[0][0, lag:] * x[0][0, :-lag] + gap_marker, z[lag:] - z[:-lag] + gap_marker
        pair, d = np.nan_to_num([products - np.nanmean(products), d / np.sqrt(np.nanmean(d**2))])
        rise = d / np.hypot(1, d) - d * (d / np.hypot(1, d) @ d) / (d @ d)
        pairs.append([np.pad(pair, (lag, 0)), np.pad(pair, (0, lag))])
        rises.append([np.pad(rise, (lag, 0)), np.pad(-rise, (0, lag))])
    is_gap = np.isnan(residuals)
    sums = [
        [sum_earlier(f[0], is_gap[0], horizon), sum_earlier(f[1, ::-1], is_gap[1, ::-1], horizon)[::-1]]
        for f in e[:2]
        for horizon in (8, 32)
    ]
    return np.array([np.ones(residuals.shape), *e, peak, *x, *pairs, *rises, *sums]).swapaxes(0, 1)


def compute_omnibus_features(x):
    """The effect of each feature at the finest scale, by (name, lag), for a series without gaps."""
    z, n = standardize(x), len(x)
    covariance = np.cov(list_windows(z, 9).T, bias=True)
    covariance = (covariance + covariance[::-1, ::-1]) / 2 + 1e-4 * np.eye(9)
    fits = [np.linalg.solve(covariance[1 : p + 1, 1 : p + 1], covariance[0, 1 : p + 1]) for p in range(1, 9)]
    coef = min(
        fits,
        key=lambda a: (
            (n - 8) * log(covariance[0, 0] - a @ covariance[0, 1 : len(a) + 1]) + len(a) * log(n - 8)
        ),
    )
    lag_count = max(len(coef), 4)
    e = np.array(
        [[y[t] - coef @ y[t - len(coef) : t][::-1] for t in range(lag_count, n)] for y in (z, z[::-1])]
    )
    e = (e - e.mean()) / e.std()

    def orthonormalize(columns):
        q, r = np.linalg.qr(np.column_stack([np.ones(columns[0].size), *(c.ravel() for c in columns)]))
        return (q * np.sign(r.diagonal()) * len(q) ** 0.5).T.reshape(-1, *columns[0].shape)

    def compute_basis(values, width, degree):
        return orthonormalize([(values / np.hypot(1, values / width)) ** k for k in range(1, degree + 1)])

    def pad_start(rows):
        return np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(lag_count, 0)])

    def delay(rows, lag):
        return np.pad(rows, ((0, 0), (lag, 0)))[:, :n]

    def compute_weighted_sums(rows, horizon):
        return sum(delay(rows, k) * (1 - 2 / horizon) ** (k - 1) for k in range(1, n))

    def compute_pair_products(lag):
        products = level_basis[1][:, lag:] * level_basis[1][:, :-lag]
        return np.pad(products - products.mean(), ((0, 0), (lag, 0)))

    def compute_clipped_increments(lag):
        d = compute_increments(z, lag) / np.sqrt(np.mean(compute_increments(z, lag) ** 2))
        curve = d / np.hypot(1, d)
        curve -= d * (curve @ d) / (d @ d)
        return np.pad([curve, -curve[::-1]], ((0, 0), (lag, 0)))

    residual_basis, level_basis = (
        pad_start(compute_basis(e, 2.5, 6)),
        compute_basis(np.array([z, z[::-1]]), 1.6, 3),
    )
    raw = pad_start(e)
    shift = np.argmax([abs(raw[0, s:] @ raw[1, ::-1][: n - s]) for s in range(len(coef) + 1)])
    marginal = {"skew": 3, "tails": 4, "fine skew": 5, "fine shape": 6}
    products = {(f"{name} of the residuals", 1): [(residual_basis[k], shift)] for name, k in marginal.items()}
    products["peak of the residuals", 1] = [
        (pad_start(orthonormalize([e**2, np.sqrt(0.1 + e**2)])[2]), shift)
    ]
    lagged = {
        "quadratic dependence": (1, 2, 4),
        "cubic dependence": (1, 3, 4),
        "skew after a level": (3, 1, 1),
    }
    lagged |= {"volatility after a level": (2, 1, 2), "volatility after a swing": (2, 2, 3)}
    for name, (current, past, lags) in lagged.items():
        products |= {
            (name, k): [(residual_basis[current] * delay(level_basis[past], k), k)]
            for k in range(1, lags + 1)
        }
    for k in (1, 2):
        products["balance of rises and falls", k] = [(compute_clipped_increments(k), k)]
    products["interaction of two lags", 2] = [(residual_basis[1] * delay(compute_pair_products(1), 1), 1)]
    products["interaction of two lags", 3] = [
        (residual_basis[1] * delay(compute_pair_products(3 - k), k), k) for k in (2, 1)
    ]
    for h in (8, 32):
        products["volatility after a move", h] = [
            (residual_basis[2] * compute_weighted_sums(residual_basis[1], h), shift)
        ]
        products["moves after volatility", h] = [
            (residual_basis[1] * compute_weighted_sums(residual_basis[2], h), shift)
        ]
    terms = {key: [p[0, s:] - p[1, s:][::-1] for p, s in entries] for key, entries in products.items()}
    return {key: [t.sum() / np.sqrt(n * (t @ t)) for t in entries] for key, entries in terms.items()}
