"""Telling a fault in the program from one in the file, by the exception that it raised.

The type alone does not tell: on a damaged file, decoders raise TypeError and AttributeError too.
"""

import re
import traceback
from types import ModuleType

_WRONG_CALL = re.compile(r"(keyword|positional) argument|is not callable")


def is_programming_error(error: BaseException | None) -> bool:
    """Whether no file could have caused this, or the error that it was raised from."""
    if error is None:
        return False
    if isinstance(error, NameError) and not isinstance(error, UnboundLocalError):
        return True
    if isinstance(error, AttributeError) and isinstance(error.obj, ModuleType | type):
        return True
    if isinstance(error, TypeError) and _WRONG_CALL.search(str(error)):
        return True
    # The readers check the type of what a header gives them.
    if isinstance(error, NameError | AttributeError | TypeError | AssertionError) and raised_by_histofit(
        error
    ):
        return True
    return is_programming_error(error.__cause__)


def raised_by_histofit(error: BaseException) -> bool:
    """Whether the line that failed is ours. `__getattr__` and `seek` fail on behalf of their caller."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    callers = [frame for frame in frames if frame.f_code.co_name not in ("__getattr__", "seek")]
    return bool(callers) and callers[-1].f_globals.get("__name__", "").startswith("histofit.")
