"""A two-dimensional billiard simulation."""

from dataclasses import dataclass

import numpy as np

from arrowts._utils.arrays import Floats

SUBSTEP_COUNT = 8
RESTITUTION = 0.85
EPSILON = 1e-12
MIN_FLIGHT_DURATION = 0.01  # fraction of the first flight, below which a bouncing ball is at rest
# Ranges of uniform draws: the first is a fraction of the table's size, and the others are in ball radii.
APEX_RANGE, SPACING_RANGE, AIM_OFFSET_RANGE, SPEED_RANGE = (0.42, 0.58), (2.1, 2.3), (0.3, 0.9), (0.3, 0.45)
ROW_SPACING = 0.9  # fraction of the spacing within a row of the rack
APPROACH_FRACTION = 0.38  # the cue ball's distance from the rack, over the table's shorter side
MIN_APPROACHES = 4  # the initial speed covers that distance at least this many times in a clip


@dataclass(frozen=True)
class Table:
    """The table's (height, width) and the balls' radius in pixels, and the speed lost in each frame."""

    shape: tuple[int, int]
    radius: float
    friction: float


def sample_initial_state(
    table: Table, ball_count: int, frame_count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return initial positions and velocities: a cue ball aimed at a triangular rack near the centre."""
    size = np.array(table.shape[::-1])
    heading = np.exp(2j * np.pi * rng.random())
    apex = complex(*(size * rng.uniform(*APEX_RANGE, 2)))
    rack = [(row, index - row / 2) for row in range(ball_count) for index in range(row + 1)][: ball_count - 1]
    resting = [
        apex + heading * table.radius * rng.uniform(*SPACING_RANGE) * (ROW_SPACING * r + 1j * p)
        for r, p in rack
    ]
    approach_distance = APPROACH_FRACTION * size.min()
    cue_position = apex - heading * (
        approach_distance + 1j * table.radius * rng.uniform(*AIM_OFFSET_RANGE) * rng.choice([-1, 1])
    )
    speed = max(rng.uniform(*SPEED_RANGE) * table.radius, MIN_APPROACHES * approach_distance / frame_count)
    velocity = [heading * speed] + [0j] * len(resting)
    return tuple(np.array(z).view(np.float64).reshape(-1, 2) for z in ([cue_position, *resting], velocity))  # type: ignore[return-value]


def simulate_balls(table: Table, position: Floats, velocity: Floats, frame_count: int) -> Floats:
    """Return positions (frames, balls, 2) under rolling friction and inelastic collisions."""
    position, velocity = position.copy(), velocity.copy()
    low, high = table.radius, np.array(table.shape[::-1]) - 1 - table.radius
    path = np.empty((frame_count, *position.shape))
    for step in range(frame_count * SUBSTEP_COUNT):
        if step % SUBSTEP_COUNT == 0:
            path[step // SUBSTEP_COUNT] = position
        speed = np.linalg.norm(velocity, axis=1, keepdims=True)
        velocity *= np.maximum(speed - table.friction / SUBSTEP_COUNT, 0) / np.maximum(speed, EPSILON)
        position += velocity / SUBSTEP_COUNT
        velocity[((position < low) & (velocity < 0)) | ((position > high) & (velocity > 0))] *= -RESTITUTION
        separation = position[:, None] - position
        distance = np.linalg.norm(separation, axis=2)
        for i, j in zip(*np.nonzero(np.triu(distance < 2 * table.radius, 1)), strict=True):
            normal = separation[i, j] / max(distance[i, j], EPSILON)
            impulse = (1 + RESTITUTION) / 2 * min((velocity[i] - velocity[j]) @ normal, 0) * normal
            velocity[i] -= impulse
            velocity[j] += impulse
    return path


def simulate_bounces(times: Floats, restitution: float) -> Floats:
    """Return the heights of a bouncing ball. Its first flight is from time 0 to 1, with height 1."""
    heights, start, duration = np.zeros(len(times)), 0.0, 1.0
    while start < times[-1] and duration > MIN_FLIGHT_DURATION:
        heights += 4 * np.maximum((times - start) * (start + duration - times), 0)
        start, duration = start + duration, duration * restitution
    return heights
