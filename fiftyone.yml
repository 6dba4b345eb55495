name: "@sc/sample-complexity"
type: plugin
version: 0.1.0
description: "How few samples stand for a dataset, and which classes blur together: a FiftyOne plugin and scikit-learn estimators"
fiftyone:
  version: ">=1.22"
py_entry: plugin/__init__.py
operators:
  - analyze
  - score_overlap
  - probe_capacity
