"""The one rule on what may be shown: nothing that rests on too few users.

Counts carry their `Floor`, and every result, picture and message asks it. It is a threshold, and
not differential privacy.
"""

import re
from dataclasses import dataclass

lazy import numpy as np
lazy from numpy.typing import ArrayLike

lazy from spatialfocus.runtime.progress import warn

DEFAULT_MIN_USERS = 5
# Users are known by how many of 32 buckets they fill, which says little of larger numbers.
MOST_MIN_USERS = 25
# What an id, an e-mail address, an IP address or a street address has, and a place's name has not.
_IDENTIFYING = re.compile(r"[@_\d]")


@dataclass(frozen=True)
class Floor:
    """How many users must stand behind a term, a count or a position for it to be shown.

    In a table or a log without users, counts stand for users.
    """

    users: int = DEFAULT_MIN_USERS

    def allows(self, users: ArrayLike) -> np.ndarray:
        # Counts in a table may be fractions, and a floor of one user hides nothing.
        return np.greater_equal(users, self.users - 1e-6 if self.users > 1 else 0)

    def shown(self, values: ArrayLike, users: ArrayLike) -> np.ndarray:
        """The values, with NaN where too few users stand behind one."""
        return np.where(self.allows(users), values, np.nan)

    def say_hidden(self, what: str) -> None:
        """Tell the user that something which they asked for by name is held back."""
        warn(f"{what}: that takes {self.users} users, or --min-users 1")


def may_quote(cell: str, rows: int) -> bool:
    """Whether a message may quote a cell of the input that so many rows have.

    >>> may_quote("Sprngfield", 40), may_quote("Pat Doe", 1), may_quote("pat@example.org", 40)
    (True, False, False)
    """
    return rows >= DEFAULT_MIN_USERS and not _IDENTIFYING.search(cell)
