"""Users, tokens, rights and the encryption of secrets."""
