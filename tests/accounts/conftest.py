from tests.api.conftest import api
from tests.console.conftest import admin, errors, page

__all__ = ["admin", "api", "errors", "page"]
