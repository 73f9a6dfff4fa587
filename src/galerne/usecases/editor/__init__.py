"""The editor's use cases: a layer as it would be with a draft, and the review that comes before saving."""
