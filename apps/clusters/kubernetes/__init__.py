"""Turns Kubernetes' Node and Pod objects into a view of the cluster."""
