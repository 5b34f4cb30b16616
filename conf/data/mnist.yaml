# All 70,000 images from OpenML, or the file in data.path.
defaults:
  - file
  - _self_

name: mnist
per_class: null # keep only the first rows of each class
