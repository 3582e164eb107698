"""The product cues by family: a selection, and a dense grid of all combinations of a few maps."""

from itertools import product

from arrowts.cues.products import LAGS, WEIGHT_COLUMNS, Product

_SELECTION = {
    "shutter": [
        Product("coarse difference", 1, "later-row", "occlusion"),
        Product("coarse error", 1, "later-row", "occlusion"),
        Product("coarse surprise", 0, "later-row", "coarse difference"),
        Product("fine rebound", 0, "later-row", "coarse difference"),
        Product("fine survival", 1, "later-row", "coarse difference"),
        Product("image speed", 0, "later-row", "coarse difference"),
        Product("mid survival", 1, "later-row", "occlusion"),
        Product("occlusion", 1, "later-row", "occlusion"),
    ],
    "starts": [
        Product("acceleration", 1, "nearby", "speed"),
        Product("occlusion", 1, "peaking", "acceleration"),
        Product("speed", 0, "peaking", "speed"),
    ],
    "spreading": [
        Product("coarse difference", 0, "nearby", "coarse difference"),
        Product("coarse error", 2, "nearby", "coarse error"),
        Product("divergence", 0, "high", "coarse ghost"),
        Product("divergence", 0, "high", "occlusion"),
        Product("divergence", 0, "high", "speed"),
        Product("occlusion", 0, "nearby", "coarse difference"),
        Product("steepening", 0, "any", "speed"),
    ],
    "gravity": [
        Product("divergence", 0, "peaking", "downward pull"),
        Product("mid sharpness", 1, "high", "downward pull"),
    ],
    "focus": [
        Product("acceleration", 4, "peaking", "fine sharpness"),
        Product("fine sharpness", 2, "peaking", "image speed"),
        Product("fine sharpness", 4, "peaking", "image speed"),
        Product("image speed", 0, "peaking", "fine sharpness"),
        Product("speed", 0, "peaking", "fine sharpness"),
    ],
    "trails": [
        Product("acceleration", 1, "high", "coarse sticking"),
        Product("acceleration", 4, "high", "coarse ghost"),
        Product("coarse error", 0, "brisk", "speed"),
        Product("coarse error", 0, "high", "occlusion"),
        Product("coarse error", 2, "peaking", "speed"),
        Product("coarse error", 4, "high", "coarse ghost"),
        Product("coarse sticking", 0, "high", "speed"),
        Product("coarse sticking", 0, "peaking", "coarse difference"),
        Product("coarse sticking", 0, "peaking", "image speed"),
        Product("coarse sticking", 0, "peaking", "mid error"),
        Product("coarse sticking", 0, "peaking", "occlusion"),
        Product("coarse surprise", 0, "high", "coarse difference"),
        Product("coarse surprise", 0, "high", "occlusion"),
        Product("coarse surprise", 0, "high", "speed"),
        Product("coarse surprise", 0, "peaking", "occlusion"),
        Product("coarse surprise", 0, "peaking", "speed"),
        Product("fine sticking", 0, "brisk", "speed"),
        Product("fine sticking", 0, "peaking", "occlusion"),
        Product("image speed", 0, "peaking", "coarse difference"),
        Product("mid ghost", 0, "peaking", "mid flicker"),
        Product("mid sticking", 0, "high", "occlusion"),
        Product("mid sticking", 0, "peaking", "acceleration"),
        Product("mid sticking", 0, "peaking", "fine difference"),
        Product("mid sticking", 0, "peaking", "speed"),
        Product("mid surprise", 0, "nearby", "speed"),
        Product("occlusion", 2, "high", "coarse ghost"),
        Product("occlusion", 2, "high", "coarse sticking"),
        Product("occlusion", 2, "peaking", "coarse sticking"),
        Product("occlusion", 4, "high", "coarse ghost"),
        Product("speed", 0, "high", "coarse sticking"),
        Product("speed", 0, "peaking", "occlusion"),
        Product("speed", 1, "nearby", "coarse error"),
        Product("speed", 2, "high", "coarse ghost"),
        Product("speed", 2, "peaking", "coarse error"),
        Product("speed", 2, "peaking", "coarse sticking"),
        Product("speed", 2, "peaking", "fine sticking"),
    ],
    "compression": [
        Product("fine rebound", 0, "high", "mid difference"),
        Product("fine rebound", 0, "high", "mid sticking"),
        Product("fine rebound", 0, "high", "mid stillness"),
        Product("fine rebound", 0, "peaking", "mid sharpness"),
        Product("fine sharpness", 2, "high", "fine survival"),
        Product("fine sharpness", 2, "peaking", "mid ghost"),
        Product("fine sharpness", 4, "peaking", "mid ghost"),
        Product("fine sharpness", 4, "peaking", "mid stillness"),
        Product("fine sharpness", 4, "peaking", "mid wobble"),
        Product("fine stillness", 0, "high", "speed"),
        Product("fine surprise", 0, "any", "speed"),
        Product("fine surprise", 0, "peaking", "mid sharpness"),
        Product("fine survival", 0, "any", "speed"),
        Product("fine survival", 0, "high", "fine stillness"),
        Product("fine survival", 0, "high", "fine survival"),
        Product("fine survival", 0, "high", "speed"),
        Product("fine survival", 0, "peaking", "fine sharpness"),
        Product("fine survival", 0, "peaking", "speed"),
        Product("fine survival", 1, "peaking", "fine flicker"),
        Product("mid rebound", 0, "high", "image speed"),
        Product("mid rebound", 0, "high", "mid stillness"),
        Product("mid sharpness", 1, "high", "mid ghost"),
        Product("mid sharpness", 1, "high", "mid survival"),
        Product("mid sharpness", 2, "peaking", "fine ghost"),
        Product("mid sharpness", 4, "high", "fine survival"),
        Product("mid stillness", 0, "high", "mid ghost"),
        Product("mid stillness", 0, "high", "mid survival"),
        Product("mid stillness", 0, "peaking", "mid flicker"),
        Product("mid survival", 0, "high", "coarse wobble"),
        Product("mid survival", 0, "high", "mid survival"),
        Product("mid survival", 0, "nearby", "coarse error"),
        Product("mid survival", 0, "peaking", "coarse wobble"),
        Product("mid survival", 0, "peaking", "fine sharpness"),
        Product("mid survival", 0, "peaking", "mid stillness"),
        Product("mid survival", 1, "peaking", "mid flicker"),
    ],
}

