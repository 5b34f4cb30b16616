"""The compiled inner loops of assembly.

`members` has a patch a row. `occurrences` lists, for each point and in the patches' order, its
places in `members` and their patches; its last array says where each point's list starts.
Unsigned indices spare the checks for negative ones.
"""

import numpy as np

from hsicreg._cpu.compiling import compiled

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]


@compiled()
def list_columns(
    first: int,
    last: int,
    members: np.ndarray,
    occurrences: Arrays,
    ends: np.ndarray,
    columns: np.ndarray,
    last_seen: np.ndarray,
) -> None:
    """Advance each row's end past the points that share a patch with it, and list them if asked."""
    _, patches, starts = occurrences
    met = np.empty(len(last_seen) + 1, np.int32)
    for row in range(first, last):
        count = 0
        for entry in range(starts[row], starts[row + 1]):
            patch = np.uintp(patches[entry])
            for position in range(members.shape[1]):
                column = np.uintp(members[patch, position])
                met[np.uintp(count)] = column
                count += last_seen[column] != row
                last_seen[column] = row
        if len(columns):
            for place in range(count):
                columns[np.uintp(ends[row] + place)] = met[place]
        ends[row] += count


@compiled()
def add_blocks(
    lines: np.ndarray,
    first: int,
    members: np.ndarray,
    occurrences: Arrays,
    cursors: np.ndarray,
    places: np.ndarray,
    total: Arrays,
    is_mine: np.ndarray,
) -> None:
    """Add the blocks of the patches from `first` on, given line by line, to `total`.

    That is values, columns and each row's span in them. Only the rows marked `is_mine` are written,
    so that threads can share the work. `cursors` holds each point's first occurrence not yet added.
    """
    (spots, patches, starts), (values, columns, spans) = occurrences, total
    size = members.shape[1]
    last = first + len(lines) // size
    for patch in range(first, last):
        for member in range(size):
            row = np.uintp(members[patch, member])
            if not is_mine[row]:
                continue
            entry, end = cursors[row], starts[row + np.uintp(1)]
            if entry == end or patches[entry] >= last:
                continue
            for place in range(spans[row, 0], spans[row, 1]):
                places[np.uintp(columns[np.uintp(place)])] = place
            while entry < end and patches[entry] < last:
                owner, line = np.uintp(patches[entry]), np.uintp(spots[entry] - first * size)
                for position in range(size):
                    target = np.uintp(places[np.uintp(members[owner, position])])
                    values[target] += lines[line, position]
                entry += 1
            cursors[row] = entry
