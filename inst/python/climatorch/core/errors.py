"""The exceptions and the warning that climatorch raises."""


class ClimatorchError(Exception):
    """Base class of every error that climatorch raises on purpose."""


class InputError(ClimatorchError, ValueError):
    """The data or an argument cannot be used."""


class InputTypeError(InputError, TypeError):
    """A value's type cannot be used. scikit-learn expects a TypeError for that."""


class SetupError(ClimatorchError, RuntimeError):
    """A library, program or device that the job needs is absent."""


class TrainingError(ClimatorchError, RuntimeError):
    """Training gave no usable weights."""


class ModelFileError(ClimatorchError, ValueError):
    """A saved model cannot be written or opened."""


class ClimatorchWarning(UserWarning):
    """A result needs care."""


class DataNote(ClimatorchWarning):
    """A count of what was dropped, filled or skipped. R shows it as a message."""


class IrregularTimes(InputError):
    """Times that lie on no step. `share` is that of the gaps between them that do not."""

    share = 0.0
