"""What a browser may load and run on our pages."""


def policy(*more: str) -> str:
    """Return a Content-Security-Policy header: the directives that every page has, and `more`."""
    return "; ".join(
        [
            "default-src 'self'",
            "script-src 'self'",
            # Bars carry their widths, and plotly and Swagger UI write their own styles.
            "style-src 'self' 'unsafe-inline'",
            *more,
            "object-src 'none'",
            "base-uri 'none'",
            "form-action 'self'",
            "frame-ancestors 'none'",
        ]
    )
