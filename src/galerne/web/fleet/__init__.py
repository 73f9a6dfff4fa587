"""The pages about the fleet: its servers, variants, groups and models, their history, and the people who run them."""
