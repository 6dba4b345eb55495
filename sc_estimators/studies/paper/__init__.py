"""The experiments of Mei et al. (AAAI 2022), with our figures beside the paper's.

`_datasets` finds the images, `_lab` trains the networks and caches what is slow, each experiment
makes a `Section`, and `_run` writes those into a report.
"""

from ._run import EXPERIMENTS, reproduce

__all__ = ["EXPERIMENTS", "reproduce"]
