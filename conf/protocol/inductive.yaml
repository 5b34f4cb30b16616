# Fit on the training rows, and map the others with transform.
defaults:
  - transductive
  - _self_

kind: inductive
