"""The option hierarchy: load, validate, parse and render."""

from heddle.options.flags import OptionError
from heddle.options.resolve import inherited_flags, merge, parse_flags, phase_flags, validate
from heddle.options.support import DeviceTraits, probe_flags, unsupported_reason
from heddle.options.table import Chosen, OptionTable, has_table, load_table

__all__ = [
    "Chosen",
    "DeviceTraits",
    "OptionError",
    "OptionTable",
    "has_table",
    "inherited_flags",
    "load_table",
    "merge",
    "parse_flags",
    "phase_flags",
    "probe_flags",
    "unsupported_reason",
    "validate",
]
