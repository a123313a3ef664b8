"""A cluster's nodes and jobs, from Kubernetes or Slurm objects, live or saved."""
