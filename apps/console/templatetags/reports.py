from urllib.parse import quote

from django import template

from apps.reports import export
from apps.reports.selectors import Report

register = template.Library()
register.filter("csv_name", export.file_name)


@register.filter
def csv_link(report: Report, table: str) -> str:
    """Return a link that holds the file itself. Read again later, history would differ from the page."""
    return "data:text/csv;charset=utf-8," + quote(export.as_csv(export.TABLES[table](report)), safe=",:")
