"""Keeps text from turning into a formula or a number in a spreadsheet, reversibly."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

# A formula's first character, or a whole cell that reads as a number, date or time. Apostrophes before
# either count too, so that text which starts with one survives.
_AT_RISK = r"'*(?:\s*[=+\-@]|[\t\r]|[0-9][0-9.,:/%eE+\- ]*$)"


def guard(values: pa.Array) -> pa.Array:
    at_risk = pc.match_substring_regex(values, f"^{_AT_RISK}")
    return pc.if_else(at_risk, pc.binary_join_element_wise("'", values, ""), values)


def unguard(values: pa.Array) -> pa.Array:
    # People also keep leading zeros by writing ="007".
    values = pc.replace_substring_regex(values, r'^="([^"]*)"$', r"\1")
    guarded = pc.match_substring_regex(values, f"^'{_AT_RISK}")
    return pc.if_else(guarded, pc.utf8_slice_codeunits(values, 1), values)
