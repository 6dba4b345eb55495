"""The App's operators. Each gathers a form's values and calls the SDK."""

from ._analyze import Analyze
from ._capacity import ProbeCapacity
from ._exploring import ChangeEps, CompareRuns, ComputeMap, SweepEps
from ._managing import DeleteRun, ListRuns, OpenPanel, ShowCluster
from ._overlap import ScoreOverlap

OPERATORS = (
    Analyze,
    ScoreOverlap,
    ProbeCapacity,
    SweepEps,
    ChangeEps,
    ComputeMap,
    CompareRuns,
    OpenPanel,
    ShowCluster,
    ListRuns,
    DeleteRun,
)
