from django import forms

from apps.console.forms import EditForm
from apps.health.models import LONGEST_NOTE, LONGEST_URL


class NoteForm(EditForm):
    text = forms.CharField(
        label="Note",
        required=False,
        max_length=LONGEST_NOTE,
        widget=forms.Textarea({"rows": 4}),
        help_text="Everyone who can see the incident can read it.",
    )
    ticket_url = forms.CharField(label="Ticket link", required=False, max_length=LONGEST_URL)
