"""The settings of the REST framework, and of the schema that it publishes."""

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "apps.api.access.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["apps.api.access.HasRole", "apps.api.operations.KnownParameters"],
    "DEFAULT_THROTTLE_CLASSES": ["apps.api.throttles.FloodThrottle"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "apps.api.paging.Pages",
    "DEFAULT_SCHEMA_CLASS": "apps.api.schema.AutoSchema",
    "DEFAULT_FILTER_BACKENDS": ["apps.api.filtering.Filters"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "apps.api.operations.OneFormat",
    "EXCEPTION_HANDLER": "apps.api.errors.handle",
}

SPECTACULAR_SETTINGS = {
    "TITLE": "rackconsole API",
    "DESCRIPTION": "Send `Authorization: Bearer TOKEN`. Racks and nodes go by name, percent-encoded.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1/",
    "AUTHENTICATION_WHITELIST": [
        "apps.api.access.BearerAuthentication",
        "apps.api.progress.JobTokenAuthentication",
    ],
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    # In place of the default hook, since enums stay where they are used, and need no names.
    "POSTPROCESSING_HOOKS": ["apps.api.schema.without_storage_limits"],
}
