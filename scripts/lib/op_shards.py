"""Share the cases of test-backend-ops out between processes."""

# What the program says, with a failing status, when a share is empty.
NO_CASES = "no test case matches"


def shard_patterns(shards: int) -> list[str]:
    """Return a value of -p for each. No mode lists the fused cases, so the length of the parameters decides."""
    return [f"^(.{{{shards}}})*.{{{shard}}}$" for shard in range(shards)]
