"""One operator of the com.microsoft domain, to be checked as `operator_checks` does."""

from operator_checks import Step


def microsoft(operator, *operands, **settings):
    return Step(operator, *operands, domain="com.microsoft", **settings)
