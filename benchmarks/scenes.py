"""The paper's methods on rendered scenes: python -m benchmarks.scenes"""

from collections import Counter

import arrowts
from arrowts import simulate
from tests.support.accuracy import render_collision_videos

if __name__ == "__main__":
    for method in ("flow-words", "causation", "soe"):
        result = arrowts.evaluate(method, render_collision_videos(26), protocol="leave-one-out")
        print(
            method, "forced", result.balanced_accuracy, "decided", result.coverage, "right", result.precision
        )
    for restitution in (0.6, 0.75, 0.9):
        scenes = (simulate.bouncing_ball(restitution=restitution, rng=seed) for seed in range(20))
        print(
            "auto on bounces",
            restitution,
            dict(Counter(arrowts.direction(s.video).direction for s in scenes)),
        )
    for drive in ("exponential", "laplace", "uniform", "gaussian"):
        scenes = (
            simulate.wandering_discs(200, (120, 160), discs=1 + k % 4, drive=drive, rng=100 + k)
            for k in range(20)
        )
        verdicts = [arrowts.direction(scene.video, "ar-tracks") for scene in scenes]
        direction_counts = dict(Counter(verdict.direction for verdict in verdicts))
        print("ar-tracks", drive, direction_counts, "forced", sum(verdict.score > 0 for verdict in verdicts))
