"""The fault run on real Kubernetes and real Slurm, with steered jobs."""
