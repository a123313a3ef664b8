"""A played log as HTML. Its text is escaped, and its styles are only ever our own class names."""

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from apps.insight.terminal import Line, Stretch


def log_markup(lines: list[Line]) -> SafeString:
    return mark_safe("\n".join("".join(map(_stretch, line)) for line in lines))


def _stretch(stretch: Stretch) -> str:
    colour, background, effects = stretch.style
    names = filter(None, [colour, background and f"on-{background}", *sorted(effects)])
    if classes := " ".join(f"ansi-{name}" for name in names):
        return format_html('<span class="{}">{}</span>', classes, stretch.text)
    return escape(stretch.text)
