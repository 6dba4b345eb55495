"""What an augmentation, a class merge or an attack does to a dataset's complexity.

A study has three steps: make variants of the images or their labels, put them all in one feature
space with `embed`, and measure them at one ε with `compare_variants`. `paper` runs the experiments
of Mei et al. (AAAI 2022) in this way.
"""

from ._attack import pgd
from ._augmentations import AUGMENTATIONS, augment
from ._classes import drop_classes, merge_classes
from ._comparison import VariantComparison, compare_variants
from ._networks import Classifier, train_lenet, train_resnet
from ._spaces import embed, tsne
from ._variant import Variant

__all__ = [
    "AUGMENTATIONS",
    "Classifier",
    "Variant",
    "VariantComparison",
    "augment",
    "compare_variants",
    "drop_classes",
    "embed",
    "merge_classes",
    "pgd",
    "train_lenet",
    "train_resnet",
    "tsne",
]
