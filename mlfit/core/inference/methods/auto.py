"""The default: the model's intervals, which `infer()` widens where the data show that it must."""

from mlfit.core.inference.methods.model import Model

METHOD = Model
