"""A Slurm cluster, from what its commands print."""
