"""Holds a plugin to its interface's contract, as `hesm plugins check` does. With pytest:

@pytest.mark.parametrize("check", hesm.testing.checks("mine"), ids=str)
def test_contract(check):
    check()
"""

from hesm.testing.check import Check, checks
from hesm.testing.subject import Breach

__all__ = ["Breach", "Check", "checks"]
