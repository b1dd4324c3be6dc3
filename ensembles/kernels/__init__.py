"""All compiled code: small functions on arrays, which trust their callers to have checked."""
