"""The models service: dictionaries, patches, and the flattened versions of models."""
