"""The model at its word: a law's own interval, or else the adjusted profile."""

from mlfit.core.inference.methods.profile import Profile


class Model(Profile):
    needs, label, is_thrifty = "information", "adjusted", True


METHOD = Model
