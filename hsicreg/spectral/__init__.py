"""From the terms to the smallest eigenvectors of B = L - Σ λᵢ Rᵢ."""
