"""Innovation distributions for simulated processes."""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.special import gamma

from arrowts._utils.arrays import Floats, Seed, as_sample
from arrowts._utils.errors import InputError, check_choice, check_count

Sampler = Callable[[Generator, int], ArrayLike]


@runtime_checkable
class Distribution(Protocol):
    """A frozen distribution from `scipy.stats`."""

    def rvs(self, *args: Any, **kwargs: Any) -> Any:
        """Draw values."""

    def ppf(self, q: Any) -> Any:
        """Return quantiles."""


Noise = str | Sampler | Distribution

MAX_EXPONENT = 50

# Each has mean 0 and variance 1.
NAMED_SAMPLERS: dict[str, Sampler] = {
    "gaussian": lambda rng, n: rng.standard_normal(n),
    "uniform": lambda rng, n: rng.uniform(-(3**0.5), 3**0.5, n),
    "laplace": lambda rng, n: rng.laplace(0, 0.5**0.5, n),
    "exponential": lambda rng, n: rng.exponential(1, n) - 1,
    "gamma": lambda rng, n: (rng.gamma(4, 1, n) - 4) / 2,
    "t3": lambda rng, n: rng.standard_t(3, n) / 3**0.5,
    "t5": lambda rng, n: rng.standard_t(5, n) * 0.6**0.5,
    "bimodal": lambda rng, n: rng.normal(rng.choice([-0.8, 0.8], n), 0.6),
    "contaminated": lambda rng, n: rng.normal(0, np.where(rng.random(n) < 0.1, 3.0, 1.0)) / 1.8**0.5,
}


def signed_power(r: float) -> Sampler:
    """Return a sampler of the noise ``sign(Z) * |Z|**r`` for a standard Gaussian Z, scaled to variance 1.

    It is bimodal for ``r < 1``, Gaussian for ``r = 1``, and leptokurtic for ``r > 1``. The variance before
    scaling is ``2**r * gamma(r + 1/2) / sqrt(pi)``.

    Parameters
    ----------
    r : float
        The exponent; above 0 and at most 50.

    Returns
    -------
    callable
        A function ``(rng, n) -> values``, for use as a `noise` argument.

    Examples
    --------
    >>> from arrowts import simulate
    >>> simulate.ar(0.618, 100, noise=simulate.signed_power(1.5)).shape
    (100,)
    """
    if not 0 < r <= MAX_EXPONENT:
        raise InputError(f"r must be above 0 and at most {MAX_EXPONENT}; got {r!r}")
    standard_deviation = np.sqrt(2**r * gamma(r + 0.5) / np.sqrt(np.pi))

    def draw_samples(rng: Generator, n: int) -> Floats:
        z = rng.standard_normal(n)
        return np.sign(z) * np.abs(z) ** r / standard_deviation

    return draw_samples


def noise(kind: Noise, n: int, *, rng: Seed = 0) -> Floats:
    """Draw independent and identically distributed values.

    Parameters
    ----------
    kind : str, callable or scipy.stats distribution
        A function ``(rng, n) -> values``, a frozen distribution, or a name. Named noise has mean 0 and
        variance 1: "gaussian", "uniform", "laplace", "exponential", "gamma" (shape 4), "t3", "t5",
        "bimodal" (two Gaussians) or "contaminated" (a tenth of the draws have three times the scale).
    n : int
        The number of samples.
    rng : int or numpy.random.Generator
        The seed or generator. The default seed is fixed.

    Returns
    -------
    ndarray
        Shape ``(n,)``.

    Examples
    --------
    >>> import scipy.stats
    >>> from arrowts import simulate
    >>> simulate.noise("laplace", 5).shape, simulate.noise(scipy.stats.cauchy(), 5).shape
    ((5,), (5,))
    """
    generator, n = np.random.default_rng(rng), check_count("n", n, 1)
    if hasattr(kind, "rvs") and isinstance(kind, Distribution):  # the protocol check alone is slow
        values = kind.rvs(size=n, random_state=generator)
    elif callable(kind):
        values = kind(generator, n)
    else:
        check_choice("noise", kind, NAMED_SAMPLERS)
        values = NAMED_SAMPLERS[kind](generator, n)
    return as_sample(values, "noise", min_length=n)[:n]
