"""Processes and clips whose direction is known."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# The names that a sweep or the command line accepts.
PROCESSES = (
    *("ar", "power_ar", "arma", "var", "binary_map", "symmetric_markov"),
    *("threshold_ar", "bilinear", "garch", "inarch", "bubble", "noncausal_ar"),
    *("logistic_map", "lorenz", "van_der_pol", "mackey_glass"),
    *("bead_spring", "driven_ring", "tilted_potential", "flashing_ratchet"),
    *("shaky_clip", "rolling_balls", "bouncing_ball", "wandering_discs"),
)
