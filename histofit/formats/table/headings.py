"""What a column's heading says that it holds."""

import re
from enum import Enum


class Role(Enum):
    """Each value is the pattern of the headings, in lower case with spaces between words and no units."""

    ROW_NUMBER = r"|unnamed 0|row( n\w*)?|no|nr|id"
    INDEX = r"index|idx|i|level|bin( (index|no|number))?"
    START = r"(bin )?(start|left|lower|low|from|min)( (edge|bound|limit))?s?|(bin )?edges?"
    END = r"(bin )?(end|right|upper|high|to|max)( (edge|bound|limit))?s?"
    CENTRE = (
        r"x|hu|bins|(bin )?(cent(er|re)|mid(point)?)s?|(pixel |bin )?(values?|intensit(y|ies))"
        r"|(gr[ae]y|intensity) ?(level|value|scale)?s?"
    )
    CUMULATIVE = r"(.* )?(cum|cumul\w*|cumsum|cdf|running total)( .*)?"
    SHARE = r"(.* )?(%|percent\w*|pct|shares?|fractions?|proportion|probability|density|normali[sz]ed)( .*)?"
    COUNT = r"(.* )?(counts?|freq|frequency|pixels|voxels)|n|y|red|green|blue"
    UNKNOWN = r".*"


def role(heading: str) -> Role:
    words = " ".join(re.findall(r"[^\W_]+|%", re.sub(r"[(\[][^%]*?[)\]]", " ", heading.lower())))
    return next(role for role in Role if re.fullmatch(role.value, words))


def histogram_columns(headings: dict[int, str]) -> dict[int, str]:
    """The headings without the curves that histofit writes beside its counts. `LABEL count` becomes LABEL."""
    names = {heading.lower() for heading in headings.values()}
    series = {}
    for column, heading in headings.items():
        match = re.fullmatch(r"(.* )?count", heading, re.IGNORECASE | re.DOTALL)
        if match and f"{match[1] or ''}smoothed".lower() in names:
            # The export puts ' before a label that a spreadsheet would run as a formula.
            series[column] = re.sub(r"^'(?= *[-=+@])", "", (match[1] or heading).strip())
    if not series:
        return headings
    of_bins = Role.ROW_NUMBER, Role.INDEX, Role.START, Role.END, Role.CENTRE
    return {column: heading for column, heading in headings.items() if role(heading) in of_bins} | series
