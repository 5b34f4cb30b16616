# @package _global_
# The paper's Table 1 and Fig. 6. One fit with 200 columns serves every smaller dimension.
defaults:
  - override /data: mnist
  - override /local: ltsa

data:
  per_class: 300

embedding:
  n_components: 200
  output_scale: unit_norm

protocol:
  train_size: 200
  test_size: 100
  dimensions: [2, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 150]
  search:
    - normalize_rows: [false, true]
      n_neighbors: [4, 10]
      local__tangent_dim: [2]
      regularizers__hsic__width: [0.3, 1.0]
      # Weights are relative to column 200, so the leading columns feel even the smallest.
      regularizers__hsic__weight: [0.0001, 0.003, 0.05]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      method: spectral,none
      local: le,lle,ltsa
      regularizers: "[],[hsic]"
