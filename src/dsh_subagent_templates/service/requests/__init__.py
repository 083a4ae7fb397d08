"""What the bridge asks, mostly before a step: the scope, the gate, approvals, failover and the check."""
