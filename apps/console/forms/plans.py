from typing import Any

from django import forms

from apps.console.forms import Form
from apps.fleet.models import Rack
from apps.insight.overview import Overview


class PlanForm(Form):
    slice_nodes = forms.IntegerField(label="Nodes in a slice")
    slices = forms.IntegerField(
        label="More slices wanted",
        required=False,
        widget=forms.NumberInput({"placeholder": "As many as can be"}),
    )
    rack = forms.ModelChoiceField(Rack.objects.none(), required=False, empty_label=None)
    gpu_type = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, view: Overview) -> None:
        super().__init__(data, initial={"slice_nodes": view.slice_nodes, "gpu_type": view.gpu_type})
        racks = Rack.objects.filter(id__in=[it.rack.id for it in view.chosen if not it.rack.is_placeholder])
        self.fields["rack"].queryset = racks  # type: ignore[attr-defined]
