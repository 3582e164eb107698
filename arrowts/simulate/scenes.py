"""Rendered clips whose direction is known."""

import numpy as np

from arrowts._utils.arrays import Seed
from arrowts._utils.errors import check_count, check_number
from arrowts.io.clip import Video
from arrowts.simulate.balls import Table, sample_initial_state, simulate_balls, simulate_bounces
from arrowts.simulate.innovations import Noise
from arrowts.simulate.processes import ar
from arrowts.simulate.rendering import Scene, render_scene

BACKGROUND_CONTRAST = 40  # grey levels, for a scene without objects
MIN_TABLE_SIDE, MAX_BALLS = 16, 11
BALL_RADIUS_RANGE = (0.05, 0.07)  # fractions of the shorter side of the frame
BOUNCING_RADIUS_RANGE = (0.03, 0.06)
FLIGHT_DURATION_RANGE = (20, 32)  # frames
MIN_RESTITUTION = 0.1
DISC_RADIUS = 0.2  # fraction of the spacing between discs
VELOCITY_AR_COEF = (0.7, -0.2)
VELOCITY_SCALE = 0.6  # pixels per frame


def shaky_clip(
    frames: int = 60,
    shape: tuple[int, int] = (120, 160),
    *,
    shake: float = 3.0,
    readout: float = 0.8,
    noise: float = 1.0,
    rng: Seed = 0,
) -> Video:
    """Render a static textured background, seen by a shaking camera with a rolling shutter.

    The shake is a Gaussian process, and so reversible: only the rolling shutter gives the clip a direction.

    Parameters
    ----------
    frames : int
        The number of frames.
    shape : (int, int)
        Height and width.
    shake : float
        The standard deviation of the camera's position, in pixels.
    readout : float
        The time from reading the top row to reading the bottom one, in frames. 0 is a global shutter.
    noise : float
        The standard deviation of the sensor noise, in 8-bit grey levels.
    rng : int or numpy.random.Generator
        The seed or generator. The default seed is fixed.

    Returns
    -------
    Video
        A clip of uint8 grey frames.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.direction(arrowts.simulate.shaky_clip()).direction
    'forward'
    """
    empty_paths, generator = np.empty((check_count("frames", frames, 1), 0, 2)), np.random.default_rng(rng)
    return render_scene(
        empty_paths,
        0,
        shape,
        generator,
        shake=shake,
        readout=readout,
        noise=noise,
        background_contrast=BACKGROUND_CONTRAST,
    ).video


def rolling_balls(
    frames: int = 80,
    shape: tuple[int, int] = (180, 240),
    *,
    balls: int = 4,
    friction: float = 0.03,
    shake: float = 0.0,
    readout: float = 0.0,
    noise: float = 1.0,
    rng: Seed = 0,
) -> Scene:
    """Render a billiard break from above, with inelastic collisions and rolling friction.

    The seed sets the balls' size, heading, speed and texture. The texture does not rotate.

    Parameters
    ----------
    frames, shape, shake, readout, noise, rng
        As in :func:`shaky_clip`.
    balls : int
        The number of balls, from 1 to 11.
    friction : float
        The deceleration, in pixels per frame squared.

    Returns
    -------
    Scene
        With ``video``, and the ground truth ``tracks`` and ``flow(frame)``.

    Examples
    --------
    >>> import arrowts
    >>> scene = arrowts.simulate.rolling_balls(12, balls=3)
    >>> len(scene.video), scene.tracks.shape, scene.flow(0).shape
    (12, (12, 3, 2), (180, 240, 2))
    """
    generator, frames = np.random.default_rng(rng), check_count("frames", frames, 1)
    table = Table(
        shape,
        check_count("shape", min(shape), MIN_TABLE_SIDE) * generator.uniform(*BALL_RADIUS_RANGE),
        friction,
    )
    paths = simulate_balls(
        table,
        *sample_initial_state(table, check_count("balls", balls, 1, MAX_BALLS), frames, generator),
        frames,
    )
    return render_scene(paths, table.radius, shape, generator, shake=shake, readout=readout, noise=noise)


def bouncing_ball(
    frames: int = 80,
    shape: tuple[int, int] = (180, 240),
    *,
    restitution: float = 0.85,
    shake: float = 0.0,
    readout: float = 0.0,
    noise: float = 1.0,
    rng: Seed = 0,
) -> Scene:
    """Render a ball that bounces on a floor, from the side.

    The seed sets the ball's size, its horizontal velocity, the duration of the first flight and the texture.

    Parameters
    ----------
    frames, shape, shake, readout, noise, rng
        As in :func:`shaky_clip`.
    restitution : float
        The vertical speed after an impact over that before it, from 0.1 to under 1.

    Returns
    -------
    Scene
        With ``video``, and the ground truth ``tracks`` and ``flow(frame)``.

    Examples
    --------
    >>> import arrowts
    >>> verdict = arrowts.direction(arrowts.simulate.bouncing_ball(60, (90, 120)).video)
    >>> verdict.direction, verdict.details["decisive_evidence"]
    ('forward', 'physics')
    """
    generator, frames = np.random.default_rng(rng), check_count("frames", frames, 1)
    check_number("restitution", restitution, MIN_RESTITUTION, 1)
    radius = check_count("shape", min(shape), MIN_TABLE_SIDE) * generator.uniform(*BOUNCING_RADIUS_RANGE)
    first_flight = generator.uniform(*FLIGHT_DURATION_RANGE)
    heights = simulate_bounces(np.arange(frames) / first_flight + generator.uniform(0.1, 0.6), restitution)
    floor, (start, stop) = shape[0] - 2 * radius, shape[1] * generator.uniform(0.2, 0.8, 2)
    path = np.column_stack([np.linspace(start, stop, frames), floor - (floor - 2 * radius) * heights])
    return render_scene(path[:, None], radius, shape, generator, shake=shake, readout=readout, noise=noise)


def wandering_discs(
    frames: int = 200,
    shape: tuple[int, int] = (180, 240),
    *,
    discs: int = 4,
    drive: Noise = "exponential",
    shake: float = 0.0,
    readout: float = 0.0,
    noise: float = 1.0,
    rng: Seed = 0,
) -> Scene:
    """Render textured discs whose velocities are AR(2) processes, with coefficients 0.7 and -0.2.

    Parameters
    ----------
    frames, shape, shake, readout, noise, rng
        As in :func:`shaky_clip`.
    discs : int
        The number of discs.
    drive : str, callable or scipy.stats distribution
        The distribution of the innovations; see :func:`noise`. With "gaussian", the motion is reversible.

    Returns
    -------
    Scene
        With ``video``, and the ground truth ``tracks`` and ``flow(frame)``.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.simulate.wandering_discs(10, discs=2).tracks.shape
    (10, 2, 2)
    """
    generator, frames = np.random.default_rng(rng), check_count("frames", frames, 1)
    grid_side = int(np.ceil(np.sqrt(check_count("discs", discs, 1))))
    mean_positions = (np.column_stack(np.divmod(np.arange(discs), grid_side)) + 0.5) / grid_side * shape[::-1]
    velocity = np.transpose(
        [ar(VELOCITY_AR_COEF, frames, noise=drive, rng=generator) for _ in range(2 * discs)]
    )
    displacement = np.cumsum(VELOCITY_SCALE * (velocity - velocity.mean(axis=0)), axis=0).reshape(
        frames, discs, 2
    )
    paths = mean_positions + displacement - displacement.mean(axis=0)
    return render_scene(
        paths,
        DISC_RADIUS * min(shape) / grid_side,
        shape,
        generator,
        shake=shake,
        readout=readout,
        noise=noise,
    )
