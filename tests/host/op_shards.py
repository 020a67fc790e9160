"""Share the cases of upstream's test programs out between processes."""

# What test-backend-ops says, with a failing status, when a share is empty.
NO_CASES = "no test case matches"


def shard_patterns(shards: int) -> list[str]:
    """Return a filter for each. No mode lists the fused cases, so the length of a case's description decides."""
    return [f"^(.{{{shards}}})*.{{{shard}}}$" for shard in range(shards)]
