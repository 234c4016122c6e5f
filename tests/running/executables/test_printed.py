import pytest

from heddle.project.model import ExpectedOutput
from heddle.running.executables.printed import output_problem


@pytest.mark.parametrize(
    ("printed", "expected", "problem"),
    [
        ("a b", {"text": "a\xa0b"}, "Line 1 of the output is 'a b', not 'a\\xa0b'."),
        ("a 1  \nb\n\n", {"text": "a 1\nb"}, None),
        ("a 1\nc\n", {"text": "a 1\nb"}, "Line 2 of the output is 'c', not 'b'."),
        ("a\n", {"text": "a\nb"}, "The output ends before line 2, which should be 'b'."),
        ("a\nb", {"text": "a"}, "The output should end before line 2, which is 'b'."),
        ("sum  1.0001e2", {"text": "sum 100", "rtol": 1e-3}, None),
        ("sum 101", {"text": "sum 100", "rtol": 1e-3}, "Line 1 of the output is 'sum 101', not 'sum 100'."),
        ("sum nan", {"text": "sum 100", "atol": 1e9}, "Line 1 of the output is 'sum nan', not 'sum 100'."),
        ("x2 1", {"text": "x1 1", "atol": 5}, "Line 1 of the output is 'x2 1', not 'x1 1'."),
        ("0 errors\n", {"contains": "0 err"}, None),
        ("FAIL", {"contains": "PASS"}, "The output does not contain 'PASS'."),
        ("t 3 ms\nok\n", {"matches": "^ok$"}, None),
        ("not ok", {"matches": "^ok$"}, "Nothing in the output matches '^ok$'."),
    ],
)
def test_output_is_compared(printed, expected, problem):
    assert output_problem(printed, ExpectedOutput(**expected), expected.get("text")) == problem
