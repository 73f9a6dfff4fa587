"""What users can do. The API and the web editor call these, so both have the same rules and the same rights.

Each takes a `Caller` first, checks its rights, and gives a document. They may block: call them from a thread.
"""
