# @package _global_
# The paper's Fig. 5: six surfaces under LTSA, with and without HSIC.
defaults:
  - override /data: swiss_roll
  - override /local: ltsa

embedding:
  output_scale: unit_norm

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: swiss_roll,swiss_hole,gaussian_hat,punctured_sphere,twin_peaks,toroidal_helix
      regularizers: "[],[hsic]"
