"""What the attempts that we launch are called on a cluster, for the backends and for people who look."""

GROUP = "rackconsole/group"
"""The label that has a pod's group."""


def job_key(job_id: int, stamp: str) -> str:
    return f"{job_id}-{stamp}" if stamp else str(job_id)


def pod_group(key: str, attempt: int) -> str:
    return f"rc-{key}-{attempt}"


def slurm_job(job_id: int, attempt: int) -> str:
    return f"rackconsole-{job_id}-{attempt}"
