"""`auto` on series, out of source: python -m benchmarks.series_direction COMMAND [DIRECTORY]

COMMAND is development, holdout, domains, textbook, nulls or adaptation. DIRECTORY holds the fold models of
`python -m training.series`. `nulls` needs only the pretrained model.
"""

import sys
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import arrowts
from arrowts.stats.proportions import estimate_clustered_proportion
from benchmarks.broad import score_verdict, summarize_outcomes
from tests.reference.processes import NULLS, OTHER_NULLS, PERIODIC_NULLS, TEXTBOOK, UNSEEN, stack_channels
from training.series.folds import DEFAULT_DIRECTORY, EXCLUDED_FAMILIES, FOLD_COUNT, HOLDOUT_FOLD
from training.series.sources import load_series_table

CONFIDENCE_EDGES = np.linspace(0.5, 1, 6)
TEXTBOOK_LENGTHS, TEXTBOOK_RUNS = (300, 1000, 3000, 10_000), 15
NULL_CELLS = ((1, 300, 100), (1, 3000, 60), (8, 500, 25), (200, 300, 2))  # channels, length, runs
ADAPTATION_SIZE, MIN_ADAPTATION_GROUPS = 5, 10


@cache
def load_fold_model(directory, fold):
    return arrowts.load_model(directory / f"fold-{fold}.npz")


def classify_rows(rows, get_model):
    verdicts = [
        arrowts.direction(x, get_model(fold), threads=1)
        for x, fold in zip(rows["values"], rows.fold, strict=True)
    ]
    outcomes = [score_verdict(v) | {"confidence": max(v.probability, 1 - v.probability)} for v in verdicts]
    return rows.join(pd.DataFrame(outcomes, rows.index))


def summarize(rows):
    """Each collection has equal weight, and the intervals treat a source as one cluster."""
    return summarize_outcomes(rows, rows.weight, rows.source)


def summarize_reliability(rows):
    weights = (rows.weight / rows.weight.sum()).to_numpy()
    accuracy = estimate_clustered_proportion(rows.correct.to_numpy(), weights, pd.factorize(rows.source)[0])
    return {
        "n": len(rows),
        "stated": f"{weights @ rows.confidence:.1%}",
        "correct": "{:.1%} ({:.0%}-{:.0%})".format(*accuracy),
    }


def iter_real_tables(directory, folds, column):
    rows = load_series_table().query("corpus == 'series_broad' and fold in @folds")
    rows = classify_rows(rows, partial(load_fold_model, directory))
    yield {"all": summarize(rows)} | {name: summarize(subset) for name, subset in rows.groupby(column)}
    bins = pd.cut(rows.confidence, CONFIDENCE_EDGES, include_lowest=True)
    yield {name: summarize_reliability(subset) for name, subset in rows.groupby(bins, observed=True)}


def count_verdicts(process, model, lengths=TEXTBOOK_LENGTHS):
    rng = np.random.default_rng(2027)
    directions = [
        arrowts.direction(process(n, rng), model).direction for n in lengths for _ in range(TEXTBOOK_RUNS)
    ]
    return f"{directions.count('forward')} / {directions.count('backward')} of {len(directions)}"


def iter_textbook_tables(directory):
    """Correct / incorrect verdicts of the pretrained model, and of one trained without the family."""
    folds = {family: fold for fold, families in EXCLUDED_FAMILIES.items() for family in families}
    yield {
        name: {
            "pretrained": count_verdicts(process, "auto"),
            "family left out": count_verdicts(process, load_fold_model(directory, folds[family])),
        }
        for name, (family, process) in TEXTBOOK.items()
    }
    yield {name: {"pretrained": count_verdicts(process, "auto")} for name, process in UNSEEN.items()}


def iter_null_tables(_):
    """The verdicts on reversible processes, by the number of independent channels and the length."""
    rng = np.random.default_rng(2027)

    def count_decided(process, channel_count, length, runs):
        draws = (stack_channels(process, channel_count)(length, rng) for _ in range(runs))
        return sum(arrowts.direction(x, axis=0).direction != "undecided" for x in draws)

    yield {
        name: {"{} x {}, of {}".format(*cell): count_decided(process, *cell) for cell in NULL_CELLS}
        for name, process in (NULLS | OTHER_NULLS | PERIODIC_NULLS).items()
    }


def iter_adaptation_tables(directory):
    """Fit the last layer to five groups of an unseen collection, and score its other groups."""
    before, after, seconds = [], [], []
    for _, rows in load_series_table().query("corpus == 'series_broad'").groupby("collection"):
        if rows.group.nunique() >= MIN_ADAPTATION_GROUPS:
            train = rows.sample(frac=1, random_state=0).drop_duplicates("group")[:ADAPTATION_SIZE]
            test, start = rows[~rows.group.isin(train.group)], load_fold_model(directory, rows.fold.iloc[0])
            test, start_time = test.assign(weight=1 / len(test)), time.process_time()
            model = arrowts.ArrowClassifier(start=start, threads=1).fit(list(train["values"]))
            seconds.append(time.process_time() - start_time)
            for outcomes, estimator in ((before, start), (after, model)):
                verdicts = estimator.verdicts(list(test["values"]))
                outcomes.append(test.join(pd.DataFrame(map(score_verdict, verdicts), test.index)))
    print(f"{len(seconds)} collections; the median fit takes {np.median(seconds):.2f} s")
    for name, outcomes in {"before": pd.concat(before), "after": pd.concat(after)}.items():
        yield {
            name: summarize(outcomes),
            f"{name}, holdout fold": summarize(outcomes[outcomes.fold == HOLDOUT_FOLD]),
        }


COMMANDS = {
    "development": partial(iter_real_tables, folds=range(1, FOLD_COUNT), column="fold"),
    "holdout": partial(iter_real_tables, folds=[HOLDOUT_FOLD], column="fold"),
    "domains": partial(iter_real_tables, folds=range(FOLD_COUNT), column="domain"),
    "textbook": iter_textbook_tables,
    "nulls": iter_null_tables,
    "adaptation": iter_adaptation_tables,
}

if __name__ == "__main__":
    for table in COMMANDS[sys.argv[1]](Path(*sys.argv[2:] or [DEFAULT_DIRECTORY])):
        print(pd.DataFrame(table).T.to_string(), flush=True)
