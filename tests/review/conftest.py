from tests.check.conftest import sample

__all__ = ["sample"]
