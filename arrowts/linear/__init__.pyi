from .ar import fit_ar as fit_ar
from .ar import fit_var as fit_var
from .arma import fit_arma as fit_arma
from .noncausal import NoncausalFit as NoncausalFit
from .noncausal import fit_noncausal_ar as fit_noncausal_ar
from .result import LinearFit as LinearFit
