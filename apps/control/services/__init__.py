"""What operators change: plans, drains, the fleet and the policy."""
