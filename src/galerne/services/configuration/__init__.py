"""The configuration service: variants, groups, servers, values, drafts, reports and revisions."""
