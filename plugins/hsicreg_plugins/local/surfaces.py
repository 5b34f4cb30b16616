"""How well a graph's patches fit a smooth surface, judged on a sample of them."""

from dataclasses import dataclass

import numpy as np

from hsicreg import NeighborGraph, Patches, Problem

# Patches of images, text, cells and tables have 0.55 or more. Noisy surfaces stay below this.
THICKEST = 0.45
# Enough patches for a median. Finding the few that span two layers takes more.
FEW_PATCHES, MANY_PATCHES = 128, 1_000
# A noise index at which the coordinates are as good as without noise.
QUIET = 0.05
# Above this noise index the axes were seen to collapse; it must be nearer 1 to be sure.
_DOUBTFUL_NOISE = 0.3
# Patches thinner than this in t - 1 dimensions have no t-th to lose.
_LEAST_BREADTH = 0.15
# The median thickness of a picture's own patches: about 0.5 if it is filled, near 0 for a curve.
_FILLED = 0.33
_PICTURE_ROWS, _PICTURE_NEIGHBORS = 400, 15


@dataclass(frozen=True)
class Flatness:
    """The sampled patches' variances, largest first, and how many such patches tile the rows."""

    variances: np.ndarray
    tiles: float

    @classmethod
    def of(cls, graph: NeighborGraph, count: int) -> "Flatness":
        # By radius the sample ignores the rows' order. It favours wide patches, which fail first.
        by_radius = np.argsort(-graph.distances.sum(axis=1), kind="stable")
        even = np.linspace(0, len(by_radius) - 1, count).astype(int)
        centres = by_radius[np.union1d(even, np.arange(min(count, len(by_radius)) // 8))]
        variances = graph.map_patches(Patches.variances, centres)
        return cls(np.pad(variances, [(0, 0), (0, 3)]), graph.n_samples / graph.n_neighbors)

    def thickness(self, t: int) -> np.ndarray:
        """For each patch, its (t+1)-th variance over its t-th: 0 if it is flat in t dimensions."""
        return self.variances[:, t] / self.variances[:, t - 1].clip(1e-300)

    def remainder(self, t: int) -> np.ndarray:
        """The same for all variances past the t-th together."""
        return self.variances[:, t:].sum(axis=1) / self.variances[:, t - 1].clip(1e-300)

    def worst_bulge(self, t: int) -> float:
        """The greatest (t+1)-th variance over the first. A patch that spans two layers has it."""
        return float(np.max(self.variances[:, t] / self.variances[:, 0].clip(1e-300)))

    def noise(self, t: int) -> float:
        """What a true coordinate costs in L, against the slowest wave across the whole surface."""
        return float(np.median(self.thickness(t)) ** 2 * self.tiles ** (2 / t))


def collapsed_axis(
    graph: NeighborGraph, t: int, Y: np.ndarray, method: str, setting: str = "n_neighbors"
) -> str | None:
    """A warning, if the rows lie near a surface of t dimensions but Y has collapsed to fewer."""
    if not 2 <= t <= Y.shape[1] or len(Y) <= 4 * _PICTURE_NEIGHBORS:
        return None
    data = Flatness.of(graph, FEW_PATCHES)
    thickness, breadth = (np.median(data.thickness(each)) for each in (t, t - 1))
    if thickness > THICKEST or breadth < _LEAST_BREADTH:
        return None
    sample = Y[np.argsort(Y[:, 0])[:: -(-len(Y) // _PICTURE_ROWS)], :t]
    picture = Problem(sample, n_neighbors=1).neighbors(_PICTURE_NEIGHBORS)
    if np.median(Flatness.of(picture, FEW_PATCHES).thickness(t - 1)) > _FILLED:
        return None
    patches = f"{method}'s patches of {graph.n_neighbors} neighbours"
    cause = f"Noise swamps {patches}"
    if data.noise(t) < _DOUBTFUL_NOISE:
        cause = f"The surface is closed on itself, or {patches} hold too few distinct points"
    return (
        f"{cause}, so axis {t} has collapsed: it follows from those before it. Use local='auto', "
        f"which widens the patches, or raise {setting}. A closed surface needs one more axis."
    )
