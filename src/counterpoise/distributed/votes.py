"""Exact votes for every row of a partitioned table.

A partition holds all its majority rows' enemies, since the rare rows are sent to it. Other
partitions can only add friends. So a majority row that is safe here is safe in the whole table, and
only the rest join the rare rows in the merge.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from counterpoise._progress import stage
from counterpoise._types import Mask
from counterpoise.distributed.clusters import capacity, share
from counterpoise.distributed.merge import Inquiry, complete, open_inquiry, rare_inquiry
from counterpoise.distributed.table import Block, Reader, Table

_PAIR_BYTES = 200
"""What one known neighbour of one query costs during a merge, copies included."""


def contested(table: Table, k: int, at_least: int, depth: int | None = None) -> Iterator[Inquiry]:
    """The rare rows, and every majority row that may have `at_least` enemies among its k nearest.

    They come in batches that fit a worker. Each row has its exact `depth` nearest (by default k),
    or else enough of them to prove that it has fewer enemies.
    """
    depth = depth or k

    def settled(inquiry: Inquiry) -> Mask:
        safe = inquiry.tally([k]).at_least(at_least)[:, 0] == 0
        done: Mask = safe & (inquiry.queries.codes == table.reader.majority)
        return done

    slots, room = capacity()
    budget = min(room, 2**32) // 4 // (k * _PAIR_BYTES + 64 * table.partitions.width)
    shared = share((table.reader, table.rare, k, at_least, depth))
    waiting, size = table.with_majority, 2 * slots
    advance = stage("Voting in each partition", len(waiting))
    batch = [rare_inquiry(table, depth)]
    while len(waiting):
        wave, waiting = waiting[:size], waiting[size:]
        found = table.partitions.map(_vote_locally, shared, only=wave)
        largest = max(len(inquiry.homes) for inquiry in found)
        size = int(np.clip(budget // (largest + 1), slots, 16 * slots))
        for inquiry in found:
            advance()
            if batch and sum(len(piece.homes) for piece in [*batch, inquiry]) > budget:
                yield complete(table, Inquiry.join(batch), depth, settled)
                batch = []
            batch.append(inquiry)
    yield complete(table, Inquiry.join(batch), depth, settled)


def _vote_locally(part: Any, number: int, shared: tuple[Reader, Block, int, int, int]) -> Inquiry:
    reader, rare, k, at_least, depth = shared
    block = reader.majority_with(part, number, rare)
    space = reader.space(block)
    rows = np.arange(len(space) - len(rare.codes))
    if len(space) > k:
        rows = rows[space.vote(rows, k, at_least) > 0]
    return open_inquiry(space, block, rows, depth, number)
