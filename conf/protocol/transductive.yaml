# The paper's: embed all rows at once, then predict held-out labels from their neighbours.
kind: transductive
train_size: 0.7 # a share or a count, of each class
test_size: null # null is the rest
repeats: 4
n_neighbors: 3
seed: ${seed}
search: null # such as {n_neighbors: [5, 10]}; chosen on each split's training labels
dimensions: null # such as [2, 5]; also score that many leading columns
refit: true # after scoring, fit the saved model on all rows and all labels
