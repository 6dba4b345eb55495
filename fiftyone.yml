name: "@sc/sample-complexity"
type: plugin
version: 0.5.0
description: "How few samples stand for a dataset, which classes blur together, and how big a model it needs: a FiftyOne plugin and scikit-learn estimators"
fiftyone:
  version: ">=1.22.1"
py_entry: plugin/__init__.py
operators:
  - analyze
  - score_overlap
  - probe_capacity
  - select_coreset
  - check_budget
  - compare_splits
  - make_splits
  - find_conflicts
  - rank_hard_samples
  - measure_saturation
  - compare_variants
  - sweep_eps
  - change_eps
  - compute_map
  - compare_runs
  - update_run
  - export_report
  - export_csv
  - open_panel
  - show_cluster
  - show_confusion
  - load_folder
  - list_runs
  - delete_run
panels:
  - sample_complexity
