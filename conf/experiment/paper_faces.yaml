# @package _global_
# The paper's Figs. 1 and 2: the Frey faces under LTSA, with and without HSIC.
defaults:
  - override /data: file
  - override /local: ltsa

data:
  source: Download it from https://cs.nyu.edu/~roweis/data/frey_rawface.mat
  transpose: true
  image_shape: [28, 20]

embedding:
  output_scale: unit_norm

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      regularizers: "[],[hsic]"
