"""The App's operators. Each gathers a form's values and calls the SDK."""

from ._analyze import Analyze
from ._capacity import ProbeCapacity
from ._coreset import CheckBudget, SelectCoreset
from ._exploring import ChangeEps, CompareRuns, ComputeMap, SweepEps
from ._exporting import ExportReport, ExportTable
from ._loading import LoadFolder
from ._managing import DeleteRun, ListRuns, OpenPanel, ShowCluster, ShowConfusion
from ._overlap import ScoreOverlap
from ._review import FindConflicts, RankHardSamples
from ._saturation import MeasureSaturation
from ._splits import CompareSplits, MakeSplits
from ._updating import UpdateRun
from ._variants import CompareVariants

OPERATORS = (
    Analyze,
    ScoreOverlap,
    ProbeCapacity,
    SelectCoreset,
    CheckBudget,
    CompareSplits,
    MakeSplits,
    FindConflicts,
    RankHardSamples,
    MeasureSaturation,
    CompareVariants,
    SweepEps,
    ChangeEps,
    ComputeMap,
    CompareRuns,
    UpdateRun,
    ExportReport,
    ExportTable,
    OpenPanel,
    ShowCluster,
    ShowConfusion,
    LoadFolder,
    ListRuns,
    DeleteRun,
)
