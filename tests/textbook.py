"""Dense formulas with a loop over points, written from the papers and sharing no code with ours."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import null_space, subspace_angles
from scipy.spatial.distance import cdist, pdist
from sklearn.feature_extraction.text import TfidfTransformer


def neighbors(X, k):
    distances = cdist(X, X)
    np.fill_diagonal(distances, np.inf)
    return np.argsort(distances, axis=1)[:, :k]


def lle(X, k, d, reg=1e-3):
    W = np.zeros((len(X), len(X)))
    for i, near in enumerate(neighbors(X, k)):
        G = (X[near] - X[i]) @ (X[near] - X[i]).T
        w = np.linalg.solve(G + reg * np.trace(G) * np.eye(k), np.ones(k))
        W[i, near] = w / w.sum()
    return (np.eye(len(X)) - W).T @ (np.eye(len(X)) - W)


def _over_patches(X, k, d, block):
    L = np.zeros((len(X), len(X)))
    for i, near in enumerate(neighbors(X, k)):
        patch = [i, *near]
        U = np.linalg.svd(X[patch] - X[patch].mean(axis=0))[0][:, :d]
        L[np.ix_(patch, patch)] += block(np.column_stack([np.ones(k + 1), U]))
    return L


def ltsa(X, k, d):
    return _over_patches(X, k, d, lambda G: np.eye(k + 1) - G @ np.linalg.pinv(G))


def hlle(X, k, d):
    def block(G):
        products = [G[:, a] * G[:, b] for a in range(1, d + 1) for b in range(a, d + 1)]
        H = np.linalg.qr(np.column_stack([G, *products]))[0][:, d + 1 :]
        return H @ H.T

    return _over_patches(X, k, d, block)


def le(X, k, d):
    W = np.zeros((len(X), len(X)))
    for i, near in enumerate(neighbors(X, k)):
        W[i, near] = W[near, i] = 1
    return np.diag(W.sum(axis=1)) - W


LOCAL = {"lle": lle, "ltsa": ltsa, "hlle": hlle, "le": le}


def gaussian(A, B, sigma):
    return np.exp(-cdist(A, B, "sqeuclidean") / (2 * sigma**2))


def median_gaussian(X):
    return gaussian(X, X, np.median(pdist(X)))


def delta(y):
    return (y[:, None] == y).astype(float)


def surrogate(X, S, eps=1e-6):
    sigma = np.median(pdist(X))
    cross = gaussian(X, S, sigma)
    return cross @ np.linalg.solve(gaussian(S, S, sigma) + eps * np.eye(len(S)), cross.T)


def smallest(B, d):
    """Eigenpairs in an explicit basis of the space orthogonal to 1."""
    basis = null_space(np.ones((1, len(B))))
    values, vectors = np.linalg.eigh(basis.T @ B @ basis)
    return values[:d], basis @ vectors[:, :d]


def angle(A, B):
    return subspace_angles(A, B).max()


def worst_r2(Y, coordinates):
    design = np.column_stack([Y, np.ones(len(Y))])
    misfit = coordinates - design @ np.linalg.lstsq(design, coordinates)[0]
    return np.min(1 - misfit.var(axis=0) / coordinates.var(axis=0))


def sheet(n=300, seed=0):
    """A bent sheet, and its true coordinates."""
    u = np.random.default_rng(seed).random((n, 2))
    return np.c_[np.cos(3 * u[:, 0]), np.sin(3 * u[:, 0]), u[:, 1]], u


def cloud(n, features=40, intrinsic=8, seed=0):
    """Rows with many intrinsic dimensions, whose sparse factors fill in."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(n, intrinsic)) * np.linspace(2, 1, intrinsic)
    bent = np.tanh(hidden @ rng.normal(size=(intrinsic, features)) / 6)
    return bent + 0.01 * rng.normal(size=(n, features))


def texts(n_rows, n_words=4_000, length=60):
    """TF-IDF of texts on 10 topics, each of which ranks the words in its own way."""
    rng = np.random.default_rng(0)
    odds = 1 / (3 + np.arange(n_words))
    ranks = rng.choice(n_words, (n_rows, length), p=odds / odds.sum())
    rankings = np.array([rng.permutation(n_words) for _ in range(11)])
    topics = rng.integers(1, 11, (n_rows, 1)) * (rng.random(ranks.shape) < 0.5)
    places = np.arange(n_rows).repeat(length), rankings[topics, ranks].ravel()
    counts = sp.csr_array((np.ones(ranks.size), places), (n_rows, n_words))
    return sp.csr_array(TfidfTransformer().fit_transform(counts))
