"""How an approximation says that it failed."""


class ConvergenceError(ArithmeticError):
    """A tolerance could not be met. No approximate result is returned in its place."""
