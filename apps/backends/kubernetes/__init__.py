"""Watches a Kubernetes cluster and, where it manages one, runs a pod for each rank."""

from apps.backends.kubernetes.backend import KubernetesBackend

__all__ = ["KubernetesBackend"]
