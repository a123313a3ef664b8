"""The real settings, on a throwaway data folder and database whatever the developer's environment says."""

import atexit
import os
import tempfile
from contextlib import ExitStack

from tests.isolation import without_console_settings

_cleanup = ExitStack()
atexit.register(_cleanup.close)

for _name in os.environ.keys() - without_console_settings().keys():
    del os.environ[_name]
_folder = _cleanup.enter_context(tempfile.TemporaryDirectory(prefix="rackconsole-test-"))
os.environ["RACKCONSOLE_DATA_DIR"] = _folder
os.environ["RACKCONSOLE_LOCAL_COMMANDS"] = "1"

_on_postgres = os.environ.get("RACKCONSOLE_TEST_POSTGRES") == "1"
if _on_postgres:
    from tests.servers import private_postgres

    os.environ["DATABASE_URL"] = _cleanup.enter_context(private_postgres())

from rackconsole.settings import *  # noqa: E402, F403
from rackconsole.settings import DATABASES  # noqa: E402

# A live server's threads would otherwise keep the test database open.
DATABASES["default"]["CONN_MAX_AGE"] = 0
if not _on_postgres:
    # A file, since threads lock each other out of a database in memory.
    DATABASES["default"]["TEST"] = {"NAME": f"{_folder}/test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"

WHITENOISE_AUTOREFRESH = True  # Or each test client lists every static file.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
