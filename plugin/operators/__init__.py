"""The App's operators. Each gathers a form's values and calls the SDK."""

from ._analyze import Analyze
from ._capacity import ProbeCapacity
from ._overlap import ScoreOverlap

OPERATORS = (Analyze, ScoreOverlap, ProbeCapacity)
