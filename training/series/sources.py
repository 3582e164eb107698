"""The real series for training, with their folds and weights."""

from collections import Counter
from functools import cache

import numpy as np
import pandas as pd

from tests.support.corpus import ROOT
from training.series.folds import FOLD_COUNT

RELATED_SOURCES = {"physiology_misc": "abp_icu"}


def _iter_rows(corpus_name):
    manifest = pd.read_csv(ROOT / corpus_name / "manifest.csv")
    for collection, rows in manifest.groupby("collection"):
        with np.load(ROOT / corpus_name / rows.iloc[0].get("file", f"{collection}.npz")) as arrays:
            for row in rows.itertuples():
                source = getattr(row, "source", RELATED_SOURCES.get(collection, collection))
                names = corpus_name, source, collection, row.domain, str(row.group), row.key
                yield from ((*names, x) for x in arrays[row.key].reshape(row.n, -1).T.astype(float))


def _assign_folds(table):
    """Give each source, largest first, the fold with the fewest collections of its domains, then overall."""
    domains = table.drop_duplicates("collection").groupby("source").domain.agg(list)
    counts, folds = [Counter() for _ in range(FOLD_COUNT)], {}
    for source, names in sorted(domains.items(), key=lambda item: -len(item[1])):
        loads = [(sum(count[name] for name in set(names)), count.total()) for count in counts]
        folds[source] = loads.index(min(loads))
        counts[folds[source]].update(names)
    return table.source.map(folds)


@cache
def load_series_table():
    """Return a row for each channel of both corpora. `weight` sums to 1 in each collection."""
    columns = ["corpus", "source", "collection", "domain", "group", "key", "values"]
    table = pd.DataFrame([*_iter_rows("series_broad"), *_iter_rows("series")], columns=columns)
    return table.assign(
        fold=_assign_folds(table), weight=1 / table.groupby("collection").key.transform("size")
    )
