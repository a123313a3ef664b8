import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from apps.fleet.models import Node
from tests.console.conftest import words

TOPOLOGY = "BlockName=A Nodes=a[1-18]\nBlockName=B Nodes=b[1-18]\n"


def upload(data):
    return SimpleUploadedFile("topology.conf", data)


def test_an_upload_is_previewed_and_then_applied(admin):
    preview = admin.send("/import/", file=upload(TOPOLOGY.encode("utf-16")))
    assert "would have 2 racks, 36 nodes and 144 GPUs" in words(preview)
    assert not Node.objects.exists()
    assert "now has 2 racks" in words(admin.send("/import/", text=preview.context["form"].topology, apply=""))
    assert "already matches" in words(admin.send("/import/", text=TOPOLOGY))


def test_a_preview_warns_of_what_would_be_removed(admin, cluster):
    cluster.racks(18, 18, 18)
    page = words(admin.send("/import/", text=TOPOLOGY))
    assert "leaves out 18 of the fleet's nodes" in page
    assert "Racks removed: 1 C" in page


@pytest.mark.parametrize(
    ("data", "field", "error"),
    [
        ({}, "__all__", "Either upload"),
        ({"text": TOPOLOGY + "BlockName=C Nodes=a1"}, "text", "Line 3"),
        ({"file": b"BlockName=A Nodes=a[1-"}, "file", "Line 1"),
        ({"file": b"binary\0data"}, "file", "not text"),
        ({"file": b"#" * 1001}, "file", "larger than"),
        ({"text": TOPOLOGY, "gpus_per_node": 0}, "gpus_per_node", "from 1"),
    ],
)
def test_bad_input_is_explained_and_changes_nothing(admin, data, field, error, monkeypatch):
    monkeypatch.setattr("apps.console.forms.importing.MAX_FILE_BYTES", 1000)
    files = {"file": upload(data["file"])} if "file" in data else {}
    assert error in admin.send("/import/", apply="", **data | files).context["form"].errors[field][0]
    assert not Node.objects.exists()


def test_nodes_under_a_job_cannot_be_dropped(admin, eights):
    assert "nodes that jobs are using" in words(admin.send("/import/", text="BlockName=A Nodes=a[1-18]"))


def test_a_preview_says_which_rows_were_left_out(admin):
    page = words(admin.send("/import/", text="rack,node,status\nA,a1,active\nA,a2,planned\n"))
    assert "planned" in page
