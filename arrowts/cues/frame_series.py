"""Lead-lag and skewness cues in the time series of a shot's frame statistics, and the context variables."""

from collections.abc import Callable
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from arrowts._utils.arrays import Floats
from arrowts.cues.frame_statistics import CAMERA_VALUE_COUNT, STATISTIC_COUNT, FrameStatistics
from arrowts.video.camera import COEFFICIENT_COUNT
from arrowts.video.shutter import MIN_STEPS, compute_shear_agreement

# Noise floors, added before a division or a logarithm.
GAIN_FLOOR = 0.02  # grey levels
PAN_FLOOR = 0.05  # pixels a step
LOG_RATIO_FLOOR = 0.005
CORNER_COUNT_FLOOR = 0.5
LOST_FRACTION_FLOOR = 0.002
STATISTIC_FLOOR, GREY_LEVEL_FLOOR = 0.01, 0.1

MIN_CAMERA_MOTION = 0.15  # source pixels a step; the tracker's noise stays below this
BASELINE_SIGMA_PER_LAG = 3  # of the Gaussian high-pass filter in a lead-lag cue
SHORT_LAG, LONG_LAG = 3, 8  # steps
SHORT_SIGMA, LONG_SIGMA = 5, 16  # steps
SHEAR_CUE = "camera shear"
ZOOM_COLUMN = 2  # of the camera's motion parameters


class FrameSeries:
    """The frame statistics of one shot, each as a time series with one value for each step."""

    def __init__(self, statistics: Floats) -> None:
        forward, backward, camera, has_motion, upscaling = np.split(
            statistics.T, [STATISTIC_COUNT, 2 * STATISTIC_COUNT, -2, -1]
        )
        self._forward = dict(zip(FrameStatistics._fields, forward, strict=True))
        self._backward = dict(zip(FrameStatistics._fields, backward, strict=True))
        self._has_motion = has_motion[0] > 0
        self._min_acceleration = MIN_CAMERA_MOTION * upscaling[0]
        self.camera, self.sideways_camera = np.hsplit(camera.T, [CAMERA_VALUE_COUNT])

    def get_odd_part(self, name: str) -> Floats:
        """Return the component of a statistic that is antisymmetric under time reversal."""
        return (self._forward[name] - self._backward[name]) / 2

    def get_even_part(self, name: str) -> Floats:
        """Return the component of a statistic that is symmetric under time reversal."""
        return (self._forward[name] + self._backward[name]) / 2

    def get_log(self, name: str, floor: float = STATISTIC_FLOOR) -> Floats:
        """Return the logarithm of a statistic's even part plus `floor`."""
        return np.log(self.get_even_part(name) + floor)

    def get_log_pan(self) -> Floats:
        """Return the logarithm of the camera's speed."""
        return np.log(np.hypot(self.get_odd_part("pan_x"), self.get_odd_part("pan_y")) + PAN_FLOOR)

    def get_log_shake(self) -> Floats:
        """Return the logarithm of the magnitude of the camera's acceleration."""
        return np.log(self._compute_acceleration() + PAN_FLOOR)

    def get_zoom(self) -> Floats:
        """Return the rate of magnification, in pixels over the image height."""
        return np.nan_to_num(self.camera[:, ZOOM_COLUMN])

    def mask_moving_steps(self) -> NDArray[np.bool_]:
        """Return True for each step with object motion, camera acceleration or zoom."""
        has_shake = self._compute_acceleration() > self._min_acceleration
        return self._has_motion | has_shake | (np.abs(self.get_zoom()) > MIN_CAMERA_MOTION)

    def _compute_acceleration(self) -> Floats:
        magnitudes = np.hypot(
            *(np.diff(np.pad(self.get_odd_part(name), 1, "edge")) for name in ("pan_x", "pan_y"))
        )
        return magnitudes[:-1] + magnitudes[1:]


def _compress_outliers(x: Floats, floor: float) -> Floats:
    """Bound a series with tanh, so that a few steps cannot dominate its sum."""
    return np.tanh(x / (2 * np.abs(x).mean() + floor))


def _compute_central_difference(x: Floats, lag: int) -> Floats:
    padded = np.pad(x, lag, "edge")
    return padded[2 * lag :] - padded[: -2 * lag]


def _apply_highpass_filter(x: Floats, sigma: float) -> Floats:
    return x - gaussian_filter1d(x, sigma)


def _compute_lead_terms(first: Floats, second: Floats, lag: int, floor: float = LOG_RATIO_FLOOR) -> Floats:
    """Return terms that are positive where `first` leads `second`."""
    first_leads, second_leads = (
        _compress_outliers(_apply_highpass_filter(x, BASELINE_SIGMA_PER_LAG * lag), floor)
        * _compress_outliers(_compute_central_difference(y, lag), floor)
        for x, y in ((first, second), (second, first))
    )
    return (first_leads - second_leads) / 2


def _compute_skewness_terms(x: Floats, lag: int) -> Floats:
    """Return terms that are positive for fast onsets and slow decays."""
    increments = _compress_outliers(_compute_central_difference(x, lag), LOG_RATIO_FLOOR)
    return increments**3 - increments / 2


def compute_camera_shear_terms(camera: Floats) -> Floats:
    """Return the rolling-shutter terms of the camera's motion parameters, with zero where they are NaN."""
    terms = []
    for is_missing, run in groupby(camera, key=lambda row: np.isnan(row[0])):
        rows = np.array(list(run))
        if is_missing or len(rows) < MIN_STEPS:
            terms.append(np.zeros(len(rows)))
        else:
            terms.append(
                np.pad(
                    compute_shear_agreement(rows[:, :COEFFICIENT_COUNT], rows[:, COEFFICIENT_COUNT:]).terms, 1
                )
            )
    return np.concatenate(terms)


