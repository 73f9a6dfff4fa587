"""The versioning service: a Git repository with one commit for each revision."""
