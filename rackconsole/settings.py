"""Django's settings, from the environment. docs/settings.md lists the variables."""

from importlib.util import find_spec
from pathlib import Path

from django.http.request import split_domain_port

from rackconsole import api_settings, data_folder, environment, logs, sign_on

DATA_DIR = data_folder.create(environment.data_dir())
SECRET_KEY = environment.text("RACKCONSOLE_SECRET_KEY") or data_folder.secret_key(DATA_DIR)
LOCAL_COMMANDS = environment.flag("RACKCONSOLE_LOCAL_COMMANDS")
DEMO = environment.flag("RACKCONSOLE_DEMO")
BACKEND = environment.choice("RACKCONSOLE_BACKEND", ["local", "kubernetes", "slurm"], "local")
MANAGES = environment.choice("RACKCONSOLE_MODE", ["observe", "manage"], "observe") == "manage"
POOL = environment.text("RACKCONSOLE_POOL")
RACK_LABEL = environment.text("RACKCONSOLE_RACK_LABEL")
SPINE_LABEL = environment.text("RACKCONSOLE_SPINE_LABEL")
NODE_CONDITIONS = environment.text("RACKCONSOLE_NODE_CONDITIONS")
SLURM_INTAKE = environment.text("RACKCONSOLE_SLURM_INTAKE")
SLURM_USER = environment.text("RACKCONSOLE_SLURM_USER")
SLURM_DIR = Path(environment.text("RACKCONSOLE_SLURM_DIR") or DATA_DIR / "slurm").expanduser().absolute()
CELERY_BROKER_URL = environment.broker_url()
PROMETHEUS_URL = environment.prometheus_url()
SIGN_ON = sign_on.read()
ALIVE_FILE = environment.text("RACKCONSOLE_ALIVE_FILE")
KEEP_HISTORY = environment.days("RACKCONSOLE_KEEP_HISTORY_DAYS", 365)
KEEP_LOGS = environment.days("RACKCONSOLE_KEEP_LOGS_DAYS", 30)
KEEP_JOBS = environment.days("RACKCONSOLE_KEEP_JOBS_DAYS", 0)
KEEP_OBSERVED_JOBS = environment.days("RACKCONSOLE_KEEP_OBSERVED_JOBS_DAYS", 90)

_console = environment.console_url()
CONSOLE_URL = f"{_console.scheme}://{_console.netloc.lower()}"
ALLOWED_HOSTS = [
    "localhost",
    "127.0.0.1",
    "[::1]",
    split_domain_port(_console.netloc)[0],
    *environment.text("RACKCONSOLE_ALLOWED_HOSTS").replace(",", " ").split(),
]
CSRF_TRUSTED_ORIGINS = [CONSOLE_URL]
if _console.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = _console.netloc.lower()
    # Programs behind the proxy may call directly, and a redirect would lose what they post.
    SECURE_REDIRECT_EXEMPT = ["^api/", "^metrics$"]
    SECURE_HSTS_SECONDS = 365 * 86400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "rackconsole",  # First, so that its templates override the admin's.
    "apps.accounts.admin_site.Config",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "apps.accounts",
    "apps.audit",
    "apps.loops",
    "apps.fleet",
    "apps.jobs",
    "apps.health",
    "apps.control",
    "apps.activity",
    "apps.reports",
    "apps.replays",
    "apps.webhooks",
    "apps.api",
    "apps.console",
]
MIDDLEWARE = [
    "apps.api.probes.ProbeMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "rackconsole.limits.BodyLimitMiddleware",
    "rackconsole.limits.PageLimitMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "apps.accounts.signing_in.SignInMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "apps.console.once.ActOnceMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
DATA_UPLOAD_MAX_MEMORY_SIZE = None  # BodyLimitMiddleware has a limit for each route, which covers files too.
ROOT_URLCONF = "rackconsole.urls"

# The wheel carries templates and static files inside this package. A checkout has them beside it.
_checkout = Path(__file__).resolve().parent.parent
_in_checkout = not (_checkout / "rackconsole" / "templates").is_dir()
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_checkout / "templates"] if _in_checkout else [],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["apps.console.once"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]
STATIC_URL = "/static/"
STATICFILES_DIRS: list[Path | tuple[str, Path]] = [_checkout / "static"] if _in_checkout else []
if (_plotly := find_spec("plotly")) and _plotly.origin:  # Found, not imported: importing it is slow.
    STATICFILES_DIRS.append(("plotly", Path(_plotly.origin).with_name("package_data")))
WHITENOISE_USE_FINDERS = True

DATABASES = {
    "default": environment.postgres()
    or {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": data_folder.create_private(DATA_DIR / data_folder.DATABASE),
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL",
            # Writers queue for the lock at BEGIN. Otherwise one that has already read fails at once.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["apps.accounts.signing_in.PasswordBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ["UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword"]
]
LOGIN_URL = "console:login"
LOGIN_REDIRECT_URL = "console:fleet"
LOGOUT_REDIRECT_URL = "console:login"

REST_FRAMEWORK = api_settings.REST_FRAMEWORK
SPECTACULAR_SETTINGS = api_settings.SPECTACULAR_SETTINGS

LOGGING = logs.config()
