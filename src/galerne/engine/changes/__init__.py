"""From operations to a plan. Nothing here writes: the same plan is shown by a dry run and committed by a change."""
