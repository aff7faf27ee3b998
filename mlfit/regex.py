"""A regular expression that is compiled at its first use, as a run uses few of the hundred."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    regex = re.compile
else:

    class regex:
        def __init__(self, pattern, flags=0):
            self.pattern, self._flags = pattern, flags

        def __getattr__(self, name):
            found = vars(self)[name] = getattr(re.compile(self.pattern, self._flags), name)
            return found
