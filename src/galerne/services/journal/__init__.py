"""The journal service: who did what, when and why, and operators' notes."""
