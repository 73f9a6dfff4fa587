"""The rules of Galerne as pure code: no SQL, clock or network."""
