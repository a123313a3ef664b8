"""Routes of the fleet pages. They use ids, since a name such as `..` or `a/b` would break a path."""

from django.urls import path

from apps.console.pages import page
from apps.console.views import calendar, equipment, fleet, nodes, racks
from apps.fleet.models import Node, Rack

urlpatterns = [
    path("", page(fleet.fleet), name="fleet"),
    path("calendar/", page(calendar.by_rack), name="calendar"),
    path("potential/", page(fleet.after_defragmentation), name="potential"),
    path("nodes/<int:node_id>/", page(nodes.node), name="node"),
    path("racks/<int:rack_id>/", page(racks.rack), name="rack"),
    path("racks/<int:rack_id>/alias/", page(racks.alias), name="rack-alias"),
    path("racks/<int:target_id>/drain/", page(equipment.drain), {"model": Rack}, name="rack-drain"),
    path("nodes/<int:target_id>/drain/", page(equipment.drain), {"model": Node}, name="node-drain"),
    path("racks/<int:target_id>/reserve/", page(equipment.reserve), {"model": Rack}, name="rack-reserve"),
    path("nodes/<int:target_id>/reserve/", page(equipment.reserve), {"model": Node}, name="node-reserve"),
    path("racks/<int:target_id>/<slug:verb>/", page(equipment.act), {"model": Rack}, name="rack-action"),
    path("nodes/<int:target_id>/<slug:verb>/", page(equipment.act), {"model": Node}, name="node-action"),
    path("holds/<int:hold_id>/release/", page(equipment.release), name="release"),
]