def _compute_exposure_feedback_terms(series: FrameSeries, name: str, sigma: float) -> Floats:
    """Return terms that are positive where the gain falls while the brightness is above its baseline."""
    change = series.get_odd_part(name)
    brightness = _apply_highpass_filter(np.cumsum(change) - change / 2, sigma)
    gain = series.get_odd_part("gain")
    return -_compress_outliers(gain, GAIN_FLOOR) * _compress_outliers(brightness, GAIN_FLOOR)


def _compute_exposure_lag_terms(series: FrameSeries, name: str) -> Floats:
    """Return terms that are positive where the gain falls after the scene's brightness has risen."""
    gain = series.get_odd_part("gain")
    scene_change = _compute_central_difference(series.get_odd_part(name) - gain, LONG_LAG)
    return _compress_outliers(gain, GAIN_FLOOR) * _compress_outliers(scene_change, GAIN_FLOOR)


def _compute_blur_lag_terms(series: FrameSeries, motion: Floats, lag: int) -> Floats:
    return _compute_lead_terms(motion, -series.get_log("fine_detail"), lag)


def _compute_camera_lag_terms(series: FrameSeries, axis: str, lag: int) -> Floats:
    subject, camera = series.get_odd_part(f"subject_{axis}"), -series.get_odd_part(f"pan_{axis}")
    return _compute_lead_terms(subject, camera, lag, PAN_FLOOR)


def _compute_track_loss_terms(series: FrameSeries) -> Floats:
    return _compress_outliers(series.get_odd_part("lost_fraction"), LOST_FRACTION_FLOOR)


SeriesFunctions = dict[str, Callable[[FrameSeries], Floats]]

# Model files store the keys of both tables.
FRAME_SERIES_CUES: dict[str, SeriesFunctions] = {
    "shutter": {SHEAR_CUE: lambda s: compute_camera_shear_terms(s.camera)},
    "exposure": {
        "exposure corrects the picture": lambda s: _compute_exposure_feedback_terms(
            s, "brightness_change", LONG_SIGMA
        ),
        "exposure corrects the centre": lambda s: _compute_exposure_feedback_terms(
            s, "centre_change", LONG_SIGMA
        ),
        "exposure corrects quickly": lambda s: _compute_exposure_feedback_terms(
            s, "centre_change", SHORT_SIGMA
        ),
        "exposure lags the picture": lambda s: _compute_exposure_lag_terms(s, "brightness_change"),
        "exposure lags the centre": lambda s: _compute_exposure_lag_terms(s, "centre_change"),
    },
    "focus": {
        "blur follows shake": lambda s: _compute_blur_lag_terms(s, s.get_log_shake(), SHORT_LAG),
        "blur follows a pan": lambda s: _compute_blur_lag_terms(s, s.get_log_pan(), LONG_LAG),
        "blur follows change": lambda s: _compute_blur_lag_terms(s, s.get_log("difference"), SHORT_LAG),
    },
    "starts": {
        "sudden change": lambda s: _compute_skewness_terms(s.get_log("difference"), SHORT_LAG),
        "sudden motion": lambda s: _compute_skewness_terms(s.get_log("speed"), SHORT_LAG),
        "sudden spread of motion": lambda s: _compute_skewness_terms(s.get_log("moving_fraction"), SHORT_LAG),
        "sudden change, slowly": lambda s: _compute_skewness_terms(s.get_log("difference"), LONG_LAG),
        "sudden shake": lambda s: _compute_skewness_terms(s.get_log_shake(), SHORT_LAG),
    },
    "following": {
        "camera follows across": lambda s: _compute_camera_lag_terms(s, "x", SHORT_LAG),
        "camera follows up and down": lambda s: _compute_camera_lag_terms(s, "y", LONG_LAG),
    },
    "tracks": {
        "corners born": lambda s: _compress_outliers(-s.get_odd_part("corner_count"), CORNER_COUNT_FLOOR),
        "tracks dying": _compute_track_loss_terms,
        "tracks dying in motion": lambda s: (
            _compute_track_loss_terms(s)
            * _compress_outliers(
                _apply_highpass_filter(s.get_log("difference"), SHORT_SIGMA), LOG_RATIO_FLOOR
            )
        ),
    },
    "compression": {
        "tracks blurring": lambda s: _compress_outliers(s.get_odd_part("log_track_error"), LOG_RATIO_FLOOR)
    },
    "travel": {"zooming in": lambda s: _compress_outliers(s.get_zoom(), PAN_FLOOR)},
}

CONTEXT_FUNCTIONS: SeriesFunctions = {
    "camera speed": FrameSeries.get_log_pan,
    "camera shake": FrameSeries.get_log_shake,
    "subject speed": lambda s: s.get_log("speed"),
    "moving share": lambda s: s.get_even_part("moving_fraction"),
    "frame difference": lambda s: s.get_log("difference", GREY_LEVEL_FLOOR),
    "noise": lambda s: s.get_log("noise", GREY_LEVEL_FLOOR),
    "crispness": lambda s: s.get_log("fine_detail") - s.get_log("mid_detail"),
    "lost tracks": lambda s: s.get_even_part("lost_fraction"),
}
