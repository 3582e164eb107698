"""From a BIDS directory to a corrected comparison and its page."""

import html
import json
import shutil

import pandas as pd
import pytest
from distributed import Client
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

import arrowts
from arrowts._utils.parallel import Workers
from arrowts.batches.runner import open_batch
from arrowts.batches.tasks import Task
from arrowts.cli import app
from arrowts.cli.arguments import parse_function
from arrowts.io.result_table import read_rows
from tests.support.bids_study import OCCIPITAL_CHANNELS, write_study

FUNCTION_SOURCE = "import numpy as np\ndef falls(x, lag=1):\n    return np.mean(x[lag:] < x[:-lag])\n"
DESIGN = ("--by", "task", "--paired")


def run_command(*arguments, exit_code=0):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == exit_code, result.output
    return result


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A directory with the data set, a user's function, and the table of the first command."""
    directory = tmp_path_factory.mktemp("study")
    write_study(directory / "bids", 7)
    (directory / "mine.py").write_text(FUNCTION_SOURCE)
    options = ("--method", f"{directory}/mine.py:falls", "--band", "0-60", "--resamples", 0, "--jobs", 1)
    run_command("irreversibility", directory / "bids", *options, "--out", directory / "table.csv")
    return directory


def test_the_saved_table_gives_a_corrected_paired_comparison(study, tmp_path):
    table = pd.read_csv(study / "table.csv", dtype=str)
    assert (table.subject.nunique(), set(table.task), set(table.method)) == (7, {"rest", "task"}, {"falls"})
    outputs = ("--out", tmp_path / "tests.csv", "--plot", tmp_path / "maps.svg")
    result = run_command(
        "compare", study / "table.csv", *DESIGN, "--correction", "cluster", "--json", *outputs
    )
    overall, *parts = map(json.loads, result.stdout.splitlines())
    assert (overall["level"], overall["pvalue"], overall["names"]) == ("overall", 2 / 128, ["rest", "task"])
    assert [part["channel"] for part in parts if part["corrected_pvalue"] <= 0.05] == OCCIPITAL_CHANNELS
    saved = pd.read_csv(tmp_path / "tests.csv")
    assert saved.statistic.tolist() == pytest.approx([row["statistic"] for row in (overall, *parts)])
    assert saved.cluster.dropna().tolist().count(1) == 3
    assert "White dots: cluster p" in (tmp_path / "maps.svg").read_text()
    text = run_command("compare", study / "table.csv", *DESIGN, "--correction", "cluster").stdout
    assert "3 of 12 tests of channels have cluster p <= 0.05" in text


def test_an_edited_table_and_the_participants_define_groups(study, tmp_path):
    table = pd.read_csv(study / "table.csv", dtype=str)
    table.assign(state=table.task.map({"rest": "=A1", "task": "\x1b[2J"})).to_csv(tmp_path / "t.csv", sep=";")
    result = run_command("compare", tmp_path / "t.csv", "--by", "state", "--paired")
    assert result.stdout.startswith(r"Group \x1b[2J is more irreversible than =A1")
    people = "participant_id\tarm\n" + "".join(f"sub-{k:02}\t{'xy'[k % 2]}\n" for k in range(1, 8))
    (study / "bids" / "participants.tsv").write_text(people)
    result = run_command("compare", study / "table.csv", "--by", "arm", "--where", "task=rest", "--json")
    assert list(json.loads(result.stdout.splitlines()[0])["a"]) == ["02", "04", "06"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "with --by"),
        (("--by", "task"), "--paired"),
        ((*DESIGN, "--where", "x"), "must be like"),
        ((*DESIGN, "--method", "no.py:f"), "cannot load"),
    ],
)
def test_wrong_usage_has_exit_status_2(study, arguments, message):
    assert message in run_command("compare", study / "table.csv", *arguments, exit_code=2).output


def test_the_output_never_replaces_the_input(study):
    arguments = ("compare", study / "table.csv", *DESIGN, "--out", study / "table.csv", "--overwrite")
    assert "both an input and an output" in run_command(*arguments, exit_code=2).output


def test_the_page_of_a_table_has_scalp_maps_and_methods(study, tmp_path):
    run_command("report", study / "table.csv", "--correction", "max-t", "--out", tmp_path / "r.html")
    page = html.unescape((tmp_path / "r.html").read_text())
    assert "7 subjects, 14 recordings, 12 channels, 1 band. Group task is more irreversible than rest" in page
    assert (page.count("<img"), page.count("Not shown")) == (3, 0)
    assert "Scalp maps of the standardised difference" in page
    assert "by the function falls in each of 12 channels, sampled at 128 Hz" in page
    assert "all 128 sign flips" in page
    assert "Nichols and Holmes" in page


def test_the_page_of_recordings_takes_bands_and_escapes_names(study, tmp_path):
    files = {
        f"sub-<b>{k}_task-{task}": arrowts.read(next(study.glob(f"bids/*{k}/eeg/*-{task}_eeg.edf")))
        for k in (1, 2, 3)
        for task in ("rest", "task")
    }
    options = {"band": ["beta", "gamma"], "measure": "porta", "by": "task", "paired": True, "pictures": 0}
    entries = arrowts.report.write(files, tmp_path / "r.html", "cumulant", **options)
    assert [part.band for part in entries[0].test.parts] == ["beta", "gamma"]
    page = (tmp_path / "r.html").read_text()
    assert ("<b>1" in page, "&lt;b&gt;1" in page, page.count("<img")) == (False, True, 4)
    assert "the measure porta (Porta and others, 2008)" in page
    with pytest.raises(arrowts.InputError, match="both groups"):
        arrowts.report.write(files, tmp_path / "r.html", by="task")


def test_a_users_function_on_dask_equals_the_local_result(study):
    function, expected = parse_function(f"{study}/mine.py:falls"), arrowts.read_results(study / "table.csv")
    options = {"method": function, "band": ["0-60"]}
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with Client(n_workers=1, threads_per_worker=1, **settings) as client:
        table = arrowts.batch(
            study / "bids", "irreversibility", parts=True, resamples=0, client=client, **options
        )
        comparison = arrowts.compare(study / "bids", by="task", paired=True, client=client, **options)
        verdicts = arrowts.batch(expected.path[0], method=function, client=client)
    assert_frame_equal(table, expected, check_exact=True)
    assert_frame_equal(comparison.to_frame(), arrowts.compare(expected, by="task", paired=True).to_frame())
    assert verdicts.score[0] == arrowts.direction(expected.path[0], function).score


def test_a_table_resumes_with_the_same_function_only(study, tmp_path):
    def resume(source):
        (tmp_path / "mine.py").write_text(source)
        options = {"method": parse_function(f"{tmp_path}/mine.py:falls"), "band": ["0-60"], "resamples": 0}
        paths = [read_rows(study / "table.csv")[0]["path"]]
        table_path = shutil.copy(study / "table.csv", study / "copy.csv")
        with open_batch(
            Task("irreversibility", options, True), paths, Workers(), table_path, False
        ) as results:
            return next(results).result

    assert resume(f"# a comment\n{FUNCTION_SOURCE}") is None
    with pytest.raises(arrowts.InputError, match="other settings"):
        resume(FUNCTION_SOURCE.replace("<", ">"))
