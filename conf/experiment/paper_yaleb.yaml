# @package _global_
# The paper's Table 2 and Fig. 7. One fit with 200 columns serves every smaller dimension.
defaults:
  - override /data: file
  - override /local: ltsa

data:
  source: Download YaleB_32x32.mat from http://www.cad.zju.edu.cn/home/dengcai/Data/FaceData.html

embedding:
  n_components: 200
  output_scale: unit_norm

protocol:
  train_size: 50
  dimensions: [2, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 150]
  search:
    - normalize_rows: [false, true]
      n_neighbors: [3, 20]
      local__tangent_dim: [2]
      # A wide kernel rewards the direction of the light rather than the person.
      regularizers__hsic__width: [0.1, 0.25]
      regularizers__hsic__weight: [0.01, 0.1, 1.0]
    # Two neighbours carry only one tangent direction.
    - normalize_rows: [false, true]
      n_neighbors: [2]
      local__tangent_dim: [1]
      regularizers__hsic__width: [0.1, 0.25]
      regularizers__hsic__weight: [0.01, 0.1, 1.0]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      method: spectral,none
      local: le,lle,ltsa
      regularizers: "[],[hsic]"
