from typing import Any

from django import forms
from django.core import signing

from apps.clusters.fleet_file import MAX_FILE_BYTES
from apps.console.forms import CodeField, Form
from apps.console.wording import sentence
from apps.formats.errors import FormatError
from apps.formats.text import decode


class ImportForm(Form):
    file = forms.FileField(label="Upload a file", required=False)
    text = CodeField(label="Or paste it", rows=9, placeholder="BlockName=r01 Nodes=r01-n[01-18]")
    gpus_per_node = forms.IntegerField(
        label="GPUs in a node",
        required=False,
        help_text="If empty: the file's, else the fleet's, else 4.",
    )
    previewed = forms.CharField(required=False, widget=forms.HiddenInput)
    shown = forms.CharField(required=False, widget=forms.HiddenInput)

    def clean_previewed(self) -> str:
        packed = self.cleaned_data["previewed"]
        try:
            return str(signing.loads(packed, salt=__name__)) if packed else ""
        except signing.BadSignature:
            return ""

    def clean_file(self) -> str:
        upload = self.cleaned_data["file"]
        if upload and upload.size > MAX_FILE_BYTES:
            raise forms.ValidationError(f"The file is larger than {MAX_FILE_BYTES // 2**20} MiB.")
        try:
            return decode(upload.read()) if upload else ""
        except FormatError as error:
            raise forms.ValidationError(sentence(error)) from None

    def clean(self) -> None:
        if not self.errors and len(self._given()) != 1:
            raise forms.ValidationError("Either upload a file or paste one.")

    @property
    def topology(self) -> str:
        return self._given()[0]

    def packed(self) -> str:
        """Return the file compressed and signed, for the preview page to send back."""
        return signing.dumps(self.topology, salt=__name__, compress=True)

    def _given(self) -> list[str]:
        return [text for name in ("file", "text", "previewed") if (text := self.cleaned_data[name])]

    def add_error(self, field: str | None, error: Any) -> None:
        """Add an error, moving one about the file to the text box if the file was pasted."""
        super().add_error("text" if field == "file" and not self.files else field, error)
