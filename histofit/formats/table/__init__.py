"""A histogram that was counted elsewhere: text or an Excel sheet → Table. docs/tables.md has the rules."""

from histofit.formats.table.reader import Table, parse_table, read_table
from histofit.formats.table.recognition import TABLE_SUFFIXES, is_table

__all__ = ["TABLE_SUFFIXES", "Table", "is_table", "parse_table", "read_table"]
