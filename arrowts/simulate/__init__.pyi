from .dynamics import logistic_map as logistic_map
from .dynamics import lorenz as lorenz
from .dynamics import mackey_glass as mackey_glass
from .dynamics import van_der_pol as van_der_pol
from .innovations import noise as noise
from .innovations import signed_power as signed_power
from .nonlinear import bilinear as bilinear
from .nonlinear import bubble as bubble
from .nonlinear import garch as garch
from .nonlinear import inarch as inarch
from .nonlinear import threshold_ar as threshold_ar
from .processes import ar as ar
from .processes import arma as arma
from .processes import binary_map as binary_map
from .processes import power_ar as power_ar
from .processes import symmetric_markov as symmetric_markov
from .processes import var as var
from .rendering import Scene as Scene
from .scenes import rolling_balls as rolling_balls
from .scenes import shaky_clip as shaky_clip
from .scenes import wandering_discs as wandering_discs

PROCESSES: tuple[str, ...]
