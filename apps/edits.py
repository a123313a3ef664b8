"""Makes a form change only what its user edited, so that it never undoes what others did meanwhile."""

import hashlib
import json

from django import forms
from django.utils.html import format_html

SHOWN_FIELD = "as_shown"


class OnlyEdits(forms.BaseForm):
    """A form in which a field that comes back as it was shown takes its current `initial` value.

    So `cleaned_data` is the stored row with the edits on top, and `changed_data` names only edits.
    The template must render `as_shown`. Without it, each field that was sent counts as edited.
    """

    def as_shown(self) -> str:
        """Render a hidden digest of each value. After an error they are still those first shown."""
        digests = self.data.get(SHOWN_FIELD) or " ".join(_digest(field, _initial(field)) for field in self)
        return format_html('<input type="hidden" name="{}" value="{}">', SHOWN_FIELD, digests)

    def full_clean(self) -> None:
        untouched = [field.field for field in self if self.is_bound and self._is_untouched(field)]
        for field in untouched:
            field.disabled = True  # Django then takes the initial value, whatever was sent.
        self.changed_data  # noqa: B018  It is cached, and must see them disabled too.
        super().full_clean()
        for field in untouched:
            field.disabled = False

    def _is_untouched(self, field: forms.BoundField) -> bool:
        if field.field.disabled:
            return False
        if field.field.widget.value_omitted_from_data(self.data, self.files, field.html_name):
            return True
        return _digest(field, field.data) in self.data.get(SHOWN_FIELD, "").split()


def _initial(field: forms.BoundField) -> object:
    value = field.field.prepare_value(field.initial)
    return bool(value) if field.widget_type == "checkbox" else value


def _digest(field: forms.BoundField, value: object) -> str:
    """Digest a value as text, in the same way before and after its trip through a browser."""
    values = value if isinstance(value, list | tuple) else [value]
    texts = sorted(str(each).replace("\r\n", "\n") for each in values if each not in (None, ""))
    return hashlib.sha256(json.dumps([field.name, texts]).encode()).hexdigest()[:16]
