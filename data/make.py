"""Regenerate the sample files in this directory: python data/make.py"""

from pathlib import Path

import av
import edfio
from statsmodels.datasets import macrodata, sunspots

from arrowts import simulate

OUTPUT_DIRECTORY = Path(__file__).parent


def write_sunspots():
    table = sunspots.load_pandas().data.rename(columns={"YEAR": "year", "SUNACTIVITY": "sunspots"})
    table.astype({"year": int}).to_csv(OUTPUT_DIRECTORY / "sunspots.csv", index=False)


def write_unemployment():
    table = macrodata.load_pandas().data
    dates = [
        f"{year:.0f}-{3 * quarter - 2:02.0f}-01" for year, quarter in table[["year", "quarter"]].to_numpy()
    ]
    table.assign(date=dates, unemployment=table.unemp).to_csv(
        OUTPUT_DIRECTORY / "unemployment.csv", columns=["date", "unemployment"], index=False
    )


def write_edf():
    signals = [
        edfio.EdfSignal(
            10 * simulate.ar([1.2, -0.6], 128 * 20, noise=noise, rng=number),
            sampling_frequency=128,
            label=f"Sim {number}",
            physical_dimension="uV",
        )
        for number, noise in enumerate(("laplace", "gamma", "uniform", "gaussian"), 1)
    ]
    edfio.Edf(signals).write(OUTPUT_DIRECTORY / "simulated.edf")


def write_clip():
    clip = simulate.shaky_clip()
    with av.open(OUTPUT_DIRECTORY / "shaky.mp4", "w") as container:
        stream = container.add_stream(
            "libx264", rate=30, width=clip.width, height=clip.height, options={"crf": "20"}
        )
        for frame in clip:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        container.mux(stream.encode())


if __name__ == "__main__":
    write_sunspots()
    write_unemployment()
    write_edf()
    write_clip()
