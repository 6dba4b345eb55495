"""The defaults of the parameters that the estimators and functions share."""

METRIC = "euclidean"
DEVICE = "auto"
N_JOBS = -1
MAX_MEMORY = "auto"
RANDOM_STATE = 0
