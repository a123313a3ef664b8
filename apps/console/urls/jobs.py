from django.urls import path

from apps.console.pages import page
from apps.console.views import job, jobs, submitting

urlpatterns = [
    path("jobs/", page(jobs.job_list), name="jobs"),
    path("jobs/new/", page(submitting.submit), name="submit"),
    path("jobs/<int:job_id>/", page(job.job_page), name="job"),
    path("jobs/<int:job_id>/log/", page(job.log_text), name="job_log"),
    path("jobs/<int:job_id>/change/", page(job.change), name="change_job"),
    path("jobs/<int:job_id>/cancel/", page(job.cancel), name="cancel"),
    path("jobs/<int:job_id>/resubmit/", page(submitting.submit), name="resubmit"),
]
