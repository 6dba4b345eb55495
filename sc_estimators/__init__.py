"""Sample complexity as scikit-learn estimators (Mei et al., AAAI 2022).

`__init__.pyi` lists the public names. Each is imported on first use, since numba, scikit-learn
and torch take seconds.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