_GRID_STATES = (
    *("fine error", "fine sharpness"),
    *("coarse error", "coarse difference", "coarse sticking"),
    *("speed", "occlusion"),
)
_GRID_CHANGES = (
    *("fine error", "fine survival", "leading sharpness"),
    *("coarse error", "coarse difference", "coarse sticking", "coarse ghost", "leading error"),
    *("speed", "occlusion", "divergence", "steepening", "slowing", "downward flow"),
)
_MOTION_FAMILIES = {"downward flow": "gravity", "slowing": "friction", "divergence": "spreading"}


def _assign_family(cue: Product) -> str:
    """Return a family of processing for any product that involves fine detail or the warping error."""
    maps = f"{cue.change} {cue.state}"
    if cue.contrast == "later-row":
        return "shutter"
    if "fine" in maps or "sharpness" in maps:
        return "compression"
    if any(name in maps for name in ("error", "sticking", "ghost")):
        return "trails"
    return _MOTION_FAMILIES.get(cue.change, "spreading" if cue.contrast == "nearby" else "starts")


def _list_grid_products() -> dict[Product, str]:
    changes = [*product(_GRID_CHANGES, [0]), *product(_GRID_STATES, LAGS)]
    weights = [(contrast, name) for contrast, name in WEIGHT_COLUMNS if name in _GRID_STATES]
    cues = (Product(*change, *weight) for change, weight in product(changes, weights))
    return {
        cue: _assign_family(cue)
        for cue in cues
        if cue not in SELECTED_PRODUCTS
        and cue.contrast != "later-column"
        and (cue.change, cue.contrast) != ("downward flow", "later-row")  # its two directions would cancel
    }


SELECTED_PRODUCTS = {cue: family for family, cues in _SELECTION.items() for cue in cues}
GRID_PRODUCTS = _list_grid_products()
