"""How the layout's loops are compiled. Import their modules late: Numba is slow to load."""

from numba import njit

# Fast maths lets sums run many lanes wide. Each sum is still made by one thread, in one order.
compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
# For short sums over scattered points, which would lose more in gathering than lanes gain.
compiled_in_order = njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")

# Enough work to be worth a thread, and little enough that Ctrl-C is seen soon.
ROWS_A_TASK = 8_192
