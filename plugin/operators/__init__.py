"""The App's operators. Each gathers a form's values and calls one SDK function."""

from ._analyze import Analyze

OPERATORS = (Analyze,)
