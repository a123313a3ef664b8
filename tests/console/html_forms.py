"""Reads a page's POST forms, and sends them as a browser would."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urljoin


@dataclass
class HtmlForm:
    action: str
    values: dict = field(default_factory=dict)
    buttons: list = field(default_factory=list)
    """The attributes of each. Enter presses the first."""
    choices: dict = field(default_factory=dict)
    """What each list and each set of checkboxes offers."""

    def target(self, button):
        return urljoin(self.action, button.get("formaction", ""))

    def send(self, visitor, button=None, /, *, follow=False, **typed):
        """Press a button, or Enter. Typing an empty list clears a checkbox."""
        button = self.buttons[0] if button is None else button
        pressed = {button["name"]: button.get("value", "")} if "name" in button else {}
        return visitor.post(self.target(button), self.values | pressed | typed, follow=follow)

    def button(self, text):
        return next(button for button in self.buttons if button["text"].startswith(text))


class _Reader(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.path, self.forms, self.form, self.open, self.select = path, [], None, ("", {}), {}

    def handle_starttag(self, tag, attrs):
        attrs = {name: value or "" for name, value in attrs}
        self.open, name, kind = (tag, attrs), attrs.get("name"), attrs.get("type")
        if tag == "form" and attrs.get("method") == "post":
            self.form = HtmlForm(urljoin(self.path, attrs.get("action", "")))
            self.forms.append(self.form)
        elif not self.form or "disabled" in attrs:
            return
        elif kind == "submit" or (tag == "button" and not kind):
            attrs["text"] = ""
            self.form.buttons.append(attrs)
        elif tag == "select":
            self.select = attrs
        elif tag == "option":
            self._option(attrs)
        elif name and kind in ("checkbox", "radio"):
            self.form.choices.setdefault(name, []).append(attrs.get("value", "on"))
            if "checked" in attrs:
                self.form.values.setdefault(name, []).append(attrs.get("value", "on"))
        elif name and tag in ("input", "textarea") and kind != "file":
            self.form.values[name] = attrs.get("value", "")

    def _option(self, attrs):
        name, value = self.select["name"], attrs["value"]
        self.form.choices.setdefault(name, []).append(value)
        if "multiple" in self.select:
            self.form.values.setdefault(name, []).extend([value] if "selected" in attrs else [])
        elif "selected" in attrs or name not in self.form.values:
            self.form.values[name] = value

    def handle_data(self, data):
        tag, attrs = self.open
        if self.form and tag == "textarea":
            self.form.values[attrs["name"]] = data.removeprefix("\n").replace("\n", "\r\n")
        elif tag == "button":
            attrs["text"] = data

    def handle_endtag(self, tag):
        self.open = ("", {})
        if tag == "form":
            self.form = None


def forms_in(response):
    """Return the page's POST forms, but for signing out, which every page has."""
    reader = _Reader(response.request["PATH_INFO"])
    reader.feed(response.text)
    return [form for form in reader.forms if form.action != "/logout/"]


def form_at(visitor, path):
    return forms_in(visitor.get(path))[0]
