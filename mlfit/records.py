"""A `dataclass` that is quick to define, since a small fit defines a hundred of them.

The standard one compiles six methods for each class, which was a quarter of such a run. This one
compiles only `__init__`. So it is mypy that keeps a frozen instance from being changed.
"""

import dataclasses
from operator import attrgetter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dataclasses import dataclass as dataclass  # noqa: TID251
else:

    def dataclass(cls=None, *, frozen=False, eq=True, **options):
        def decorate(cls):
            cls.__doc__ = cls.__doc__ or cls.__name__  # or else one is made from its signature
            cls = dataclasses.dataclass(cls, repr=False, eq=False, **options)  # noqa: TID251
            for name, method in _methods(cls, eq).items():
                if vars(cls).get(name) is None:
                    setattr(cls, name, method)
            return cls

        return decorate(cls) if cls else decorate

    def _methods(cls, eq):
        fields = dataclasses.fields(cls)
        key = attrgetter("__class__.__name__", *(each.name for each in fields if each.compare))

        def spelt(self):
            shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields if each.repr)
            return f"{type(self).__qualname__}({', '.join(shown)})"

        def equals(self, other):
            return key(self) == key(other) if type(other) is type(self) else NotImplemented

        compared = {"__eq__": equals, "__hash__": lambda self: hash(key(self))} if eq else {}
        return {"__repr__": spelt, **compared}
