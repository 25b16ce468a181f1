import contextlib
import re

import pytest

from spatialfocus import InputError


@contextlib.contextmanager
def refused(match):
    """Expect an InputError whose message, as the command line prints it, matches."""
    with pytest.raises(InputError) as caught:
        yield caught
    assert re.search(match, caught.value.with_flags), caught.value.with_flags
